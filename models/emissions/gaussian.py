"""Gaussians with independent columns."""

import abc
from typing import ClassVar, Self

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.multivariate_normal import LOG_TWO_PI
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Values, param

EMPTY = 1e-100  # a state with less weight than this keeps its parameters


class IndependentGaussian(ExponentialFamily):
    """The features are x, x² and 1."""

    mean: Array = param(constraints.real)
    scale: Array = param(constraints.positive)
    pools: ClassVar[tuple[str, ...]] = ("scale",)

    def distribution(self) -> dist.Distribution:
        return dist.Normal(self.mean, self.scale)

    @abc.abstractmethod
    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        """The best `scale`, from each state's and column's variance and weight."""

    def is_linear(self, rows: Rows) -> bool:
        return rows.compact

    def features(self, rows: Rows) -> Array:
        ones = rows.observed[:, :1] if rows.gaps is None else rows.observed
        return jnp.concatenate([rows.centred, rows.centred**2, ones], axis=1).T

    def coefficients(self, rows: Rows) -> Array:
        mean = self.mean - rows.units.centre
        precision = jnp.broadcast_to(self.scale.reshape(len(mean), -1) ** -2, mean.shape)
        constant = (jnp.log(precision) - LOG_TWO_PI - precision * mean**2) / 2
        if rows.gaps is None:
            constant = constant.sum(1, keepdims=True)
        return jnp.concatenate([precision * mean, -precision / 2, constant], axis=1)

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        columns = rows.x.shape[1]
        first, second, mass = jnp.split(sums, [columns, 2 * columns], axis=1)
        mean = first / jnp.maximum(mass, EMPTY)
        variance = jnp.maximum(second / jnp.maximum(mass, EMPTY) - mean**2, 0)
        return self._with_moments(jnp.broadcast_to(mass, mean.shape), mean, variance, rows.units)

    def maximise(self, rows: Rows, weights: Array) -> Self:
        if self.is_linear(rows):
            return super().maximise(rows, weights)
        return self._with_moments(*_two_pass_moments(rows, weights), rows.units)

    def _with_moments(self, mass: Array, centred_mean: Array, variance: Array, ranges: Ranges) -> Self:
        mean = jnp.where(mass > EMPTY, ranges.centre + centred_mean, self.mean)
        if "scale" in self.shared:
            variance, mass = over_states(variance, mass)
        return self.with_values({"mean": mean, "scale": self.pooled_scale(variance, mass, ranges)})


class Gaussian(IndependentGaussian):
    """A mean and a standard deviation for each column."""

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": ranges.centre, "scale": ranges.spread}

    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        return floored(jnp.sqrt(variance), self.scale, mass, ranges.least_scale(mass, 1, self.sharpest))


class SphericalGaussian(IndependentGaussian):
    """A mean for each column, and one standard deviation for them all."""

    scale: Array = param(constraints.positive, shape=())

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": ranges.centre, "scale": ranges.spread.max()}

    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        total = mass.sum(1)
        scale = jnp.sqrt((mass * variance).sum(1) / jnp.maximum(total, EMPTY))
        return floored(scale, self.scale, total, ranges.least_scale(mass, 1, self.sharpest).min(1))


def _two_pass_moments(rows: Rows, weights: Array) -> tuple[Array, Array, Array]:
    """Each state's and column's weight, centred mean and variance, however far from the centre the state lies."""

    def squares(rows: Rows, weights: Array) -> Array:
        return (weights[..., None] * rows.observed[:, None] * (rows.centred[:, None] - mean) ** 2).sum(0)

    mass, first = rows.total(lambda rows, weights: (weights.T @ rows.observed, weights.T @ rows.centred), weights)
    mean = first / jnp.maximum(mass, EMPTY)
    return mass, mean, rows.total(squares, weights) / jnp.maximum(mass, EMPTY)


def over_states(moment: Array, mass: Array) -> tuple[Array, Array]:
    """For every state, the weighted average of all states' moments, and their total weight."""
    total = jnp.broadcast_to(mass.sum(0), mass.shape)
    return jnp.broadcast_to((mass * moment).sum(0) / jnp.maximum(total, EMPTY), moment.shape), total


def floored(scale: Array, old: Array, mass: Array, least: Array) -> Array:
    """A scale held up by its floor. The floor never pushes it above its old value, so EM stays monotone."""
    return jnp.where(mass > EMPTY, jnp.maximum(scale, jnp.minimum(least, old)), old)
