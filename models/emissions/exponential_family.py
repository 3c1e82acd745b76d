"""Exponential families, for which each step of EM is one matrix product."""

import abc
from typing import ClassVar, Self

import jax.numpy as jnp
from jax import Array

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Rows
from vidstate.models.parameters import folded

MOST_FOLDED_TERMS = 40  # with so few, a matrix product is mostly overhead


class ExponentialFamily(Emission):
    """The log-density is linear in some features of the row, whose weighted sums are its sufficient statistics."""

    has_cheap_features: ClassVar[bool] = True  # whether making them again beats fetching them from memory

    def is_linear(self, rows: Rows) -> bool:
        """Whether the features suit these rows. Where they do not, a subclass gives a `maximise` of its own."""
        return True

    @abc.abstractmethod
    def features(self, rows: Rows) -> Array:
        """(features, rows)."""

    @abc.abstractmethod
    def coefficients(self, rows: Rows) -> Array:
        """(states, features)."""

    @abc.abstractmethod
    def from_sums(self, sums: Array, rows: Rows) -> Self:
        """The best parameters, from the (states, features) weighted sums."""

    def prepare(self, rows: Rows) -> Rows:
        return rows.replace(features=self.features(rows).T) if self.is_linear(rows) else rows

    def log_densities(self, rows: Rows) -> Array:
        if rows.features is None:
            return super().log_densities(rows)
        coefficients = self.coefficients(rows)
        if coefficients.size > MOST_FOLDED_TERMS:
            return rows.features @ coefficients.T
        return folded(jnp.add, rows.features[:, None] * coefficients, axis=2)

    def maximise(self, rows: Rows, weights: Array) -> Self:
        def sums(rows: Rows, weights: Array) -> Array:
            return weights.T @ (self.features(rows).T if rows.features is None else rows.features)

        return self.from_sums(rows.total(sums, weights), rows)
