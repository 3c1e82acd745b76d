"""What an MRF solver is: a value that holds its options, and passes messages one iteration at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import equinox as eqx
import numpy as np

from vidstate.inference.mrf.min_sum_kernels import Direction
from vidstate.inference.mrf.problem import Problem


class Iterate(NamedTuple):
    outlook: np.ndarray  # each node's unary costs plus the messages from its later neighbours, until the next iteration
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
    def iterate(self, problem: Problem, forward: Direction) -> Iterator[Iterate]:
        """Up to `max_iterations` steps towards the labelling of least energy."""
