"""Measuring each column's units, so that no default depends on them."""

import numpy as np

from vidstate.inference.data import Data
from vidstate.models.rows import Ranges

SAMPLE = 512  # rows from which the centre and the resolution are taken
RUN = 10  # distinct values that make the tightest believable cluster
COMPACT = 1e5  # in resolutions from the centre: squares of more keep fewer than six digits of a variance


def measure(data: Data) -> tuple[Ranges, bool]:
    """The columns' ranges, and whether sums of squares about their centres are precise enough."""
    ranges, compact = [], True
    for index, column in enumerate(np.ascontiguousarray(data.x.T)):
        column = column[~np.isnan(column)]
        if not len(column):
            raise ValueError(f"{data.column(index)} is all missing")
        sample = np.sort(column[np.random.default_rng(0).choice(len(column), min(len(column), SAMPLE), replace=False)])
        centre, low, high = sample[len(sample) // 2], column.min(), column.max()
        if low == high:
            spread = resolution = 1e-3 * (abs(centre) or 1)
        else:
            spread = (column - centre).std()
            resolution = min(_resolution(sample, low, high), spread / 10)
        ranges.append((centre, spread, resolution))
        compact &= bool(max(high - centre, centre - low) <= COMPACT * resolution)
    return Ranges(*np.array(ranges).T), compact


def _resolution(sample: np.ndarray, low: float, high: float) -> float:
    """A floor on standard deviations from the closest run of values, which outliers and distant clusters leave alone.

    Where values repeat they were rounded, and the floor is that rounding's error.
    """
    distinct = np.unique(np.concatenate([[low], sample, [high]]))
    run = min(RUN, max(1, (len(distinct) - 1) // 4))
    span = (distinct[run:] - distinct[:-run]).min()
    rounded = len(distinct) < len(sample)
    return span / (run if rounded else 2) / np.sqrt(12)
