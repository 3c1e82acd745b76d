"""Starting rates for the kinds: cut each visit where its rates change, then group the parts that look alike.

A part is a pair of rows: each column's sum over its windows, and in how many of them the column was observed.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from vidstate.video.activities.segmenters.default.gauge import Gauge

CHUNK = 240  # windows cut at a time, which keeps the work linear; grouping joins the parts at each seam again
BATCH = 400  # parts grouped at a time, for the same reason
EASINGS = (2, 4, 8)  # BIC charges a kind only for the columns in which it shows


def likely_kinds(visits: Sequence[np.ndarray], gauge: Gauge, rows: int) -> list[np.ndarray]:
    """A few sets of (kinds, columns) rates, ever larger: those whose last split gains about what BIC charges for it."""
    timing, least = gauge.timing, max(round(gauge.timing.lasting / gauge.memory), 1)
    chunks = [chunk for visit in visits for chunk in np.array_split(visit, -(-len(visit) // CHUNK))]
    parts = np.concatenate([best_parts(chunk, timing.handover / timing.steps, least) for chunk in chunks])
    while len(parts) > BATCH:
        batches = np.array_split(parts, -(-len(parts) // BATCH))
        parts = np.concatenate([_merges(batch, len(batch) // 2)[-1][1] for batch in batches])
    gains, groups = zip(*_merges(parts, 1)[::-1][: timing.most_kinds], strict=True)
    charge = parts.shape[2] / 2 * np.log(rows)
    orders = {int(np.sum(np.minimum.accumulate(gains) > charge / eased)) for eased in EASINGS}
    # Noise in many visits passes for further kinds, but with gains far below those of the true ones.
    falls = -np.diff(np.log(np.maximum(gains[1:], 1)), append=0)
    orders |= {1, max(min(orders) - 1, 1), *(2 + np.argsort(-falls[: min(orders)])[:1])}
    return [_rates(groups[order - 1]) for order in sorted(orders)]


def _rates(groups: np.ndarray) -> np.ndarray:
    sums, windows = groups[np.argsort(-_lengths(groups), kind="stable")].transpose(1, 0, 2)
    overall = sums.sum(axis=0) / np.maximum(windows.sum(axis=0), 1)
    return np.where(windows > 0, sums / np.maximum(windows, 1), overall)


def best_parts(windows: np.ndarray, cut_cost: float, least: int) -> np.ndarray:
    """The parts, of `least` windows or more, with the lowest Poisson cost plus `cut_cost` for each."""
    singles = np.stack([np.nan_to_num(windows), ~np.isnan(windows)], axis=1)
    totals = np.cumsum(np.concatenate([np.zeros_like(singles[:1]), singles]), axis=0)
    varied = totals[:, :, np.any(singles[:, 0] != singles[0, 0], axis=0)]  # a constant column favours no cut
    best, previous = np.append(0, np.full(len(windows), np.inf)), np.zeros(len(totals), int)
    for end in range(least, len(totals)):
        costs = best[: end - least + 1] + _cost(varied[end] - varied[: end - least + 1])
        previous[end] = costs.argmin()
        best[end] = costs[previous[end]] + cut_cost
    bounds = [len(windows)]
    while bounds[-1]:
        bounds.append(previous[bounds[-1]])
    return np.diff(totals[bounds[::-1]], axis=0)


def _cost(parts: np.ndarray) -> np.ndarray:
    """Minus the Poisson log-likelihood at a part's own rates, without the terms that no partition changes."""
    sums, windows = parts[..., 0, :], parts[..., 1, :]
    return -xlogy(sums, sums / np.maximum(windows, 1)).sum(axis=-1)


def _lengths(parts: np.ndarray) -> np.ndarray:
    return np.maximum(parts[..., 1, :].max(axis=-1), 1)


def _merges(parts: np.ndarray, fewest: int) -> list[tuple[float, np.ndarray]]:
    """The groups as the closest two are merged again and again, each time with the cost of the next merge."""
    parts, alive, steps = parts.copy(), np.ones(len(parts), bool), []
    distances = np.array([_distances(parts, index, alive) for index in range(len(parts))])
    while alive.sum() > fewest:
        steps.append((float(distances.min()), parts[alive]))
        kept, merged = np.unravel_index(distances.argmin(), distances.shape)
        parts[kept] += parts[merged]
        alive[merged] = False
        distances[merged] = distances[:, merged] = np.inf
        distances[kept] = distances[:, kept] = _distances(parts, int(kept), alive)
    return [*steps, (float(distances.min()), parts[alive])]


def _distances(parts: np.ndarray, index: int, alive: np.ndarray) -> np.ndarray:
    """The cost of merging one part with each of the others."""
    one, others = parts[index], parts[alive]
    distances = np.full(len(parts), np.inf)
    distances[alive] = _cost(others + one) - _cost(others) - _cost(one)
    distances[index] = np.inf
    return distances
