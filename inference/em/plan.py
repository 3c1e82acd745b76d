"""What a fit is asked to do: the user's options, and a declaration at one order."""

from dataclasses import dataclass

import numpy as np

from vidstate.inference.runtime.jax_calls import Seed
from vidstate.models.parameters import Sizes, Slot, Values, require_whole
from vidstate.models.structures.base import Model

MAX_ITERATIONS, TOLERANCE = 500, 1e-6


@dataclass(frozen=True)
class Options:
    seed: Seed = 0
    restarts: int | None = None  # None leaves their number to the search
    max_iterations: int = MAX_ITERATIONS
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        require_whole("restarts", 1 if self.restarts is None else self.restarts, 1)
        require_whole("max_iterations", self.max_iterations, 0)
        if not 0 <= self.tolerance < np.inf:
            raise ValueError(f"tolerance must be zero or more, not {self.tolerance!r}")


@dataclass(frozen=True)
class Plan:
    """A declaration at one order."""

    sizes: Sizes
    slots: dict[str, Slot]
    given: Values

    @property
    def needs_labels(self) -> bool:
        return any(name.startswith("emission.") and name not in self.given for name in self.slots)

    def least_mass(self, model: Model) -> float:
        """The rows that a state needs to settle its own parameters, less a half for shared responsibility."""
        own = (slot for name, slot in self.slots.items() if name.startswith("emission.") and not model.is_fixed(name))
        free = sum(slot.free for slot in own if not slot.shared)
        return min(free / self.sizes.states / self.sizes.columns, self.sizes.columns + 1) - 0.5
