"""Positive amounts whose logarithms are Gaussian, such as response times."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param


class LogNormal(Emission):
    """The mean and the standard deviation of each column's logarithm."""

    loc: Array = param(constraints.real)
    scale: Array = param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return dist.LogNormal(self.loc, self.scale)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"loc": np.log(np.where(ranges.centre > 0, ranges.centre, ranges.spread))}

    def estimate(self, x: Array, weights: Array) -> "LogNormal":
        loc = jnp.average(jnp.log(x), axis=0, weights=weights)
        return LogNormal(loc, jnp.sqrt(jnp.average((jnp.log(x) - loc) ** 2, axis=0, weights=weights)))
