"""Initial labels. Restarts take turns among clusterings of the rows that suit different models."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from vidstate.inference.data.kinds import Kind
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.k_means import View, k_means
from vidstate.inference.em.points import Points, Units

WHITENING_SAMPLE = 2**16  # rows
MAX_WHITENED_COLUMNS = 512
MISSING_KEY = 2.718  # any number that standardised cells are unlikely to hold
FARTHEST = 3.0  # in spreads: an outlier that is brought this near joins a cluster, and gets none of its own


class InitialLabeller:
    """`chained` says that neighbouring rows are related. Otherwise their order makes no difference to any labelling."""

    def __init__(self, data: Data, kinds: Callable[[], Sequence[Kind]], chained: bool) -> None:
        self.data, self._kinds, self._chained = data, kinds, chained

    def labels(self, order: int, restart: int, rng: np.random.Generator, *, one_way: bool) -> np.ndarray:
        """One labelling. `one_way` says that states do not recur."""
        chained = self._chained
        recipes: list[Callable[[], np.ndarray]] = [
            lambda: k_means(self._standard, order, rng, attempts=3),
            lambda: k_means(self._whitened, order, rng),
            lambda: self._by_neighbourhood(order, rng, 9) if chained else k_means(self._standard, order, rng, steps=0),
            lambda: self._in_runs(order, rng) if chained else self._by_distance(order),
            lambda: k_means(self._view(lambda rows: self._points(rows).clip(-FARTHEST, FARTHEST)), order, rng),
            lambda: self._by_neighbourhood(order, rng, 25) if chained else self._at_random(order, rng),
            lambda: k_means(self._whitened, order, rng, steps=0),
            lambda: self._by_quantile(order, rng),
        ]
        if restart >= len(recipes) and not one_way:  # those that vary most from one try to the next
            recipes = [recipes[2], lambda: self._at_random(order, rng), recipes[5], recipes[3 if chained else 7]]
        if one_way and restart % 2 == 0:
            return self._in_turn(order, rng if restart else None)
        return recipes[restart // (2 if one_way else 1) % len(recipes)]()

    def direction(self, rng: np.random.Generator) -> np.ndarray:
        """A random one among the data's columns."""
        return rng.normal(size=self.data.x.shape[1])[np.argsort(self._points.columns)]

    @cached_property
    def rows(self) -> np.ndarray:
        """Those with anything observed: in order of time, or else in one that their values settle."""
        seen = np.flatnonzero(self.data.seen)
        if self._chained:
            return seen
        weights, inputs = np.random.default_rng(0).normal(size=self._points.width), self.data.inputs
        keys = View(self._points, len(self.data.x), seen).each(
            lambda points: np.nan_to_num(points, nan=MISSING_KEY) @ weights
        )
        return seen[np.lexsort([*inputs[seen].T, keys[seen]]) if inputs.size else np.argsort(keys[seen])]

    @cached_property
    def _points(self) -> Points:
        return Points(self.data.x, self._kinds())

    def _view(self, points: Callable[[np.ndarray], np.ndarray]) -> View:
        return View(points, len(self.data.x), self.rows)

    @cached_property
    def _standard(self) -> View:
        return self._view(self._points)

    @cached_property
    def _whitened(self) -> View:
        """Decorrelated, which separates clusters that lie side by side along a long axis."""
        if self._points.width > MAX_WHITENED_COLUMNS:
            return self._standard
        sample = np.nan_to_num(self._points(self.rows[:: -(-len(self.rows) // WHITENING_SAMPLE)]))
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T, bias=True)))
        kept = variances >= 1e-9 * variances[-1]
        whitening = axes[:, kept] / np.sqrt(variances[kept] + 1e-300)
        return self._view(lambda rows: np.nan_to_num(self._points(rows)) @ whitening)

    @cached_property
    def _in_context(self) -> View:
        """Each row with its change from the row before, and its inputs."""

        def context(rows: np.ndarray) -> np.ndarray:
            return np.hstack([self._points(rows) - self._points(np.maximum(rows - 1, 0)), self.data.inputs[rows]])

        units = Units.of(context(self.rows[:: -(-len(self.rows) // WHITENING_SAMPLE)]).T)
        return self._view(lambda rows: np.hstack([self._points(rows), units.standardised(context(rows))]))

    def _by_neighbourhood(self, order: int, rng: np.random.Generator, width: int) -> np.ndarray:
        """Cluster what kinds of row occur near each row, which tells apart states with the same mean."""
        count = 2 * order + 2
        kinds = k_means(self._in_context, count, rng, steps=3)[self.rows]
        around = np.lib.stride_tricks.sliding_window_view(np.pad(kinds, width // 2, "symmetric"), width)

        def shares(rows: np.ndarray) -> np.ndarray:
            cells = around[rows] + count * np.arange(len(rows))[:, None]
            return np.sqrt(np.bincount(cells.ravel(), minlength=count * len(rows)).reshape(-1, count) / width)

        return self._of_rows(k_means(View(shares, len(kinds), np.arange(len(kinds))), order, rng))

    def _at_random(self, order: int, rng: np.random.Generator) -> np.ndarray:
        return self._of_rows(rng.integers(order, size=len(self.rows)))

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
        return self._in_equal_parts(self._standard.each(lambda points: np.nansum(points**2, axis=1)), order)

    def _by_quantile(self, order: int, rng: np.random.Generator) -> np.ndarray:
        direction = rng.normal(size=self._points.width)
        return self._in_equal_parts(self._standard.each(lambda points: np.nan_to_num(points) @ direction), order)

    def _in_equal_parts(self, values: np.ndarray, count: int) -> np.ndarray:
        return self._of_rows(np.argsort(np.argsort(values[self.rows], kind="stable")) * count // len(self.rows))

    def _of_rows(self, labels: np.ndarray) -> np.ndarray:
        """From a label for each of `rows`, one for each row of the data."""
        full = np.zeros(len(self.data.x), int)
        full[self.rows] = labels
        return full
