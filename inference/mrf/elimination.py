"""Variable elimination: the exact ln Z, marginals and least energy of one problem.

A step's clique is its node and its scope. A table over it is flat, the node's label being the fastest axis. The table
that a step leaves goes to the first step of its scope.
"""

from typing import NamedTuple, Self

import numpy as np

from vidstate.inference.mrf.elimination_order import Elimination, find_elimination
from vidstate.inference.mrf.labelling import pair_cost
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.runtime.numba_kernels import compiled


class Exact(NamedTuple):
    log_partition: float  # minus infinity if no labelling is allowed; the marginals are then NaN
    nodes: np.ndarray  # (nodes, c)
    edges: np.ndarray  # (edges, c, c), or (0, c, c) unless asked for


class Buckets(NamedTuple):
    """An elimination with each step's factors: an edge's number, or `~step` for the table that an earlier step left."""

    nodes: np.ndarray
    starts: np.ndarray
    scopes: np.ndarray
    steps: np.ndarray  # of each node
    factor_starts: np.ndarray
    factors: np.ndarray
    offsets: np.ndarray  # of each step's table, among them all

    @classmethod
    def of(cls, problem: Problem) -> Self | None:
        """None if that would take too long. It holds for every problem on the same graph."""
        n_nodes, n_labels = problem.unary.shape[-2:]
        found: Elimination | None = find_elimination(n_nodes, n_labels, problem.first, problem.second)
        if found is None:
            return None
        steps, widths = np.argsort(found.nodes), np.diff(found.starts)
        senders = np.flatnonzero(widths)
        owners = np.r_[np.minimum(steps[problem.first], steps[problem.second]), found.scopes[found.starts[senders]]]
        factors = np.r_[np.arange(len(problem.first)), ~senders][np.argsort(owners, kind="stable")]
        factor_starts = np.append(0, np.bincount(owners, minlength=n_nodes).cumsum())
        return cls(*found, steps, factor_starts, factors, np.append(0, np.cumsum(n_labels**widths)))

    def log_partition(self, problem: Problem) -> float:
        return -self._passes(problem, is_soft=True, is_both=False)[0]

    def marginals(self, problem: Problem, of_edges: bool = False) -> Exact:
        total, _, nodes, edges = self._passes(problem, is_soft=True, is_both=True, of_edges=of_edges)
        return Exact(-total, nodes, edges) if total < np.inf else Exact(-total, nodes * np.nan, edges * np.nan)

    def minimise(self, problem: Problem) -> tuple[np.ndarray, float]:
        """A labelling of the least energy, and that energy."""
        total, labels, _, _ = self._passes(problem, is_soft=False, is_both=True)
        return labels, total

    def _passes(
        self, problem: Problem, is_soft: bool, is_both: bool, of_edges: bool = False
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        n_nodes, n_labels = problem.unary.shape
        labels, nodes = np.zeros(n_nodes, np.int64), np.zeros((n_nodes, n_labels))
        edges = np.zeros((len(problem.first) * of_edges, n_labels, n_labels))
        largest = n_labels * np.diff(self.offsets).max()
        room = np.empty(self.offsets[-1]), np.empty(largest), np.empty(largest, np.int32), np.empty(n_labels**2)
        return _passes(problem, self, is_soft, is_both, labels, nodes, edges.ravel(), *room), labels, nodes, edges


@compiled(nogil=True)
def _passes(
    problem: Problem,
    plan: Buckets,
    is_soft: bool,
    is_both: bool,
    labels: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    left: np.ndarray,
    clique: np.ndarray,
    index: np.ndarray,
    pair: np.ndarray,
) -> float:
    """Eliminate each node in turn. Then go back through them, and fill in `nodes` and `edges`, or else `labels`.

    The rest is room to work in. On the way back, the costs that a step has `left` give way to their probabilities.
    """
    (n_steps, c), total = problem.unary.shape, 0.0
    for turn in range(2 * n_steps if is_both else n_steps):
        is_back = turn >= n_steps
        step = 2 * n_steps - 1 - turn if is_back else turn
        node, own = plan.nodes[step], left[plan.offsets[step] : plan.offsets[step + 1]]
        factors = plan.factors[plan.factor_starts[step] : plan.factor_starts[step + 1]]
        scope, size = plan.scopes[plan.starts[step] : plan.starts[step + 1]], c * len(own)
        for row in range(len(own)):
            for label in range(c):
                clique[row * c + label] = problem.unary[node, label]
        for factor in factors:
            table = pair if factor >= 0 else left[plan.offsets[~factor] :]
            for cell in range(c * c if factor >= 0 else 0):
                pair[cell] = pair_cost(problem, factor, cell // c, cell % c)
            _place(problem, plan, step, factor, index)
            for cell in range(size):
                clique[cell] += table[np.uint32(index[cell])]

        if is_back and not is_soft:
            row = 0
            for place in range(len(scope)):
                row += labels[plan.nodes[scope[place]]] * c**place
            for label in range(c):
                if clique[row * c + label] < clique[row * c + labels[node]]:
                    labels[node] = label
            continue
        for row in range(len(own)):
            least, mass = np.inf, 0.0
            for label in range(c):
                least = min(least, clique[row * c + label])
            for label in range(c if is_soft else 0):
                cost = clique[row * c + label]
                clique[row * c + label] = 1.0 if cost == least else np.exp(least - cost)
                mass += clique[row * c + label]
            for label in range(c if is_back else 0):
                clique[row * c + label] *= (own[row] if len(scope) else 1.0) / mass
                nodes[node, label] += clique[row * c + label]
            own[row] = least - np.log(mass) if is_soft and not is_back else least
        if not is_back:
            total += 0.0 if len(scope) else own[0]
            continue
        for factor in factors:
            if factor < 0 or len(edges):
                table = edges[factor * c * c :] if factor >= 0 else left[plan.offsets[~factor] :]
                for cell in range(0 if factor >= 0 else plan.offsets[~factor + 1] - plan.offsets[~factor]):
                    table[cell] = 0
                _place(problem, plan, step, factor, index)
                for cell in range(size):
                    table[np.uint32(index[cell])] += clique[cell]
    return total


@compiled(nogil=True)
def _place(problem: Problem, plan: Buckets, step: int, factor: int, index: np.ndarray) -> None:
    """For each cell of a step's clique, that of one of its factors."""
    c, size, index[0] = problem.unary.shape[1], 1, 0
    theirs, power = plan.starts[~factor] if factor < 0 else 0, 1
    for place in range(plan.starts[step] - 1, plan.starts[step + 1]):
        axis, stride = step if place < plan.starts[step] else plan.scopes[place], 0
        if factor >= 0:
            stride = c * (axis == plan.steps[problem.first[factor]]) + (axis == plan.steps[problem.second[factor]])
        elif theirs < plan.starts[~factor + 1] and plan.scopes[theirs] == axis:
            stride, power, theirs = power, power * c, theirs + 1
        for label in range(1, c):
            later = index[label * size : (label + 1) * size]
            for cell in range(size):
                later[cell] = index[cell] + label * stride
        size *= c
