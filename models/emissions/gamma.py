"""Positive amounts, such as step lengths and waiting times."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import digamma
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param

SHAPE_STEPS = 12  # each leaves a small share of the error


class Gamma(Emission):
    """A mean and a standard deviation for each column. The shape is (mean / sd)², and the rate mean / sd²."""

    mean: Array = param(constraints.positive)
    sd: Array = param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return dist.Gamma((self.mean / self.sd) ** 2, self.mean / self.sd**2)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": np.maximum(ranges.centre, ranges.spread), "sd": ranges.spread}

    def estimate(self, x: Array, weights: Array) -> "Gamma":
        """The best shape `a` solves log a - ψ(a) = `gap`, whose left side is nearly in proportion to 1 / a."""
        mean = jnp.average(x, axis=0, weights=weights)
        gap = -jnp.average(jnp.log(x / mean), axis=0, weights=weights)
        shape = jax.lax.fori_loop(0, SHAPE_STEPS, lambda _, a: a * (jnp.log(a) - digamma(a)) / gap, 0.5 / gap)
        return Gamma(mean, mean / jnp.sqrt(shape))
