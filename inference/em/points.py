"""Rows as points to cluster, which no column's units, coding or place in the table can change."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vidstate.inference.data.kinds import Kind

MOST_AXES = 8  # for a column of categories


class Units(NamedTuple):
    centre: np.ndarray
    scale: np.ndarray
    shape: np.ndarray  # a number that tells columns apart, whatever their units

    @staticmethod
    def of(columns: Iterable[np.ndarray]) -> "Units":
        """From each column's middle 90%, so that an outlier does not squash the rest."""
        found = []
        for column in columns:
            seen = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.arange(2.0)
            low, centre, high = seen[(np.array([0.05, 0.5, 0.95]) * len(seen)).astype(int)]
            scale = (high - low) / 3 or seen.std() or 1
            found.append((centre, scale, np.mean(seen - centre) / scale))
        return Units(*np.reshape(found, (-1, 3)).T)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.scale


class Points:
    """Called with row numbers. An angle lies on a circle, and each category as far from one other as from the next."""

    def __init__(self, x: np.ndarray, kinds: Sequence[Kind]) -> None:
        numbers = np.array([column for column, kind in enumerate(kinds) if kind not in ("category", "angle")], int)
        units = Units.of(x[:, column] for column in numbers)
        by_shape = np.argsort(units.shape.round(6), kind="stable")
        self._x, self._numbers, self._units = x, numbers[by_shape], Units(*(own[by_shape] for own in units))
        placed = {
            column: (_on_circle if kind == "angle" else _at_corners)(x[:, column])
            for column, kind in enumerate(kinds)
            if kind in ("category", "angle")
        }
        self._others = {column: placed[column][1] for column in sorted(placed, key=lambda column: placed[column][0])}
        self.columns = [*self._numbers, *self._others]  # in the order that their values settle
        self.width = self(np.zeros(1, int)).shape[1]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        x = self._x[rows]
        numbers = self._units.standardised(x.take(self._numbers, axis=1))
        return np.hstack([numbers, *(place(x[:, column]) for column, place in self._others.items())])


Placement = tuple[float, Callable[[np.ndarray], np.ndarray]]  # a column's rank among the others, and its points


def _on_circle(angles: np.ndarray) -> Placement:
    return round(np.nanmean(np.cos(angles)), 6), lambda cells: np.column_stack([np.cos(cells), np.sin(cells)])


def _at_corners(codes: np.ndarray) -> Placement:
    """Levels are placed by how common they are. Many share a few axes, in random directions."""
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    corners = np.eye(len(levels))
    if len(levels) > MOST_AXES:
        corners = np.random.default_rng(0).normal(size=(len(levels), MOST_AXES)) / MOST_AXES**0.5
    ranks, shares = np.argsort(np.argsort(-counts, kind="stable")), np.sort(counts) / counts.sum()
    corners = (corners - shares[::-1] @ corners)[ranks]
    table = np.vstack([corners, np.full(corners.shape[1], np.nan)])
    return round(2 + shares @ shares, 9), lambda cells: table[np.searchsorted(levels, cells)]
