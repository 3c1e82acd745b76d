"""Initial labels. Restarts take turns among clusterings of the rows that suit different models."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidstate.inference.data.sequences import Data
from vidstate.inference.em.k_means import View, k_means

WHITENING_SAMPLE = 2**16  # rows
MAX_WHITENED_COLUMNS = 512


class InitialLabeller:
    def __init__(self, data: Data) -> None:
        self.data = data

    def labels(self, order: int, restart: int, rng: np.random.Generator, *, chained: bool, one_way: bool) -> np.ndarray:
        """One labelling. `chained` says that neighbouring rows are related, and `one_way` that states do not recur."""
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
    def _standard(self) -> View:
        x, units = self.data.x, _Units.of(self.data.x.T)
        return View(lambda rows: units.standardised(x[rows]), len(x))

    @cached_property
    def _whitened(self) -> View:
        """Decorrelated, which separates clusters that lie side by side along a long axis."""
        points, count = self._standard
        if self.data.x.shape[1] > MAX_WHITENED_COLUMNS:
            return self._standard
        sample = np.nan_to_num(points(np.arange(0, count, -(-count // WHITENING_SAMPLE))))
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T, bias=True)))
        kept = variances >= 1e-9 * variances[-1]
        whitening = axes[:, kept] / np.sqrt(variances[kept] + 1e-300)
        return View(lambda rows: np.nan_to_num(points(rows)) @ whitening, count)

    @cached_property
    def _in_context(self) -> View:
        """Each row, its change from the one before, and its inputs."""
        x, inputs = self.data.x, self.data.inputs
        units = _Units.of(itertools.chain(x.T, (np.diff(column, prepend=column[0]) for column in x.T), inputs.T))
        return View(
            lambda rows: units.standardised(np.hstack([x[rows], x[rows] - x[np.maximum(rows - 1, 0)], inputs[rows]])),
            len(x),
        )

    def _by_neighbourhood(self, order: int, rng: np.random.Generator, width: int) -> np.ndarray:
        """Cluster what kinds of row occur near each row, which tells apart states with the same mean."""
        count = 2 * order + 2
        kinds = k_means(self._in_context, count, rng, steps=3)
        around = np.lib.stride_tricks.sliding_window_view(np.pad(kinds, width // 2, "symmetric"), width)

        def shares(rows: np.ndarray) -> np.ndarray:
            cells = around[rows] + count * np.arange(len(rows))[:, None]
            return np.sqrt(np.bincount(cells.ravel(), minlength=count * len(rows)).reshape(-1, count) / width)

        return k_means(View(shares, len(kinds)), order, rng)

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
        return _in_equal_parts(self._standard.each(lambda points: np.nansum(points**2, axis=1)), order)

    def _by_quantile(self, order: int, rng: np.random.Generator) -> np.ndarray:
        direction = rng.normal(size=self.data.x.shape[1])
        return _in_equal_parts(self._standard.each(lambda points: np.nan_to_num(points) @ direction), order)


class _Units(NamedTuple):
    centre: np.ndarray
    scale: np.ndarray

    @staticmethod
    def of(columns: Iterable[np.ndarray]) -> "_Units":
        """From each column's middle 90%, so that an outlier does not squash the rest."""
        found = []
        for column in columns:
            seen = np.sort(column[~np.isnan(column)])
            low, centre, high = seen[(np.array([0.05, 0.5, 0.95]) * len(seen)).astype(int)] if len(seen) else (0, 0, 1)
            found.append((centre, (high - low) / 3 or seen.std() or 1))
        return _Units(*np.reshape(found, (-1, 2)).T)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.scale


def _in_equal_parts(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)
