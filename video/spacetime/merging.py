"""Felzenszwalb and Huttenlocher's merging (2004) on any graph, with two kinds of merge that are forbidden."""

from typing import NamedTuple

import numba
import numpy as np

FREE = -1  # the layer of a region that holds no layered track, and the name of one that no earlier window has named


class Edges(NamedTuple):
    """Sorted by rising weight."""

    first: np.ndarray  # int32
    second: np.ndarray  # int32
    weight: np.ndarray  # float32

    @classmethod
    def sorted(cls, first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> "Edges":
        order = np.argsort(weight, kind="stable")
        return cls(first[order].astype(np.int32), second[order].astype(np.int32), weight[order].astype(np.float32))


class Partition(NamedTuple):
    region: np.ndarray  # (nodes,), numbered from 0
    layer: np.ndarray  # (regions,)
    name: np.ndarray  # (regions,)


class Forest:
    """Nodes gathered into regions. Regions of different layers never merge, nor do those of different names."""

    def __init__(self, size: np.ndarray, layer: np.ndarray) -> None:
        self.parent = np.arange(len(size), dtype=np.int32)
        self.size = size.astype(np.int32)
        self.heaviest = np.zeros(len(size), np.float32)  # of the edges that built the region
        self.layer = layer.astype(np.int16)
        self.name = np.full(len(size), FREE, np.int32)

    def inherit(self, names: np.ndarray) -> None:
        """Name the first `len(names)` nodes, which must be in different regions, and join those that share a name.

        What an earlier window joined stays joined, so such a region takes the layer that most of it has.
        """
        named = np.flatnonzero(names != FREE)
        roots = _roots(self.parent, named)
        kinds, first, kind = np.unique(names[named], return_index=True, return_inverse=True)
        votes = np.zeros((len(kinds), self.layer.max() + 2))  # the first column is for FREE, and gets no votes
        np.add.at(votes, (kind, self.layer[roots] + 1), self.size[roots] * (self.layer[roots] != FREE))
        heads = roots[first]
        self.parent[roots] = heads[kind]
        self.size[heads] = np.bincount(kind, self.size[roots])
        self.layer[heads], self.name[heads] = votes.argmax(axis=1) - 1, kinds

    def merge(self, edges: Edges, scale: float = np.inf, least: int = 0) -> None:
        """Join two regions if their edge exceeds neither's heaviest edge by more than `scale` over its size.

        Then join each region of a size below `least` across its lightest edges. By default, every edge joins.
        """
        state = self.parent, self.size, self.heaviest, self.layer, self.name
        _merge(*state, *edges, float(scale), 0)
        if least:
            _merge(*state, *edges, 0.0, int(least))

    def partition(self) -> Partition:
        is_root = self.parent == np.arange(len(self.parent))
        number = np.cumsum(is_root, dtype=np.int32) - 1
        region = number[_roots(self.parent, np.arange(len(self.parent)))]
        return Partition(region, self.layer[is_root], self.name[is_root])


def may_merge(tag: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether pairs of regions agree in their layer or their name."""
    return (tag[first] == tag[second]) | (tag[first] == FREE) | (tag[second] == FREE)


@numba.njit(cache=True, inline="always")
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@numba.njit(cache=True)
def _roots(parent: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    roots = np.empty(len(nodes), np.int32)
    for index, node in enumerate(nodes):
        roots[index] = _root(parent, node)
    return roots


@numba.njit(cache=True)
def _merge(
    parent: np.ndarray,
    size: np.ndarray,
    heaviest: np.ndarray,
    layer: np.ndarray,
    name: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    weight: np.ndarray,
    scale: float,
    least: int,
) -> None:
    """One pass over the edges: by size if there is a `least`, and otherwise by weight."""
    for edge in range(len(weight)):
        a, b = _root(parent, first[edge]), _root(parent, second[edge])
        if a == b:
            continue
        if size[a] < size[b]:
            a, b = b, a
        if least:
            wanted = size[b] < least
        else:
            wanted = weight[edge] <= min(heaviest[a] + scale / size[a], heaviest[b] + scale / size[b])
        if not wanted or (layer[a] != layer[b] and min(layer[a], layer[b]) != FREE) or min(name[a], name[b]) != FREE:
            continue
        parent[b] = a
        size[a] += size[b]
        heaviest[a] = max(heaviest[a], heaviest[b], weight[edge])
        layer[a], name[a] = max(layer[a], layer[b]), max(name[a], name[b])
