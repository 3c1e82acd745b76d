"""An order in which to eliminate a graph's nodes, if there is one whose tables are small enough."""

import heapq
from typing import NamedTuple

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

MOST_ENTRIES = 2**26  # of all the tables together: a second or two of work
LARGEST_TABLE = 2**25  # entries
EDGE_ALLOWANCE = 8  # further tables' worth for each edge, so that a thin graph is affordable however long it is
SAMPLE = 2000  # nodes of a large graph that are tried first, since a part that is too wide shows that the whole is


class Elimination(NamedTuple):
    """At step `i`, `nodes[i]` goes, and leaves a table over those of the steps `scopes[starts[i]:starts[i + 1]]`."""

    nodes: np.ndarray
    starts: np.ndarray
    scopes: np.ndarray  # rising, within each step


def find_elimination(n_nodes: int, n_labels: int, first: np.ndarray, second: np.ndarray) -> Elimination | None:
    """The cheaper of two orders: back through the solvers' numbering, which suits grids, and least fill-in first."""
    within = second < SAMPLE
    if n_nodes > SAMPLE and find_elimination(SAMPLE, n_labels, first[within], second[within]) is None:
        return None
    n_labels = max(n_labels, 2)
    widest, best = int(np.log(LARGEST_TABLE + 0.5) / np.log(n_labels)) - 1, None
    allowance = float(EDGE_ALLOWANCE * len(first) * n_labels**2)
    budget = MOST_ENTRIES + allowance
    for by_fill in (False, True):
        nodes, starts = np.empty(n_nodes, np.int64), np.zeros(n_nodes + 1, np.int64)
        entries, scopes = _eliminate(first, second, n_labels, widest, budget, by_fill, nodes, starts)
        if entries <= budget:
            best, budget = (nodes, starts, scopes), entries
        if entries <= allowance:
            break
    if best is None:
        return None
    nodes, starts, scopes = best
    steps = np.argsort(nodes)[scopes]
    return Elimination(nodes, starts, steps[np.lexsort([steps, np.repeat(np.arange(n_nodes), np.diff(starts))])])


@compiled(nogil=True)
def _eliminate(
    first: np.ndarray,
    second: np.ndarray,
    n_labels: int,
    widest: int,
    budget: float,
    by_fill: bool,
    nodes: np.ndarray,
    starts: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Fills in `nodes` and `starts`. Returns the tables' entries, or infinity once over the budget, and the scopes.

    Each node's neighbours are a linked list: `head[node]` is its first cell, which holds `other` and leads to `onward`.
    """
    n_nodes = len(nodes)
    head, degree, cost = np.full(n_nodes, -1), np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    other, onward, scopes, linked = [0], [0], [0], {-1}
    is_gone, around, entries = np.zeros(n_nodes, np.bool_), np.empty(2 * widest + 2, np.int64), 0.0
    queue = [(0, 0)]
    queue.pop()

    def link(one: int, two: int) -> None:
        linked.add(one * n_nodes + two)
        other.append(two)
        onward.append(head[one])
        head[one], degree[one] = len(other) - 1, degree[one] + 1

    def gather(node: int, offset: int) -> None:
        """Its neighbours go into `around`, and those that are gone leave its list."""
        cell, head[node] = head[node], -1
        while cell >= 0:
            following = onward[cell]
            if not is_gone[other[cell]]:
                around[offset], onward[cell], head[node] = other[cell], head[node], cell
                offset += 1
            cell = following

    def enqueue(node: int) -> None:
        cost[node] = -1
        if degree[node] <= widest:
            gather(node, widest)
            fill = 0
            for a in range(widest, widest + degree[node]):
                for b in range(widest, a):
                    fill += around[a] * n_nodes + around[b] not in linked
            cost[node] = fill * (widest + 1) + degree[node]
            heapq.heappush(queue, (cost[node], node))

    for end in range(2 * len(first)):
        link(first[end // 2] if end % 2 else second[end // 2], second[end // 2] if end % 2 else first[end // 2])
    stale = [node for node in range(n_nodes if by_fill else 0)]  # noqa: C416 (numba needs it spelt out)
    for step in range(n_nodes):
        while stale:
            enqueue(stale.pop())
        node = -1 if by_fill else n_nodes - 1 - step
        while node < 0 and queue:
            queued, candidate = heapq.heappop(queue)
            node = -1 if is_gone[candidate] or queued != cost[candidate] else candidate
        if node < 0 or degree[node] > widest or entries + float(n_labels) ** (degree[node] + 1) > budget:
            return np.inf, starts
        entries += float(n_labels) ** (degree[node] + 1)
        gather(node, 0)
        nodes[step], starts[step + 1], is_gone[node] = node, starts[step] + degree[node], True
        for a in range(degree[node]):
            scopes.append(around[a])
            degree[around[a]] -= 1
            if by_fill:
                stale.append(around[a])
            for b in range(degree[node]):
                if a != b and around[a] * n_nodes + around[b] not in linked:
                    link(around[a], around[b])
    return entries, np.array(scopes)[1:]
