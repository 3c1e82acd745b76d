"""Starting rates for the phase chain: cut each stretch where its rates change, then group the parts that look alike.

A part is a pair of rows: each column's sum over its windows, and in how many of them the column was observed.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

CHUNK = 240  # windows cut at a time, which keeps the work linear; grouping joins the parts at each seam again
BATCH = 400  # parts grouped at a time, for the same reason
DRIFT_WINDOWS = 50  # beyond this many windows, more of them do not make a slight difference of rates a real one


def starting_rates(
    stretches: Sequence[np.ndarray], *, cut_cost: float, merge_cost: float, least: int, most_groups: int
) -> np.ndarray:
    """(groups, columns), the most common group first."""
    chunks = [chunk for stretch in stretches for chunk in np.array_split(stretch, -(-len(stretch) // CHUNK))]
    parts = np.concatenate([best_parts(chunk, cut_cost, least) for chunk in chunks])
    while len(parts) > BATCH:
        batches = np.array_split(parts, -(-len(parts) // BATCH))
        parts = np.concatenate([_grouped(batch, merge_cost, len(batch) // 2) for batch in batches])
    groups = _grouped(parts, merge_cost, most_groups)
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


def _grouped(parts: np.ndarray, merge_cost: float, most: int) -> np.ndarray:
    """Merge the closest two parts until no two are closer than `merge_cost`, and at most `most` are left."""
    parts, alive = parts.copy(), np.ones(len(parts), bool)
    distances = np.array([_distances(parts, index, alive) for index in range(len(parts))])
    while distances.min() < merge_cost or alive.sum() > most:
        kept, merged = np.unravel_index(distances.argmin(), distances.shape)
        parts[kept] += parts[merged]
        alive[merged] = False
        distances[merged] = distances[:, merged] = np.inf
        distances[kept] = distances[:, kept] = _distances(parts, int(kept), alive)
    return parts[alive]


def _distances(parts: np.ndarray, index: int, alive: np.ndarray) -> np.ndarray:
    """The cost of merging one part with each of the others, discounted for drift between long ones."""
    one, others = parts[index], parts[alive]
    added = _cost(others + one) - _cost(others) - _cost(one)
    weight = 1 / (1 / _lengths(others) + 1 / _lengths(one))
    distances = np.full(len(parts), np.inf)
    distances[alive] = added / (1 + weight / DRIFT_WINDOWS)
    distances[index] = np.inf
    return distances
