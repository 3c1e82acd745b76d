"""Yes-or-no columns."""

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.categorical import LEAST_PROBABILITY
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param


class Bernoulli(Emission):
    """The probability of a 1 in each column."""

    probability: Array = param(constraints.unit_interval)

    def distribution(self) -> dist.Distribution:
        return dist.Bernoulli(self.probability)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def estimate(self, x: Array, weights: Array) -> "Bernoulli":
        return Bernoulli(jnp.clip(weights @ x / weights.sum(), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
