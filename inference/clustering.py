"""First guesses at which rows share a state. Restarts take turns among views of the data that suit different models."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from vidstate.inference.data import Data

SAMPLE = 2048  # rows on which k-means is trained
LLOYD_STEPS = 10
MAX_WHITENED_COLUMNS = 512


class Guesser:
    def __init__(self, data: Data) -> None:
        self.data = data

    def labels(self, order: int, restart: int, rng: np.random.Generator, *, chained: bool, one_way: bool) -> np.ndarray:
        """One guess. `chained` says that neighbouring rows are related, and `one_way` that states do not recur."""
        recipes: list[Callable[[], np.ndarray]] = [
            lambda: k_means(self._standard, order, rng, attempts=3),
            lambda: k_means(self._whitened, order, rng),
            lambda: self._by_neighbourhood(order, rng, 9) if chained else k_means(self._standard, order, rng, steps=0),
            lambda: self._in_runs(order, rng) if chained else self._by_distance(order),
            lambda: k_means(self._standard, order, rng),
            lambda: self._by_neighbourhood(order, rng, 25) if chained else rng.integers(order, size=len(self.data.x)),
            lambda: k_means(self._whitened, order, rng, steps=0),
            lambda: self._by_quantile(order, rng),
        ]
        if one_way and restart % 2 == 0:
            return self._in_turn(order, rng if restart else None)
        return recipes[restart // (2 if one_way else 1) % len(recipes)]()

    @cached_property
    def _standard(self) -> np.ndarray:
        return _standardised(self.data.x)

    @cached_property
    def _whitened(self) -> np.ndarray:
        """Decorrelated, which separates clusters that lie side by side along a long axis."""
        if self._standard.shape[1] > MAX_WHITENED_COLUMNS:
            return self._standard
        filled = np.nan_to_num(self._standard)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(filled.T, bias=True)))
        kept = variances >= 1e-9 * variances[-1]
        return filled @ (axes[:, kept] / np.sqrt(variances[kept] + 1e-300))

    def _by_neighbourhood(self, order: int, rng: np.random.Generator, width: int) -> np.ndarray:
        """Cluster what kinds of row occur near each row, which tells apart states with the same mean."""
        changes = np.diff(self._standard, axis=0, prepend=self._standard[:1])
        view = np.hstack([self._standard, _standardised(changes), _standardised(self.data.inputs)])
        kinds = np.eye(2 * order + 2, dtype=np.float32)[k_means(view, 2 * order + 2, rng, steps=3)]
        return k_means(np.sqrt(abs(uniform_filter1d(kinds, width, axis=0))), order, rng)

    def _in_runs(self, order: int, rng: np.random.Generator) -> np.ndarray:
        """Random stretches, a few for each state."""
        runs = rng.permutation(np.arange(3 * order) % order)
        return runs[np.arange(len(self.data.x)) * len(runs) // len(self.data.x)]

    def _in_turn(self, order: int, rng: np.random.Generator | None) -> np.ndarray:
        """Each sequence passes through the states in order, in equal or random shares."""
        shares = np.full(order, 1 / order) if rng is None else rng.dirichlet(np.full(order, 2))
        progress = self.data.time / np.repeat(self.data.lengths, self.data.lengths)
        return np.searchsorted(np.cumsum(shares)[:-1], progress, side="right")

    def _by_distance(self, order: int) -> np.ndarray:
        """Shells around the centre, for states that differ in spread."""
        return _in_equal_parts(np.nansum(self._standard**2, axis=1), order)

    def _by_quantile(self, order: int, rng: np.random.Generator) -> np.ndarray:
        return _in_equal_parts(np.nan_to_num(self._standard) @ rng.normal(size=self._standard.shape[1]), order)


def k_means(
    points: np.ndarray, count: int, rng: np.random.Generator, steps: int = LLOYD_STEPS, attempts: int = 1
) -> np.ndarray:
    """Labels from the best of some greedy k-means++ starts. Missing cells are left out of distances."""
    size = max(SAMPLE, 4 * count)
    sample = points[rng.choice(len(points), size, replace=False)] if len(points) > size else points
    complete = ~np.isnan(sample).any(1)
    sample = sample[complete] if 2 * complete.sum() > len(sample) else np.nan_to_num(sample)
    centres = min(
        (_lloyd(sample, _spread_out(sample, count, rng), steps) for _ in range(attempts)),
        key=lambda centres: ((sample - centres[_nearest(sample, centres)]) ** 2).sum(),
    )
    return _nearest(points, centres)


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


def _standardised(x: np.ndarray) -> np.ndarray:
    """Columns scaled by their middle 90%, so that an outlier does not squash the rest."""
    standard = np.empty_like(x)
    for index, column in enumerate(x.T):
        seen = np.sort(column[~np.isnan(column)])
        low, centre, high = seen[(np.array([0.05, 0.5, 0.95]) * len(seen)).astype(int)] if len(seen) else (0, 0, 1)
        standard[:, index] = (column - centre) / ((high - low) / 3 or seen.std() or 1)
    return standard


def _in_equal_parts(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)
