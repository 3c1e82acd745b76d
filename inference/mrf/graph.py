"""An MRF's graph as the solvers walk it: nodes numbered breadth first, and each edge once, from its earlier node."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

SPANNING_FORESTS = 16  # enough to spread the edges' shares evenly


@dataclass(frozen=True)
class Layout:
    """The solvers' edges, sorted, and where the nodes and edges that the user gave lie among the solvers' own."""

    first: np.ndarray  # (edges,): the earlier node
    second: np.ndarray
    node: np.ndarray  # (given nodes,)
    edge: np.ndarray  # (given edges,)
    flipped: np.ndarray  # (given edges,): whether it was given with its later node first


def lay_out(n_nodes: int, edges: np.ndarray) -> Layout:
    """Arrange `edges`, (m, 2), which may repeat in either direction but may not join a node to itself."""
    node = np.argsort(_breadth_first(n_nodes, edges))
    start, end = node[edges].T
    keys, edge = np.unique(np.minimum(start, end) * n_nodes + np.maximum(start, end), return_inverse=True)
    first, second = np.divmod(keys, n_nodes)
    return Layout(first, second, node, edge, start > end)


def links(n_nodes: int, edges: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n_nodes, n_nodes))


def _breadth_first(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """All nodes, in an order that gives each node of a tree one earlier neighbour at most."""
    _, roots = np.unique(csgraph.connected_components(links(n_nodes, edges), directed=False)[1], return_index=True)
    joined = links(n_nodes + 1, np.concatenate([edges, np.column_stack([roots, np.full_like(roots, n_nodes)])]))
    return csgraph.breadth_first_order(joined, n_nodes, directed=False, return_predecessors=False)[1:]


def forest_shares(n_nodes: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of a layout's edges, the share of a set of forests that hold it. The set covers every edge."""
    keys, uses = first * n_nodes + second, np.zeros(len(first))
    random = np.random.default_rng(0)
    for _ in range(SPANNING_FORESTS):
        costs = sparse.csr_array((1 + uses + random.random(len(keys)), (first, second)), shape=(n_nodes, n_nodes))
        rows, columns = csgraph.minimum_spanning_tree(costs).nonzero()
        uses[np.searchsorted(keys, rows.astype(np.int64) * n_nodes + columns)] += 1
    # A dense graph has edges left over. Any that give each node one earlier neighbour at most are a further forest.
    further = np.bincount(second[uses == 0]).max(initial=0)
    return np.maximum(uses, 1) / (SPANNING_FORESTS + further)
