"""Which state may follow which."""

import abc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


class Topology(abc.ABC):
    """A predicate on pairs of states."""

    @abc.abstractmethod
    def __call__(self, source: Any, target: Any) -> Any:
        """Whether `target` may follow `source`, for arrays of state numbers."""

    def starts(self, order: int) -> np.ndarray:
        """The states in which a sequence may start."""
        return np.ones(order, bool)

    def moves(self, order: int) -> np.ndarray:
        allowed = np.broadcast_to(self(*np.indices((order, order))), (order, order)).astype(bool)
        if not allowed.any(1).all():
            raise ValueError(f"the topology allows no transition from state {np.argmin(allowed.any(1))}")
        return allowed


@dataclass(frozen=True)
class Ergodic(Topology):
    """Any state may follow any other."""

    def __call__(self, source: Any, target: Any) -> Any:
        return True


@dataclass(frozen=True)
class LeftToRight(Topology):
    """Start in state 0, then stay or advance by one."""

    def __call__(self, source: Any, target: Any) -> Any:
        return (target == source) | (target == source + 1)

    def starts(self, order: int) -> np.ndarray:
        return np.arange(order) == 0


@dataclass(frozen=True)
class Mask(Topology):
    """A square matrix, true where a transition is allowed. `start` likewise marks the allowed first states."""

    allowed: Any
    start: Any = None

    def __post_init__(self) -> None:
        allowed = np.array(self.allowed, bool)
        start = np.ones(allowed.shape[:1], bool) if self.start is None else np.array(self.start, bool)
        if allowed.ndim != 2 or allowed.shape != start.shape * 2 or not start.any():
            raise ValueError(f"a topology needs a square mask and a state to start in, not shape {allowed.shape}")
        object.__setattr__(self, "allowed", tuple(map(tuple, allowed.tolist())))
        object.__setattr__(self, "start", tuple(start.tolist()))

    def __call__(self, source: Any, target: Any) -> Any:
        return np.array(self.allowed)[source, target]

    def starts(self, order: int) -> np.ndarray:
        return np.array(self.start)

    def moves(self, order: int) -> np.ndarray:
        if order != len(self.allowed):
            raise ValueError(f"order {order} does not match the topology's mask of {len(self.allowed)} states")
        return super().moves(order)


@dataclass(frozen=True)
class Predicate(Topology):
    """A user's function of two state numbers."""

    function: Callable[[int, int], Any]

    def __call__(self, source: Any, target: Any) -> Any:
        return np.vectorize(self.function, otypes=[bool])(source, target)


def as_topology(topology: Any) -> Topology:
    if isinstance(topology, Topology):
        return topology
    return Predicate(topology) if callable(topology) else Mask(topology)


ergodic = Ergodic()
left_to_right = LeftToRight()
