"""Belief propagation's compiled iteration. No message waits for another, so a vector holds a bundle of edges."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from vidstate.inference.mrf import simd, simd_math
from vidstate.inference.mrf.problem import Problem, band
from vidstate.inference.mrf.simd import WIDE, Vector, zeros
from vidstate.inference.runtime.cores import spare_threads

EARLIER, LATER = 0, 1  # the ends of an edge
LEAST_FOR_A_THREAD = 200_000  # entries of messages: fewer are done before a thread has woken


class Bundles(NamedTuple):
    """A problem's edges along the last axis, `WIDE` at a time. Free edges at a spare node fill the last bundle."""

    ends: np.ndarray  # (bundles, 2, WIDE)
    shares: np.ndarray  # (bundles, WIDE)
    weights: np.ndarray  # (bundles, k, WIDE)
    shared: np.ndarray  # (k, c, c)
    own: np.ndarray  # (bundles or 0, c, c, WIDE)
    ceilings: np.ndarray  # (bundles, WIDE), as `band` gives them
    reach: int


class Exchange:
    """The messages on one problem, each stored times its edge's share."""

    def __init__(self, problem: Problem, shares: np.ndarray) -> None:
        (n_nodes, n_labels), (ceilings, reach) = problem.unary.shape, band(problem)
        ends = _bundled(np.column_stack([problem.first, problem.second]), n_nodes).astype(np.uint32)
        tables = _bundled(problem.weights), problem.shared, _bundled(problem.own)
        self.bundles = Bundles(ends, _bundled(shares, 1), *tables, _bundled(ceilings), reach)
        self.problem, self.shares = problem, shares
        self.received = zeros(len(ends), 2, n_labels, WIDE)  # by each end
        self.totals = zeros(2, n_nodes + 1, n_labels)  # of what a node receives as each end
        self.sums = zeros(n_nodes + 1, n_labels)  # of the two totals
        self.sums[:-1] = problem.unary

    def iterate(self, count: int, damping: float, is_soft: bool) -> Iterator[float]:
        """Renew all messages `count` times, by sum-product or max-product. Yields the most that one was to change.

        Threads divide the edges of a large problem. Each sum stays in one thread, so their number changes no result.
        """
        n_threads = int(
            np.clip(self.received.size // LEAST_FOR_A_THREAD, 1, min(numba.config.NUMBA_NUM_THREADS, spare_threads()))
        )
        borders = np.linspace(0, len(self.received), n_threads + 1).astype(int)
        rooms = zeros(n_threads, 4, *self.received.shape[2:])
        renew = partial(_renew, self.bundles, self.sums, self.received, 1.0 - damping, is_soft)
        with ThreadPoolExecutor(n_threads) as pool:
            each = pool.map if n_threads > 1 else map
            for _ in range(count):
                change = max(each(renew, borders[:-1], borders[1:], rooms))
                outlook, from_earlier = each(self._total, (EARLIER, LATER))
                np.add(outlook, from_earlier, out=self.sums)
                yield change

    def _total(self, end: int) -> np.ndarray:
        self.totals[end, :-1], self.totals[end, -1] = self.problem.unary if end == EARLIER else 0, 0
        _collect(self.bundles.ends, self.received, end, self.totals[end])
        return self.totals[end]

    @property
    def beliefs(self) -> np.ndarray:
        return self.sums[:-1]

    @property
    def outlook(self) -> np.ndarray:
        """Each node's unary costs plus the messages from its later neighbours."""
        return self.totals[EARLIER, :-1]

    @property
    def messages(self) -> tuple[np.ndarray, np.ndarray]:
        """(c, edges) each: those to the earlier nodes, and those to the later."""
        in_line = np.moveaxis(self.received, 0, -2).reshape(*self.received.shape[1:3], -1)[..., : len(self.shares)]
        return in_line[EARLIER] / self.shares, in_line[LATER] / self.shares


def _bundled(values: np.ndarray, filler: float = 0) -> np.ndarray:
    """From (edges, ...) to (bundles, ..., WIDE)."""
    whole, rest = divmod(len(values), WIDE)
    bundled = zeros(math.ceil(len(values) / WIDE), *values.shape[1:], WIDE)
    by_edge = np.moveaxis(bundled, -1, 1)
    by_edge[:whole] = values[: whole * WIDE].reshape(by_edge[:whole].shape)
    by_edge[whole:, :rest], by_edge[whole:, rest:] = values[whole * WIDE :], filler
    return bundled


@simd.kernel
def _collect(ends: np.ndarray, received: np.ndarray, end: int, totals: np.ndarray) -> None:
    for bundle in range(len(ends)):
        for label in range(totals.shape[1]):
            for lane in range(WIDE):
                totals[ends[bundle, end, lane], label] += received[bundle, end, label, lane]


@simd.kernel
def _renew(
    bundles: Bundles,
    beliefs: np.ndarray,
    received: np.ndarray,
    rate: float,
    is_soft: bool,
    start: int,
    stop: int,
    room: np.ndarray,
) -> float:
    """Move a run of bundles' messages by `rate` of the way to their new values. Returns the longest whole way."""
    n_labels, change = beliefs.shape[1], simd.wide_of(0.0)  # kept negative
    cavities, proposed, costs = room[:2], room[2], room[3]
    for bundle in range(start, stop):
        _leave_out(bundles, bundle, beliefs, received, cavities)
        for end in range(2):
            shift = _propose(bundles, bundle, end, cavities[1 - end], costs, proposed, is_soft)
            for label in range(n_labels):
                place = (bundle * 2 + end) * n_labels + label
                old = simd.wide_at(received, place)
                move = simd.wide_at(proposed, label) - shift - old
                simd.store(received, place, old + move * rate)
                change = simd.lesser(change, simd.lesser(move, move * -1.0) / simd.wide_at(bundles.shares, bundle))
    return -simd.least(change)


@simd.inlined
def _leave_out(bundles: Bundles, bundle: int, beliefs: np.ndarray, received: np.ndarray, cavities: np.ndarray) -> None:
    """Put in `cavities` what each end believes, times the edge's share, less what the other end told it."""
    rows, share = 2 * beliefs.shape[1], simd.wide_at(bundles.shares, bundle)
    for end in range(2):
        for label in range(beliefs.shape[1]):
            for lane in range(WIDE):
                cavities[end, label, lane] = beliefs[bundles.ends[np.uintp(bundle), end, lane], label]
    for row in range(rows):
        simd.store(cavities, row, simd.wide_at(cavities, row) * share - simd.wide_at(received, bundle * rows + row))


@simd.inlined
def _propose(
    bundles: Bundles, bundle: int, end: int, cavity: np.ndarray, costs: np.ndarray, proposed: np.ndarray, is_soft: bool
) -> Vector:
    """Put in `proposed` the messages to one end, from the other's `cavity`. Returns the least entry of each."""
    n_labels = len(cavity)
    reach = n_labels if is_soft else bundles.reach
    ceiling = shift = simd.wide_of(np.inf)
    for near in range(n_labels):
        ceiling = simd.lesser(ceiling, simd.wide_at(cavity, near) + simd.wide_at(bundles.ceilings, bundle))
    for far in range(n_labels):
        best = ceiling
        for near in range(max(far - reach, 0), min(far + reach + 1, n_labels)):
            earlier, later = (far, near) if end == EARLIER else (near, far)
            cost = simd.wide_at(cavity, near) + _pair_costs(bundles, bundle, earlier, later)
            simd.store(costs, near, cost)
            best = simd.lesser(best, cost)
        if is_soft:
            best = _soft_least(costs, best, simd.wide_at(bundles.shares, bundle))
        simd.store(proposed, far, best)
        shift = simd.lesser(shift, best)
    return shift


@simd.inlined
def _soft_least(costs: np.ndarray, least: Vector, temperature: Vector) -> Vector:
    """Minus the logarithm of the sum of exp(-cost), in units of the temperature."""
    total, coldness = simd.wide_of(0.0), simd.wide_of(1.0) / temperature
    for label in range(len(costs)):
        total = total + simd_math.probability((simd.wide_at(costs, label) - least) * coldness)
    return least - simd_math.log(total) * temperature


@simd.inlined
def _pair_costs(bundles: Bundles, bundle: int, earlier: int, later: int) -> Vector:
    terms, n_labels, _ = bundles.shared.shape
    if not terms:
        return simd.wide_at(bundles.own, (bundle * n_labels + earlier) * n_labels + later)
    total = simd.wide_of(0.0)
    for k in range(terms):
        entry = bundles.shared[k, np.uintp(earlier), np.uintp(later)]
        total = total + simd.wide_at(bundles.weights, bundle * terms + k) * entry
    return total
