"""Multinomial logistic regression on the inputs, for the structures that they drive."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.models.inputs import InputReader
from vidstate.models.parameters import as_array, folded, safe_log
from vidstate.models.structures.base import Model


class Logistic(Model, InputReader):
    """A subclass declares `effects`. A fit puts `centre` at the mean of the inputs that it reads."""

    centre: Array | None = eqx.field(default=None, converter=as_array, kw_only=True)

    def tilted(self, probabilities: Array, effects: Array, inputs: Array) -> Array:
        """For each row, the log-probabilities whose odds are `probabilities * exp(effects @ (inputs - centre))`."""
        centred = self.own_inputs(inputs) - (0 if self.centre is None else self.centre)
        # With the rows last, a CPU can vectorise over them.
        odds = safe_log(probabilities)[..., None] + effects @ centred.T
        peak = jax.lax.stop_gradient(folded(jnp.maximum, odds, axis=1))[:, None]
        total = folded(jnp.add, jnp.exp(odds - peak), axis=1)[:, None]
        return jnp.moveaxis(odds - peak - jnp.log(total), 2, 0)

    def calibrate(self, inputs: np.ndarray) -> Self:
        if self.centre is not None or np.any(self.values()["effects"]):
            return self
        return self.with_values({"centre": self.own_inputs(inputs).mean(0)})
