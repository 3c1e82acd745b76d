"""Felzenszwalb and Huttenlocher's merging (2004) on any graph, with two kinds of merge that are forbidden."""

from typing import Any, NamedTuple

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

FREE = -1  # the layer of a region that holds no layered track, and the name of one that no earlier window has named
BATCH = 512  # edges that are screened together: few enough that their regions stay in the processor's cache
# What a root knows of its region, kept together so that one read from memory brings it all. `heaviest` is of the edges
# that built the region. A node that is no longer a root has a size of 0.
REGION = np.dtype([("size", np.int32), ("heaviest", np.float32), ("layer", np.int32), ("name", np.int32)])


class Edges(NamedTuple):
    """Edges in runs of equal weight. Nodes are unsigned, which spares numba a test for a negative index."""

    ends: np.ndarray  # (edges, 2) uint32
    runs: np.ndarray  # (runs, 2): where each starts and stops among the edges, the lightest run first
    weight: np.ndarray  # (runs,) float32

    @classmethod
    def sorted(cls, ends: np.ndarray, weight: np.ndarray, lengths: Any = 1) -> "Edges":
        """`weight` and `lengths` are those of consecutive runs. Runs of one weight keep their order."""
        stops = np.cumsum(np.broadcast_to(lengths, weight.shape))
        order = np.argsort(weight, kind="stable")
        runs = np.column_stack([stops - lengths, stops])[order]
        return cls(np.ascontiguousarray(ends, np.uint32), runs, weight[order].astype(np.float32))


class Partition(NamedTuple):
    region: np.ndarray  # (nodes,), numbered from 0
    layer: np.ndarray  # (regions,)
    name: np.ndarray  # (regions,)


class Forest:
    """Nodes gathered into regions. Regions of different layers never merge, nor do those of different names."""

    def __init__(self, nodes: int, size: np.ndarray | int = 1, layer: np.ndarray | int = FREE) -> None:
        self._parent, self._regions = np.arange(nodes, dtype=np.uint32), np.zeros(nodes, REGION)
        self._regions["size"], self._regions["layer"], self._regions["name"] = size, layer, FREE

    def inherit(self, names: np.ndarray) -> None:
        """Name the first `len(names)` nodes, which must be in different regions, and join those that share a name.

        What an earlier window joined stays joined, so such a region takes the layer that most of it has.
        """
        named = np.flatnonzero(names != FREE)
        roots = _roots(self._parent, len(names))[named]
        size, layer = self._regions["size"][roots], self._regions["layer"][roots]
        kinds, first, kind = np.unique(names[named], return_index=True, return_inverse=True)
        votes = np.zeros((len(kinds), layer.max(initial=FREE) + 2))  # the first column is for FREE, and gets no votes
        np.add.at(votes, (kind, layer + 1), size * (layer != FREE))
        heads = roots[first]
        self._parent[roots], self._regions["size"][roots] = heads[kind], 0
        self._regions["size"][heads] = np.bincount(kind, size)
        self._regions["layer"][heads], self._regions["name"][heads] = votes.argmax(axis=1) - 1, kinds

    def merge(self, edges: Edges, scale: float = np.inf, least: int = 0) -> None:
        """Join two regions if their edge exceeds neither's heaviest edge by more than `scale` over its size.

        Then join each region of a size below `least` across its lightest edges. By default, every edge joins.
        The edges are used up.
        """
        _merge(self._parent, self._regions, edges, float(scale), 0)
        if least:
            _merge(self._parent, self._regions, edges, 0.0, int(least))

    def partition(self) -> Partition:
        roots = np.flatnonzero(self._regions["size"])
        number = np.empty(len(self._parent), np.int32)
        number[roots] = np.arange(len(roots))
        region = number[_roots(self._parent, len(self._parent))]
        return Partition(region, self._regions["layer"][roots], self._regions["name"][roots])


def may_merge(tag: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether pairs of regions agree in their layer or their name."""
    return (tag[first] == tag[second]) | (tag[first] == FREE) | (tag[second] == FREE)


@compiled()
def _merge(parent: np.ndarray, regions: np.ndarray, edges: Edges, scale: float, least: int) -> None:
    """One pass over the edges. Each run keeps only those that still lie between regions, so the next pass is short.

    Most edges join nothing, and taken one by one each would wait for its own reads from memory. So a batch is first
    screened by loops whose steps do not depend on each other, and whose reads therefore overlap.
    """
    for run, weight in enumerate(edges.weight):
        kept, stop = edges.runs[run]
        for start in range(kept, stop, BATCH):
            ends = _grandparents(parent, edges.ends[start : min(start + BATCH, stop)])
            for edge in _hopeful(regions, ends, weight, scale, least):
                a, b = _root(parent, ends[edge, 0]), _root(parent, ends[edge, 1])
                if a != b and _wanted(regions[a], regions[b], weight, scale, least) and _agree(regions[a], regions[b]):
                    a = b = _join(parent, regions, a, b, weight)
                ends[edge, 0], ends[edge, 1] = a, b
            kept += _copy_apart(ends, edges.ends[kept:])
        edges.runs[run, 1] = kept


@compiled()
def _grandparents(parent: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each node's grandparent, which is nearly always its root, and which becomes its parent."""
    nodes, above = ends.reshape(-1), np.empty(ends.size, np.uint32)
    for index in range(len(nodes)):
        above[index] = parent[nodes[index]]
    for index in range(len(nodes)):
        above[index] = parent[above[index]]
    for index in range(len(nodes)):
        parent[nodes[index]] = above[index]
    return above.reshape(ends.shape)


@compiled()
def _hopeful(regions: np.ndarray, ends: np.ndarray, weight: float, scale: float, least: int) -> np.ndarray:
    """The edges that may yet join. A root that refuses one now will refuse it later, and other nodes refuse none."""
    is_hopeful, found, count = np.empty(len(ends), np.bool_), np.empty(len(ends), np.uint32), np.uint64(0)
    for edge in range(len(ends)):
        a, b = ends[edge, 0], ends[edge, 1]
        is_hopeful[edge] = (a != b) & _wanted(regions[a], regions[b], weight, scale, least)
    for edge in range(len(ends)):
        found[count] = edge
        count += np.uint64(is_hopeful[edge])  # a branch here would be mispredicted
    return found[:count]


@compiled()
def _copy_apart(ends: np.ndarray, target: np.ndarray) -> np.int64:
    """Copy the edges whose ends differ to the start of `target`, and count them."""
    count = np.uint64(0)
    for edge in range(len(ends)):
        a, b = ends[edge, 0], ends[edge, 1]
        target[count, 0], target[count, 1] = a, b
        count += np.uint64(a != b)
    return np.int64(count)


@compiled()
def _wanted(one: Any, other: Any, weight: float, scale: float, least: int) -> bool:
    """By size if there is a `least`, and otherwise by weight."""
    if least:
        return min(one["size"], other["size"]) < least
    return max((weight - one["heaviest"]) * one["size"], (weight - other["heaviest"]) * other["size"]) <= scale


@compiled()
def _agree(one: Any, other: Any) -> bool:
    in_layer = one["layer"] == other["layer"] or min(one["layer"], other["layer"]) == FREE
    return in_layer and min(one["name"], other["name"]) == FREE


@compiled(inline="always")
def _join(parent: np.ndarray, regions: np.ndarray, a: int, b: int, weight: float) -> int:
    """Hang the smaller of two roots from the larger, and return that."""
    if regions[a]["size"] < regions[b]["size"]:
        a, b = b, a
    larger, smaller, parent[b] = regions[a], regions[b], a
    larger["size"], smaller["size"] = larger["size"] + smaller["size"], 0
    larger["heaviest"] = max(larger["heaviest"], smaller["heaviest"], weight)
    larger["layer"], larger["name"] = max(larger["layer"], smaller["layer"]), max(larger["name"], smaller["name"])
    return a


@compiled(inline="always")
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@compiled()
def _roots(parent: np.ndarray, count: int) -> np.ndarray:
    """The roots of the first `count` nodes, which become their parents."""
    for node in range(count):
        parent[node] = _root(parent, parent[node])
    return parent[:count]
