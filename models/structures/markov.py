"""What the chains have in common: a start, transitions and a topology."""

import dataclasses

import equinox as eqx
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.parameters import Sizes, Slot, param
from vidstate.models.structures.base import Model
from vidstate.models.structures.topology import Mask, Topology, as_topology, ergodic

MOST_DIAGONALS = 4


class Markov(Model):
    """`topology` is `ergodic`, `left_to_right`, a boolean matrix, a `Mask`, or a predicate on two state numbers."""

    initial: Array = param(constraints.simplex, shape=("states",))
    transitions: Array = param(constraints.simplex, shape=("states", "states"))
    topology: Topology = eqx.field(default=ergodic, converter=as_topology, static=True)

    def routes(self, order: int) -> tuple[np.ndarray, np.ndarray]:
        return self.topology.starts(order), self.topology.moves(order)

    def _few_diagonals(self) -> tuple[int, ...]:
        sources, targets = np.nonzero(self.transitions)
        offsets = np.unique(targets - sources)
        return tuple(offsets.tolist()) if offsets[0] >= 0 and 1 < len(offsets) <= MOST_DIAGONALS else ()

    @property
    def order(self) -> int | None:
        return len(self.topology.allowed) if isinstance(self.topology, Mask) else super().order

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        slots = super().slots(sizes)
        for name, allowed in zip(("initial", "transitions"), self.routes(sizes.states), strict=True):
            slots[name] = dataclasses.replace(slots[name], allowed=allowed)
        return slots
