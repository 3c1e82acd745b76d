"""Columns of categories."""

import equinox as eqx
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param

LEAST_PROBABILITY = 1e-10  # a fitted state leaves room for a value that it never saw


class Categorical(Emission):
    """Each column holds a category numbered from 0. Without `categories`, the largest in the data is the last."""

    probabilities: Array = param(constraints.simplex, shape=("columns", "categories"))
    categories: int | None = eqx.field(default=None, static=True)

    def distribution(self) -> dist.Distribution:
        return dist.Categorical(self.probabilities)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def estimate(self, x: Array, weights: Array) -> "Categorical":
        counts = jnp.zeros_like(self.probabilities).at[jnp.arange(x.shape[1]), x.astype(int)].add(weights[:, None])
        shares = jnp.maximum(counts / weights.sum(), LEAST_PROBABILITY)
        return Categorical(shares / shares.sum(-1, keepdims=True))
