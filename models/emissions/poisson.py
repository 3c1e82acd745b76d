"""Counts at a steady rate."""

from typing import ClassVar, Self

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import xlogy
from numpyro.distributions import constraints

from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.gaussian import EMPTY
from vidstate.models.emissions.log_gamma import log_gamma
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Values, param

LEAST_RATE = 1e-10  # a fitted state leaves room for a count that it never saw


class Poisson(ExponentialFamily):
    """A rate for each column. Counts may be fractional, as averages are: Γ(x + 1) then stands for x!."""

    rate: Array = param(constraints.nonnegative)
    has_cheap_features: ClassVar[bool] = False

    def distribution(self) -> dist.Distribution:
        return dist.Poisson(self.rate)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"rate": np.maximum(ranges.centre, ranges.spread)}

    def cell_densities(self, rows: Rows) -> Array:
        counts = jnp.where(rows.observed, rows.x, 0)[:, None]
        cells = xlogy(counts, self.rate) - self.rate - log_factorial(counts)
        return jnp.where(rows.observed[:, None], cells, 0)

    def features(self, rows: Rows) -> Array:
        counts = jnp.where(rows.observed, rows.x, 0)
        return jnp.column_stack([counts, rows.observed, log_factorial(counts).sum(1)]).T

    def coefficients(self, rows: Rows) -> Array:
        log_rate = jnp.log(jnp.maximum(self.rate, jnp.finfo(float).tiny))
        return jnp.column_stack([log_rate, -self.rate, -jnp.ones(len(log_rate))])

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        total, mass = jnp.split(sums[:, :-1], 2, axis=1)
        return self.with_values({"rate": jnp.where(mass > EMPTY, jnp.maximum(total / mass, LEAST_RATE), self.rate)})


def log_factorial(counts: Array) -> Array:
    return jnp.where(counts >= 0, log_gamma(abs(counts) + 1), jnp.inf)
