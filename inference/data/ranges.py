"""Measuring each column's units, so that no default depends on them."""

import numpy as np

from vidstate.inference.data.sequences import Data
from vidstate.models.emissions.rows import Ranges

SAMPLE = 512  # rows from which the centre and the resolution are taken
RUN = 10  # distinct values that make the tightest believable cluster
UNIFORM_WIDTH = 12**0.5  # in standard deviations
COMPACT = 3e4  # in resolutions from the centre: beyond it, sums of squares lose the variance of a narrow state


def measure(data: Data) -> tuple[Ranges, bool]:
    """The columns' ranges, and whether sums of squares about their centres are precise enough."""
    ranges, compact = [], True
    for index, column in enumerate(data.x.T):
        column = np.sort(column[~np.isnan(column)])  # so that the order of the rows does not matter
        if not len(column):
            raise ValueError(f"{data.column(index)} is all missing")
        sample = column
        if len(column) > SAMPLE:
            sample = np.sort(column[np.random.default_rng(0).choice(len(column), SAMPLE, replace=False)])
        centre, low, high = sample[len(sample) // 2], column[0], column[-1]
        if low == high:
            spread = resolution = grain = 1e-3 * (abs(centre) or 1)
        else:
            spread = (column - centre).std()
            resolution, grain = np.minimum(_closeness(sample, low, high), spread / 10)
        ranges.append((centre, spread, resolution, grain, low, high))
        compact &= bool(max(high - centre, centre - low) <= COMPACT * resolution)
    return Ranges(*np.array(ranges).T), compact


def _closeness(sample: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The resolution and the grain. Both come from the closest values, so outliers and far clusters don't count."""
    distinct = np.unique(np.concatenate([[low], sample, [high]]))
    run = min(RUN, max(1, (len(distinct) - 1) // 4))
    span = (distinct[run:] - distinct[:-run]).min()
    if len(distinct) < len(sample):  # values repeat, so they were rounded
        return span / run / UNIFORM_WIDTH, np.diff(distinct).min() / UNIFORM_WIDTH
    return span / 2 / UNIFORM_WIDTH, 0.0
