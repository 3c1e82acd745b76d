"""Belief propagation with all messages sent at once: loopy, and tree-reweighted (Wainwright et al., 2005).

The two differ in one weight for each edge, its share. Messages are costs: minus the logarithms of the usual ones.
`bp_kernels.py` has the compiled iteration, and `sum_product.py` the one in JAX, for traced calls.
"""

from abc import abstractmethod
from collections.abc import Iterator

import equinox as eqx
import numpy as np

from vidstate.inference.mrf.bp_kernels import Exchange
from vidstate.inference.mrf.graph import forest_shares
from vidstate.inference.mrf.min_sum_kernels import Direction
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.mrf.solver import Iterate, Solver


class BeliefPropagation(Solver):
    damping: eqx.AbstractVar[float]

    def __check_init__(self) -> None:
        if not 0 <= self.damping < 1:
            raise ValueError(f"damping must be at least 0 and less than 1, not {self.damping}")

    @abstractmethod
    def shares(self, problem: Problem) -> np.ndarray:
        """How much each edge's messages count in the beliefs."""

    def iterate(self, problem: Problem, forward: Direction) -> Iterator[Iterate]:
        exchange = Exchange(problem, self.shares(problem))
        for change in exchange.iterate(self.max_iterations, self.damping, is_soft=False):
            yield Iterate(exchange.outlook, change=change)


class LoopyBP(BeliefPropagation):
    """Max-product in `solve` and sum-product in `marginals`. It is exact on trees, and elsewhere gives no bound.

    Each step keeps the share `damping` of the old message. It stops when no message would change by as much as
    `tolerance`; `tolerance=0` runs every iteration. `polish` ends `solve` with a local search.
    """

    max_iterations: int = 500
    tolerance: float = 1e-9
    damping: float = 0.5
    polish: bool = False

    def shares(self, problem: Problem) -> np.ndarray:
        return np.ones(len(problem.first))


class TreeReweightedBP(BeliefPropagation):
    """Belief propagation on a mixture of spanning forests, with the options of `LoopyBP`.

    Its marginals have one fixed point, and its `log_partition` is an upper bound whether or not it has converged.
    """

    max_iterations: int = 2000
    tolerance: float = 1e-9
    damping: float = 0.3
    polish: bool = False

    def shares(self, problem: Problem) -> np.ndarray:
        return forest_shares(problem.unary.shape[-2], problem.first, problem.second)
