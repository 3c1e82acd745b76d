"""A mixture whose weights depend on inputs: latent class regression, or a mixture of experts."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.parameters import Sizes, Slot, Values, param, safe_log
from vidstate.models.structures.base import Chain
from vidstate.models.structures.logistic import Logistic


class InputMixture(Logistic):
    """A row comes from state `s` with odds `weights[s] * exp(effects[s] @ (inputs - centre))`.

    A fit puts `centre` at the mean of the inputs, and gives the effects relative to state 0.
    """

    weights: Array = param(constraints.simplex, shape=("states",))
    effects: Array = param(constraints.real, shape=("states", "inputs"))
    independent: ClassVar[bool] = True
    paddable: ClassVar[bool] = True
    exchangeable: ClassVar[bool] = True

    def chain(self, inputs: Array) -> Chain:
        return Chain(safe_log(self.weights), self.tilted(self.weights[None], self.effects[None], inputs))

    def improved(self, inputs: Array, expected: Chain, tries: Array) -> Values:
        if type(self).chain is not InputMixture.chain:
            return {}
        weights, effects = self.regressed(
            self.weights[None], self.effects[None], inputs, jnp.asarray(expected.moves), tries
        )
        return {"weights": weights[0], "effects": effects[0]}

    def derived(self) -> Values:
        return {"effects": self.effects - self.effects[0]}

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        slots = super().slots(sizes)
        return slots | {"effects": dataclasses.replace(slots["effects"], allowed=np.arange(sizes.states)[:, None] > 0)}
