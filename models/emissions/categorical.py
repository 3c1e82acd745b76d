"""Columns of categories."""

from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.gaussian import EMPTY
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Values, param, safe_log

LEAST_PROBABILITY = 1e-10  # a fitted state leaves room for a value that it never saw
MAX_FEATURE_CATEGORIES = 16  # beyond this, looking each cell up beats a product with all its indicators


class Categorical(ExponentialFamily):
    """Each column holds a category numbered from 0, or in a data frame text. `categories` overrides their count.

    The features are an indicator for each category of each column, and one that is infinite for any other value.
    """

    probabilities: Array = param(constraints.simplex, shape=("columns", "categories"))
    categories: int | None = eqx.field(default=None, static=True)
    has_cheap_features: ClassVar[bool] = False

    def distribution(self) -> dist.Distribution:
        return dist.Categorical(self.probabilities)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def is_linear(self, rows: Rows) -> bool:
        return self.probabilities.shape[-1] <= MAX_FEATURE_CATEGORIES

    def cell_densities(self, rows: Rows) -> Array:
        codes, is_category = self._codes(rows)
        cells = safe_log(self.probabilities).transpose(1, 2, 0)[jnp.arange(codes.shape[1]), codes]
        return jnp.where(is_category[..., None], cells, jnp.where(rows.observed, -jnp.inf, 0)[..., None]).mT

    def features(self, rows: Rows) -> Array:
        indicators = rows.x[..., None] == jnp.arange(self.probabilities.shape[-1])
        is_foreign = (rows.observed & ~indicators.any(-1)).any(1)
        return jnp.column_stack([indicators.reshape(len(rows.x), -1), jnp.where(is_foreign, jnp.inf, 0)]).T

    def coefficients(self, rows: Rows) -> Array:
        logs = jnp.log(jnp.maximum(self.probabilities, jnp.finfo(float).tiny))
        return jnp.column_stack([logs.reshape(len(logs), -1), -jnp.ones(len(logs))])

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        counts = sums[:, :-1].reshape(self.probabilities.shape)
        mass = counts.sum(-1, keepdims=True)
        shares = jnp.maximum(counts / mass, LEAST_PROBABILITY)
        shares /= shares.sum(-1, keepdims=True)
        return self.with_values({"probabilities": jnp.where(mass > EMPTY, shares, self.probabilities)})

    def maximise(self, rows: Rows, weights: Array) -> Self:
        if self.is_linear(rows):
            return super().maximise(rows, weights)
        (codes, is_category), count = self._codes(rows), self.probabilities.shape[-1]
        counts = jax.vmap(lambda own, seen: jax.ops.segment_sum(weights * seen[:, None], own, count).T, 1, 1)(
            codes, is_category
        )
        return self.from_sums(jnp.pad(counts.reshape(len(counts), -1), ((0, 0), (0, 1))), rows)

    def _codes(self, rows: Rows) -> tuple[Array, Array]:
        is_category = (rows.x >= 0) & (rows.x < self.probabilities.shape[-1]) & (rows.x % 1 == 0)
        return jnp.where(is_category, rows.x, 0).astype(int), is_category
