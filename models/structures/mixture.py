"""Rows that choose their states independently."""

from typing import ClassVar

from jax import Array
from numpyro.distributions import constraints

from vidstate.models.parameters import Values, param, safe_log
from vidstate.models.structures.base import Chain, Model


class Mixture(Model):
    """Each row comes from state `s` with probability `weights[s]`."""

    weights: Array = param(constraints.simplex, shape=("states",))
    independent: ClassVar[bool] = True
    paddable: ClassVar[bool] = True
    exchangeable: ClassVar[bool] = True

    def chain(self, inputs: Array) -> Chain:
        return Chain(safe_log(self.weights))

    def counts(self, expected: Chain) -> Values:
        return {"weights": expected.initial}
