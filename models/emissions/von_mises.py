"""Directions, such as turning angles."""

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import i0e, i1e
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param

NEWTON_STEPS = 3


class VonMises(Emission):
    """Angles in radians, from -π to π or from 0 to 2π. `loc` is the mean direction."""

    loc: Array = param(constraints.circular)
    concentration: Array = param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return dist.VonMises(self.loc, self.concentration)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def estimate(self, x: Array, weights: Array) -> "VonMises":
        """The best concentration makes the expected length of the mean vector equal the data's."""
        east, north = (jnp.average(part(x), axis=0, weights=weights) for part in (jnp.cos, jnp.sin))
        length = jnp.hypot(east, north)

        def newton(_: Array, concentration: Array) -> Array:
            expected = i1e(concentration) / i0e(concentration)
            return concentration - (expected - length) / (1 - expected / concentration - expected**2)

        guess = length * (2 - length**2) / (1 - length**2)
        return VonMises(jnp.arctan2(north, east), jax.lax.fori_loop(0, NEWTON_STEPS, newton, guess))
