"""Sequential tree-reweighted message passing (Kolmogorov, 2006).

Each message depends on the one before, so the sweep is a loop compiled by numba: XLA has a fixed cost for each
dependent step that is many times that of a message.
"""

from typing import NamedTuple

import numba
import numpy as np

from vidstate.inference.mrf.problem import Problem
from vidstate.inference.mrf.solver import Progress, Solver


class Messages(NamedTuple):
    latest: np.ndarray  # (edges, c): whichever of the edge's two messages was sent last
    from_earlier: np.ndarray  # (nodes, c): the sum of the messages from a node's earlier neighbours
    from_later: np.ndarray
    sent: np.ndarray  # (nodes,): the share of a node's belief that each of its messages carries
    kept: np.ndarray  # (nodes,): the share that a backward sweep leaves at the node


class TRWS(Solver):
    """Find a labelling of low energy, and a lower bound that no iteration lowers.

    It stops when the gap between them has shrunk to `tolerance` of the gap left by taking each term alone, or when
    the bound stalls. `tolerance=0` runs every iteration. `polish` ends with a local search if a gap remains.
    """

    max_iterations: int = 500
    tolerance: float = 1e-9
    polish: bool = True

    def start(self, problem: Problem) -> Messages:
        n_nodes, n_labels = problem.unary.shape
        later, earlier = (np.bincount(ends, minlength=n_nodes) for ends in (problem.first, problem.second))
        is_forest = earlier.max() <= 1  # one backward sweep solves it exactly, if nothing is held back
        sent = np.ones(n_nodes) if is_forest else 1 / np.maximum(np.maximum(earlier, later), 1)
        latest, sums = np.zeros((len(problem.first), n_labels)), np.zeros((2, n_nodes, n_labels))
        return Messages(latest, sums[0], sums[1], sent, 1 - earlier * sent)

    def step(self, problem: Problem, state: Messages) -> tuple[Messages, Progress]:
        _sweep(problem, state, True)
        return state, Progress(bound=_sweep(problem, state, False) + _kept_minima(problem, state))

    def outlook(self, problem: Problem, state: Messages) -> np.ndarray:
        return problem.unary + state.from_later


@numba.njit(cache=True, fastmath={"contract", "nnan", "nsz", "reassoc"})
def _sweep(problem: Problem, state: Messages, forward: bool) -> float:
    """Send a message along every edge in one direction. Returns the total of the constants taken out of them.

    It is one function over plain arrays because each call that passes the tuples costs more than a message.
    """
    unary, weights, own, latest, sent = problem.unary, problem.weights, problem.own, state.latest, state.sent
    sources, targets = (problem.first, problem.second) if forward else (problem.second, problem.first)
    arrived, opposing = (state.from_earlier, state.from_later) if forward else (state.from_later, state.from_earlier)
    shared = problem.shared.transpose(0, 2, 1).copy() if forward else problem.shared  # [k, far label, near label]
    arrived.fill(0)
    n_labels = unary.shape[1]
    near, shifts = np.empty(n_labels), 0.0
    for count in range(len(sources)):
        edge = np.uintp(count if forward else len(sources) - 1 - count)  # unsigned indices need no check for wrapping
        source, target = np.uintp(sources[edge]), np.uintp(targets[edge])
        for a in range(n_labels):
            near[a] = sent[source] * (unary[source, a] + opposing[source, a] + arrived[source, a]) - latest[edge, a]
        least = np.inf
        for b in range(n_labels):
            best = np.inf
            if len(own):
                for a in range(n_labels):
                    best = min(best, near[a] + (own[edge, a, b] if forward else own[edge, b, a]))
            else:
                for a in range(n_labels):
                    cost = near[a] + weights[edge, 0] * shared[0, b, a]
                    for k in range(1, len(shared)):
                        cost += weights[edge, k] * shared[k, b, a]
                    best = min(best, cost)
            latest[edge, b], least = best, min(least, best)
        for b in range(n_labels):
            latest[edge, b] -= least
            arrived[target, b] += latest[edge, b]
        shifts += least
    return shifts


@numba.njit(cache=True)
def _kept_minima(problem: Problem, state: Messages) -> float:
    """The nodes' part of the bound after a backward sweep. The edges' part is what the sweep returned."""
    total = 0.0
    for node in range(len(state.kept)):
        least = np.inf
        for label in range(problem.unary.shape[1]):
            belief = problem.unary[node, label] + state.from_earlier[node, label] + state.from_later[node, label]
            least = min(least, belief)
        total += state.kept[node] * least
    return total
