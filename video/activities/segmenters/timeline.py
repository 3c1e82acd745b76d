"""Counts as a step function of time, so that uneven rows, gaps and missing cells need no care elsewhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vidstate.video.activities.counts import Counts

HELD_STEPS = 3  # a row stands in for a few dropped rows after it; beyond that, nothing is known
LEAST_HOLD = 1.0  # seconds: variable-rate video slows to about a frame a second
LONGEST_BRIDGE = 60.0  # seconds: a longer hole in the recording is idle time, since nothing was seen in it


@dataclass(frozen=True)
class Timeline:
    """Row `i` of `values` holds from `edges[i]` to `edges[i + 1]`. NaN is unknown."""

    edges: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, counts: Counts) -> Self:
        edges = np.append(counts.times, max(counts.duration, counts.times[-1])).astype(float)
        values, step = np.asarray(counts.values, float), row_step(counts)
        spans = np.diff(edges)
        holes = np.flatnonzero(is_hole(spans, step))
        if not len(holes):
            return cls(edges, values)
        fillers = filler(spans[holes] - step)[:, None]
        return cls(np.insert(edges, holes + 1, edges[holes] + step), np.insert(values, holes + 1, fillers, axis=0))

    @property
    def end(self) -> float:
        return float(self.edges[-1])

    def means(self, edges: np.ndarray) -> np.ndarray:
        """Each column's mean over time between neighbouring `edges`; NaN where none of that time is known."""
        first = max(int(np.searchsorted(self.edges, edges[0], "right")) - 1, 0)
        last = int(np.searchsorted(self.edges, edges[-1]))
        pieces = np.union1d(self.edges[first + 1 : last], edges)
        rows = self.values[np.searchsorted(self.edges, pieces[:-1], "right") - 1]
        seconds = np.diff(pieces)[:, None] * ~np.isnan(rows)
        starts = np.searchsorted(pieces, edges[:-1])
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(np.nan_to_num(rows) * seconds, starts) / np.add.reduceat(seconds, starts)


def row_step(counts: Counts) -> float:
    """The usual time from one row to the next."""
    return float(np.median(np.diff(counts.times))) if len(counts.times) > 1 else counts.duration


def is_hole(spans: np.ndarray | float, step: float) -> np.ndarray:
    return np.greater(spans, max(HELD_STEPS * step, LEAST_HOLD))


def filler(holes: np.ndarray | float) -> np.ndarray:
    """What stands for the counts in holes of these lengths."""
    return np.where(np.greater(holes, LONGEST_BRIDGE), 0.0, np.nan)


def window_edges(start: float, end: float, window: float) -> np.ndarray:
    """Equal windows that tile a stretch, each about `window` seconds long."""
    return np.linspace(start, end, max(round((end - start) / window), 1) + 1)


def run_starts(labels: np.ndarray) -> np.ndarray:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
