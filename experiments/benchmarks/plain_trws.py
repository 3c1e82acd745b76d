"""TRW-S as one would write it from Kolmogorov's paper: a compiled loop, with the nodes in the order given.

It is the peer in `mrf.py`, and shares no code with vidstate's solver.
"""

from typing import NamedTuple

import numba
import numpy as np

import vidstate as vs

HUGE = 1e300  # fast arithmetic assumes that nothing is infinite


class Graph(NamedTuple):
    """Edges are sorted by `low`, their earlier node. Edge e has the table `scale[e] * tables[kind[e]]`."""

    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray
    kind: np.ndarray
    tables: np.ndarray


def graph_of(mrf: vs.MRF) -> Graph:
    """One symmetric table stays shared. Otherwise the terms are summed into a table for each pair of nodes."""
    edges, one = np.concatenate([term.edges for term in mrf.pairwise]), mrf.pairwise[0]
    low, high = np.minimum(*edges.T), np.maximum(*edges.T)
    if len(mrf.pairwise) == 1 and np.array_equal(one.table, one.table.T):
        order = np.argsort(low, kind="stable")
        return Graph(low[order], high[order], one.weights[order], np.zeros(len(edges), np.int64), one.table[None])
    pairs, pair = np.unique(low * mrf.n_nodes + high, return_inverse=True)
    tables = np.zeros((len(pairs), mrf.n_labels, mrf.n_labels))
    ends = np.cumsum([len(term.edges) for term in mrf.pairwise])
    for term, own_pairs in zip(mrf.pairwise, np.split(pair, ends[:-1]), strict=True):
        _add_term(tables, own_pairs, term.edges, term.weights, term.table)
    return Graph(*np.divmod(pairs, mrf.n_nodes), np.ones(len(pairs)), np.arange(len(pairs)), tables)


@numba.njit
def _add_term(tables: np.ndarray, pair: np.ndarray, edges: np.ndarray, weights: np.ndarray, table: np.ndarray) -> None:
    for edge in range(len(edges)):
        for a in range(len(table)):
            for b in range(len(table)):
                cost = table[a, b] if edges[edge, 0] < edges[edge, 1] else table[b, a]
                tables[pair[edge], a, b] += weights[edge] * cost


def lower_bound(mrf: vs.MRF, iterations: int) -> float:
    low, high, scale, kind, tables = graph_of(mrf)
    later, earlier = np.bincount(low, minlength=mrf.n_nodes), np.bincount(high, minlength=mrf.n_nodes)
    share = 1 / np.maximum(np.maximum(earlier, later), 1)
    unary, transposed = np.ascontiguousarray(mrf.unary), np.ascontiguousarray(tables.swapaxes(1, 2))
    messages, (from_earlier, from_later) = np.zeros((len(low), mrf.n_labels)), np.zeros((2, *unary.shape))
    for _ in range(iterations):
        _sweep(True, low, high, scale, kind, transposed, unary, share, messages, from_later, from_earlier)
        shifts = _sweep(False, high, low, scale, kind, tables, unary, share, messages, from_earlier, from_later)
    return shifts + (1 - earlier * share) @ (unary + from_earlier + from_later).min(axis=1)


@numba.njit(fastmath=True)
def _sweep(
    forward: bool,
    sources: np.ndarray,
    targets: np.ndarray,
    scale: np.ndarray,
    kind: np.ndarray,
    tables: np.ndarray,
    unary: np.ndarray,
    share: np.ndarray,
    messages: np.ndarray,
    opposing: np.ndarray,
    arrived: np.ndarray,
) -> float:
    """Send each edge's message, and return the total of their minima. A table's rows are the target's labels."""
    n_labels, shifts = unary.shape[1], 0.0
    near = np.empty(n_labels)
    arrived.fill(0)
    for count in range(len(sources)):
        edge = np.uintp(count if forward else len(sources) - 1 - count)  # unsigned indices need no check for wrapping
        source, target, table = np.uintp(sources[edge]), np.uintp(targets[edge]), np.uintp(kind[edge])
        weight, least = scale[edge], HUGE
        for a in range(n_labels):
            near[a] = share[source] * (unary[source, a] + opposing[source, a] + arrived[source, a]) - messages[edge, a]
        for b in range(n_labels):
            best = HUGE
            for a in range(n_labels):
                best = min(best, near[a] + weight * tables[table, b, a])
            messages[edge, b], least = best, min(least, best)
        for b in range(n_labels):
            messages[edge, b] -= least
            arrived[target, b] += messages[edge, b]
        shifts += least
    return shifts
