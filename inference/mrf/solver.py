"""What an MRF solver is: a value that holds its options, and says how to start and how to take one step."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np

from vidstate.inference.mrf.problem import Problem


class Progress(NamedTuple):
    bound: float = -np.inf  # on the least energy
    change: float = np.inf  # the most by which a message was to change


class Solver(eqx.Module):
    max_iterations: eqx.AbstractVar[int]
    tolerance: eqx.AbstractVar[float]
    polish: eqx.AbstractVar[bool]

    def __check_init__(self) -> None:
        if not isinstance(self.max_iterations, int | np.integer) or self.max_iterations < 1:
            raise ValueError(f"max_iterations must be an integer, at least 1, not {self.max_iterations!r}")
        if not self.tolerance >= 0:
            raise ValueError(f"tolerance must be zero or more, not {self.tolerance}")

    @abstractmethod
    def start(self, problem: Problem) -> Any:
        """The solver's own state before the first iteration."""

    @abstractmethod
    def step(self, problem: Problem, state: Any) -> tuple[Any, Progress]:
        """One iteration towards the labelling of least energy. It may reuse the memory of `state`."""

    @abstractmethod
    def outlook(self, problem: Problem, state: Any) -> np.ndarray:
        """A new (nodes, c) array: each node's unary costs, plus the messages from its later neighbours."""
