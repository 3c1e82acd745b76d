"""Sequential tree-reweighted message passing (Kolmogorov, 2006).

Each message depends on the one before, so the sweep is a loop compiled by numba: XLA has a fixed cost for each
dependent step that is many times that of a message.
"""

from collections.abc import Iterator

import numpy as np

from vidstate.inference.mrf import simd
from vidstate.inference.mrf.min_sum_kernels import Direction, count_blocks, direction, minimise
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.mrf.simd import zeros
from vidstate.inference.mrf.solver import Iterate, Solver


class TRWS(Solver):
    """Find a labelling of low energy, and a lower bound that no iteration lowers.

    It stops when the gap between them has shrunk to `tolerance` of the gap left by taking each term alone, or when
    the bound stalls. `tolerance=0` runs every iteration. `polish` ends with a local search if a gap remains.
    """

    max_iterations: int = 500
    tolerance: float = 1e-9
    polish: bool = True

    def iterate(self, problem: Problem, forward: Direction) -> Iterator[Iterate]:
        (n_nodes, n_labels), backward = problem.unary.shape, direction(problem, forward=False)
        sent, kept = _shares(problem)
        keepers = np.flatnonzero(kept)
        latest, room = zeros(len(problem.first), forward.width), zeros(2, forward.width)
        unary, from_earlier, outlook = zeros(3, n_nodes, forward.width)
        unary[:, :n_labels], unary[:, n_labels:] = problem.unary, np.inf
        outlook[:] = unary
        for _ in range(self.max_iterations):
            from_earlier[:] = 0
            _send_in_turn(forward, False, sent, latest, outlook, from_earlier, *room)
            outlook[:] = unary
            bound = _send_in_turn(backward, True, sent, latest, from_earlier, outlook, *room)
            yield Iterate(outlook, bound=bound + _kept_minima(keepers, kept, from_earlier, outlook))


def _shares(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The share of a node's belief that each of its messages carries, and the share that a backward sweep leaves."""
    later, earlier = (np.bincount(ends, minlength=len(problem.unary)) for ends in (problem.first, problem.second))
    is_forest = earlier.max() <= 1  # one backward sweep solves it exactly, if nothing is held back
    chains = np.ones_like(earlier) if is_forest else np.maximum(np.maximum(earlier, later), 1)
    return 1 / chains, 1 - earlier / chains


@simd.kernel
def _send_in_turn(
    way: Direction,
    in_reverse: bool,
    sent: np.ndarray,
    latest: np.ndarray,
    opposing: np.ndarray,
    arrived: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
) -> float:
    """Send a message along every edge, and return the total of the constants taken out: the edges' part of the bound.

    `latest` holds whichever of each edge's two messages was sent last. A node's belief is `opposing` plus `arrived`.
    `near` and `far` are room to work in.
    """
    blocks, n_edges, shifts = count_blocks(way), len(latest), 0.0
    for count in range(n_edges):
        edge = n_edges - 1 - count if in_reverse else count
        source, target = way.source[np.uintp(edge)], way.target[np.uintp(edge)]
        for a in range(blocks):
            belief = simd.block_at(opposing, source * blocks + a) + simd.block_at(arrived, source * blocks + a)
            simd.store(near, a, belief * sent[source] - simd.block_at(latest, edge * blocks + a))
        shift = minimise(way, edge, near, far)
        for b in range(blocks):
            message = simd.block_at(far, b) - shift
            simd.store(latest, edge * blocks + b, message)
            simd.store(arrived, target * blocks + b, simd.block_at(arrived, target * blocks + b) + message)
        shifts += shift
    return shifts


@simd.kernel
def _kept_minima(keepers: np.ndarray, kept: np.ndarray, from_earlier: np.ndarray, outlook: np.ndarray) -> float:
    """The nodes' part of the bound after a backward sweep."""
    total = 0.0
    for node in keepers:
        least = np.inf
        for label in range(outlook.shape[1]):
            least = min(least, from_earlier[node, label] + outlook[node, label])
        total += kept[node] * least
    return total
