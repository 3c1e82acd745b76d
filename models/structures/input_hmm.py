"""A chain whose transitions depend on inputs."""

import dataclasses
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.parameters import Sizes, Slot, Values, param, safe_log
from vidstate.models.structures.base import Chain
from vidstate.models.structures.logistic import Logistic
from vidstate.models.structures.markov import Markov


class InputHMM(Logistic, Markov):
    """The move from i to j into a row has odds `transitions[i, j] * exp(effects[i, j] @ (inputs - centre))`.

    A fit puts `centre` at the mean of the inputs, so that `transitions` is the matrix for an average row, and gives
    each state's effects relative to staying in it.
    """

    effects: Array = param(constraints.real, shape=("states", "states", "inputs"))
    paddable: ClassVar[bool] = True
    exchangeable: ClassVar[bool] = True

    def chain(self, inputs: Array) -> Chain:
        return Chain(safe_log(self.initial), self.tilted(self.transitions, self.effects, inputs))

    def counts(self, expected: Chain) -> Values:
        return {"initial": expected.initial}

    def improved(self, inputs: Array, expected: Chain, tries: Array) -> Values:
        if type(self).chain is not InputHMM.chain:
            return {}
        found = self.regressed(self.transitions, self.effects, inputs, jnp.asarray(expected.moves), tries)
        return dict(zip(("transitions", "effects"), found, strict=True))

    def diagonals(self) -> tuple[int, ...]:
        return self._few_diagonals() if type(self).chain is InputHMM.chain else ()

    def derived(self) -> Values:
        order = len(self.effects)
        relative = self.effects - self.effects[np.arange(order), self._reference(order)][:, None]
        return {"effects": relative * self.routes(order)[1][..., None]}

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        slots = super().slots(sizes)
        free = self.routes(sizes.states)[1] & (np.arange(sizes.states) != self._reference(sizes.states)[:, None])
        return slots | {"effects": dataclasses.replace(slots["effects"], allowed=free[..., None])}

    def _reference(self, order: int) -> np.ndarray:
        """For each state the move with no effects: staying, or else the first that is allowed."""
        moves = self.routes(order)[1]
        return np.where(np.diag(moves), np.arange(order), moves.argmax(1))
