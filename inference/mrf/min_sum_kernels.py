"""One problem's tables cut into tiles, for the loops that take one edge at a time. A vector holds a node's labels.

Labels are added to fill the last block, and their pairs cost what the last label's do. Indices are made unsigned so
that numba need not check them for wrapping.
"""

import math
from typing import NamedTuple

import numpy as np

from vidstate.inference.mrf import simd
from vidstate.inference.mrf.problem import Problem, band
from vidstate.inference.mrf.simd import BLOCK, Vector, zeros

MOST_UNROLLED = 4  # blocks of a single table; each count is compiled apart, and larger ones gain little


class Direction(NamedTuple):
    """All edges, pointing one way. Edge e has the table `sum(weights[e, k] * tiles[e or 0, :, :, k])`."""

    source: np.ndarray  # (edges,)
    target: np.ndarray
    tiles: np.ndarray  # (edges or 1, target's block, source's block, k, source's label, target's label)
    weights: np.ndarray  # (edges, k)
    ceilings: np.ndarray  # (edges,), as `band` gives them
    reach: int  # in blocks
    unrolled: tuple[int, ...]  # an item for each block, or none. Its length is part of the type that numba compiles for

    @property
    def width(self) -> int:
        """The number of labels, with those added."""
        return self.tiles.shape[1] * BLOCK


def direction(problem: Problem, forward: bool) -> Direction:
    """Forward is from each edge's earlier node."""
    blocks, (ceilings, reach) = math.ceil(problem.unary.shape[1] / BLOCK), band(problem)
    source, target = problem.first.astype(np.uint32), problem.second.astype(np.uint32)
    if len(problem.shared):
        tables, weights = problem.shared[None], problem.weights
    else:
        tables, weights = problem.own[:, None], np.ones((len(source), 1))
    if not forward:
        source, target, tables = target, source, tables.swapaxes(-2, -1)
    is_small = blocks == 1 or (blocks <= MOST_UNROLLED and weights.shape[1] == 1)
    unrolled = (0,) * blocks if is_small else ()
    return Direction(source, target, _cut(tables, blocks), weights, ceilings, math.ceil(reach / BLOCK), unrolled)


def _cut(tables: np.ndarray, blocks: int) -> np.ndarray:
    """From (count, k, source's label, target's label) to the shape of `Direction.tiles`."""
    count, terms, n_labels, _ = tables.shape
    labels = np.minimum(np.arange(blocks * BLOCK), n_labels - 1)
    padded = tables.take(labels, axis=2).take(labels, axis=3)
    tiles = zeros(count, blocks, blocks, terms, BLOCK, BLOCK)
    tiles[:] = padded.reshape(count, terms, blocks, BLOCK, blocks, BLOCK).transpose(0, 4, 2, 1, 3, 5)
    return tiles


@simd.inlined
def count_blocks(way: Direction) -> int:
    """A constant where it can be, so that the compiler unrolls the loops that it ends."""
    return len(way.unrolled) if len(way.unrolled) else way.tiles.shape[1]


@simd.inlined
def _count_terms(way: Direction) -> int:
    return 1 if len(way.unrolled) > 1 else way.weights.shape[1]


@simd.inlined
def minimise(way: Direction, edge: int, near: np.ndarray, far: np.ndarray) -> float:
    """For each far label, the least of `near` plus the table. Returns the least of those."""
    blocks = count_blocks(way)
    reach, ceiling = (way.reach, _least(near, blocks) + way.ceilings[np.uintp(edge)]) if blocks > 1 else (0, np.inf)
    for b in range(blocks):
        best = simd.wide_of(np.inf)
        for a in range(max(b - reach, 0), min(b + reach + 1, blocks)):
            best = simd.lesser(best, _costs(way, edge, near, a, b))
        simd.store(far, b, simd.lesser(simd.column_minima(best), ceiling))
    return _least(far, blocks)


@simd.inlined
def add_row(way: Direction, edge: int, label: int, totals: np.ndarray) -> None:
    """Add to the target's row of `totals` what each of its labels costs, given the source's `label`."""
    blocks, target = count_blocks(way), way.target[np.uintp(edge)]
    for b in range(blocks):
        total, start = simd.block_at(totals, target * blocks + b), _first_tile(way, edge, label // BLOCK, b)
        for k in range(_count_terms(way)):
            row = simd.block_at(way.tiles, (start + k) * BLOCK + label % BLOCK)
            total = total + row * way.weights[np.uintp(edge), k]
        simd.store(totals, target * blocks + b, total)


@simd.inlined
def _costs(way: Direction, edge: int, near: np.ndarray, a: int, b: int) -> Vector:
    """The tile of `near` plus the table, for the source's block `a` and the target's block `b`."""
    start = _first_tile(way, edge, a, b)
    total = simd.by_row(simd.block_at(near, a)) + simd.wide_at(way.tiles, start) * way.weights[np.uintp(edge), 0]
    for k in range(1, _count_terms(way)):
        total = total + simd.wide_at(way.tiles, start + k) * way.weights[np.uintp(edge), k]
    return total


@simd.inlined
def _first_tile(way: Direction, edge: int, a: int, b: int) -> int:
    blocks, table = count_blocks(way), edge if len(way.tiles) > 1 else 0
    return ((table * blocks + b) * blocks + a) * _count_terms(way)


@simd.inlined
def _least(costs: np.ndarray, blocks: int) -> float:
    least = simd.block_at(costs, 0)
    for block in range(1, blocks):
        least = simd.lesser(least, simd.block_at(costs, block))
    return simd.least(least)
