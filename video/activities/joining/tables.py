"""Count tables as one, with rows at their true times and repeated rows once."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from vidstate.tables.time_column import TIME_DECIMALS
from vidstate.video.activities.clock import Clock
from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.joining.parts import Part, clash, seconds_between
from vidstate.video.media.footage import CLOCK_SLACK, placed

SAME_TIME = 1e-5  # seconds
SAME_COUNT = 1e-5  # relative: one export may keep fewer digits than another


class Rows(NamedTuple):
    times: np.ndarray
    values: np.ndarray

    def shifted(self, seconds: float) -> "Rows":
        return Rows((self.times + seconds).round(TIME_DECIMALS), self.values)

    def within(self, start: float, end: float) -> "Rows":
        rows = slice(*np.searchsorted(self.times, (start - SAME_TIME, end - SAME_TIME)))
        return Rows(self.times[rows], self.values[rows])


def joined_tables(parts: Sequence[Part[Counts]]) -> tuple[Counts, Clock | None]:
    """Tables without clocks are laid end to end."""
    first = furthest = parts[0]
    settled, recent = list[Rows](), Rows(first.content.times, first.content.values)
    end, lead, marks = first.content.duration, 0.0, dict[float, datetime | None]({0.0: first.began})
    for part in parts[1:]:
        rows = _in_columns_of(first, part)
        is_numbered = part.content.start is None and part.is_numbered_after(furthest)
        begins = None if is_numbered else seconds_between(first, part)
        is_exact = bool(part.content.start and furthest.content.start)
        offset = _offset(recent, rows, end, begins, lead, is_exact)
        if offset is None:
            raise clash(furthest, part, "their rows differ")
        if begins is not None:
            lead, marks[offset] = offset - begins, part.began
        settled.append(recent.within(-math.inf, offset - CLOCK_SLACK))
        recent = _merged(recent.within(offset - CLOCK_SLACK, math.inf), rows.shifted(offset))
        if offset + part.content.duration > end:
            furthest, end = part, round(offset + part.content.duration, TIME_DECIMALS)
    times, values = map(np.concatenate, zip(*settled, recent, strict=True))
    known = sorted((offset, time) for offset, time in marks.items() if time)
    clock = Clock(*zip(*known, strict=True)) if known else None
    return Counts(times, values, first.content.columns, end, first.began or first.content.start), clock


def _in_columns_of(first: Part[Counts], part: Part[Counts]) -> Rows:
    try:
        return Rows(part.content.times, reordered(part.content, first.content.columns, first.label).values)
    except ValueError as error:
        raise ValueError(f"{part.label}: {error}") from None


def _offset(earlier: Rows, later: Rows, end: float, begins: float | None, lead: float, is_exact: bool) -> float | None:
    """Where the later rows start, or None if they contradict the earlier. A name's time is not exact, as a row's is."""
    if is_exact and begins is not None:
        if begins + lead > earlier.times[-1] + SAME_TIME:
            return begins if begins > earlier.times[-1] + SAME_TIME else begins + lead
        if _agree(earlier, later.shifted(begins + lead)):
            return begins + lead
    start, _ = placed(begins, end, lead)
    if start > earlier.times[-1] + SAME_TIME:
        return start
    if start >= end:  # the last row has no length
        return start + 2 * SAME_TIME
    near = [] if is_exact else earlier.within(start - CLOCK_SLACK, start + CLOCK_SLACK).times.tolist()
    tries = sorted([start, *near], key=lambda time: abs(time - start))
    return next((time for time in tries if _agree(earlier, later.shifted(time))), None)


def _agree(earlier: Rows, later: Rows) -> bool:
    """Whether the time that both cover has the same rows, but for some that are missing.

    The earlier table's last row may have been saved while it was still being counted.
    """
    shared = later.times[0], min(earlier.times[-1], later.times[-1]) + 2 * SAME_TIME
    ours, theirs = earlier.within(*shared), later.within(*shared)
    our_rows, their_rows = _pairs(ours.times, theirs.times)
    old, new = ours.values[our_rows], theirs.values[their_rows]
    is_unfinished = (ours.times[our_rows] == earlier.times[-1]) & (len(earlier.times) > 1)
    differs = (np.abs(old - new) > SAME_COUNT * old) & ~(is_unfinished[:, None] & (new > old))
    return 2 * len(our_rows) >= min(len(ours.times), len(theirs.times)) and not differs.any()


def _merged(earlier: Rows, later: Rows) -> Rows:
    """A row that both have takes each cell from the later, unless it is missing there."""
    ours, theirs = _pairs(earlier.times, later.times)
    times, values = np.concatenate([earlier.times, later.times]), np.concatenate([earlier.values, later.values])
    values[ours] = np.where(np.isnan(later.values[theirs]), values[ours], later.values[theirs])
    rows = np.delete(np.arange(len(times)), len(earlier.times) + theirs)
    rows = rows[np.argsort(times[rows], kind="stable")]
    return Rows(times[rows], values[rows])


def _pairs(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each that have the same times."""
    rows = np.searchsorted(theirs, ours - SAME_TIME)
    is_paired = np.append(theirs, math.inf)[rows] <= ours + SAME_TIME
    return np.flatnonzero(is_paired), rows[is_paired]
