"""Counts as a step function of time, so that uneven rows, gaps and missing cells need no care elsewhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vidstate.video.activities.counts import Counts
from vidstate.video.media.schedule import Span

HELD_STEPS = 3  # a row stands in for a few dropped rows after it; beyond that, nothing is known
LEAST_HOLD = 1.0  # seconds: variable-rate video slows to about a frame a second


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
        return cls(np.insert(edges, holes + 1, edges[holes] + step), np.insert(values, holes + 1, np.nan, axis=0))

    @property
    def span(self) -> Span:
        return float(self.edges[0]), float(self.edges[-1])

    def stretches(self, longest_hole: float) -> list[Span]:
        """The time with data, between longer holes than this."""
        known = ~np.isnan(self.values).all(axis=1)
        spans = bridged(spans_of(known, self.edges), longest_hole, self.span)
        return [(start, end) for start, end in spans.tolist()]

    def rows(self, start: float, end: float) -> slice:
        """Those that hold for some of this time."""
        return slice(max(int(self.edges.searchsorted(start, "right")) - 1, 0), int(self.edges.searchsorted(end)))

    def means(self, edges: np.ndarray) -> np.ndarray:
        """Each column's mean over time between neighbouring `edges`; NaN where none of that time is known."""
        pieces = np.union1d(self.edges[self.rows(edges[0], edges[-1])][1:], edges)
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


def window_edges(start: float, end: float, window: float) -> np.ndarray:
    """The last window takes what is left over."""
    return np.append(start + window * np.arange(max(round((end - start) / window), 1)), end)


def run_starts(labels: np.ndarray) -> np.ndarray:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))


def spans_of(chosen: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(runs, 2): the start and end of each run of chosen rows."""
    return edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))].reshape(-1, 2)


def bridged(spans: np.ndarray, longest: float, within: Span | None = None) -> np.ndarray:
    """Spans joined across gaps no longer than this, and stretched likewise to the ends of `within`."""
    if within and len(spans):
        spans = np.vstack([[within[0]] * 2, spans, [within[1]] * 2])
    is_kept = spans[1:, 0] - spans[:-1, 1] > longest
    starts, ends = np.append(spans[:1, 0], spans[1:, 0][is_kept]), np.append(spans[:-1, 1][is_kept], spans[-1:, 1])
    return np.column_stack([starts, ends])[ends > starts]
