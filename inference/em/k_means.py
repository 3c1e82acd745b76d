"""k-means on the host, trained on a sample, where it needs no compilation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SAMPLE = 2048  # rows on which it is trained
LLOYD_STEPS = 10
PIECE = 2**14  # rows labelled at a time


class View(NamedTuple):
    """A point for each row, made on demand, since long data have no room for them all."""

    points: Callable[[np.ndarray], np.ndarray]  # from row numbers
    rows: int
    usable: np.ndarray  # the rows to train on

    def each(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        pieces = (np.arange(first, min(first + PIECE, self.rows)) for first in range(0, self.rows, PIECE))
        return np.concatenate([function(self.points(piece)) for piece in pieces])


def k_means(
    view: View, count: int, rng: np.random.Generator, steps: int = LLOYD_STEPS, attempts: int = 1
) -> np.ndarray:
    """Labels from the best of some greedy k-means++ starts. Missing cells are left out of distances."""
    size = max(SAMPLE, 4 * count)
    sample = view.points(rng.choice(view.usable, size, replace=False) if len(view.usable) > size else view.usable)
    complete = ~np.isnan(sample).any(1)
    sample = sample[complete] if 2 * complete.sum() > len(sample) else np.nan_to_num(sample)
    centres = min(
        (_lloyd(sample, _spread_out(sample, count, rng), steps) for _ in range(attempts)),
        key=lambda centres: ((sample - centres[_nearest(sample, centres)]) ** 2).sum(),
    )
    return view.each(lambda points: _nearest(points, centres))


def _spread_out(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = [sample[rng.integers(len(sample))]]
    squares = np.einsum("ij,ij->i", sample, sample)
    nearest = ((sample - centres[0]) ** 2).sum(1)
    for _ in range(count - 1):
        cumulative = np.cumsum(nearest + 1e-300)
        picks = np.searchsorted(cumulative, rng.random(3 + int(np.log(count))) * cumulative[-1])
        distances = np.clip(squares[picks, None] + squares - 2 * sample[picks] @ sample.T, 0, nearest)
        best = distances.sum(1).argmin()
        centres.append(sample[picks[best]])
        nearest = distances[best]
    return np.array(centres)


def _lloyd(sample: np.ndarray, centres: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        members = (_nearest(sample, centres) == np.arange(len(centres))[:, None]).astype(sample.dtype)
        sizes = members.sum(1, keepdims=True)
        moved = np.where(sizes > 0, members @ sample / np.maximum(sizes, 1), centres)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    missing = np.isnan(points)
    if missing.any():
        return (~missing @ centres.T**2 / 2 - np.where(missing, 0, points) @ centres.T).argmin(1)
    return ((centres**2).sum(1) / 2 - points @ centres.T).argmin(1)
