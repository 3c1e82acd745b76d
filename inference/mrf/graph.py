"""An MRF's graph as the solvers walk it: nodes numbered breadth first, and each edge once, from its earlier node."""

from collections.abc import Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

SPANNING_FORESTS = 16  # enough to spread the edges' shares evenly


class Places(NamedTuple):
    """Where the edges of one term lie among the solvers' own."""

    edge: np.ndarray
    flipped: np.ndarray  # whether it was given with its later node first


class NodeOrder(NamedTuple):
    first: np.ndarray  # (edges,), sorted: the earlier node
    second: np.ndarray
    node: np.ndarray  # the solvers' number for each of the given nodes
    places: list[Places]


def lay_out(n_nodes: int, terms: Sequence[np.ndarray]) -> NodeOrder:
    """Arrange each term's edges, (m, 2), which may repeat in either direction but may not join a node to itself."""
    is_new = [index == 0 or not np.array_equal(edges, terms[index - 1]) for index, edges in enumerate(terms)]
    distinct = list(compress(terms, is_new))  # terms often share their edges
    edges = np.concatenate([np.zeros((0, 2), np.int64), *distinct])
    node = np.argsort(_breadth_first(n_nodes, edges))
    start, end = node[edges.T]
    keys, edge = np.unique(np.minimum(start, end) * n_nodes + np.maximum(start, end), return_inverse=True)
    borders = np.cumsum([len(edges) for edges in distinct], dtype=int)
    places = list(map(Places, np.split(edge, borders), np.split(start > end, borders)))
    return NodeOrder(*np.divmod(keys, n_nodes), node, [places[count - 1] for count in accumulate(is_new)])


def components(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """The connected component of each node."""
    return csgraph.connected_components(_links(n_nodes, edges), directed=False)[1]


def _links(n_nodes: int, edges: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(n_nodes, n_nodes))


def _breadth_first(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """All nodes, in an order that gives each node of a tree one earlier neighbour at most."""
    order = csgraph.breadth_first_order(_links(n_nodes, edges), 0, directed=False, return_predecessors=False)
    if len(order) == n_nodes:
        return order
    _, roots = np.unique(components(n_nodes, edges), return_index=True)
    joined = _links(n_nodes + 1, np.concatenate([edges, np.column_stack([roots, np.full_like(roots, n_nodes)])]))
    return csgraph.breadth_first_order(joined, n_nodes, directed=False, return_predecessors=False)[1:]


def forest_shares(n_nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of a layout's edges, the share of a set of forests that hold it. The set covers every edge."""
    keys, uses = first * n_nodes + second, np.zeros(len(first))
    random = np.random.default_rng(0)
    for _ in range(SPANNING_FORESTS):
        # Unlike csr_array, this narrows its indexes to the 32 bits that older SciPy needs here.
        costs = sparse.csr_matrix((1 + uses + random.random(len(keys)), (first, second)), shape=(n_nodes, n_nodes))
        rows, columns = csgraph.minimum_spanning_tree(costs).nonzero()
        uses[np.searchsorted(keys, rows.astype(np.int64) * n_nodes + columns)] += 1
    # A dense graph has edges left over. Any that give each node one earlier neighbour at most are a further forest.
    further = np.bincount(second[uses == 0]).max(initial=0)
    return np.maximum(uses, 1) / (SPANNING_FORESTS + further)
