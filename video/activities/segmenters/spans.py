"""A timeline that arrives a row at a time."""

import statistics
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vidstate.video.activities.segmenters.timeline import Timeline, is_hole

RECENT_STEPS = 15  # those from which a stream's usual step is judged
MOST_WINDOWS = 100  # from one span: a longer hole is jumped, not walked through


class Interval(NamedTuple):
    start: float
    end: float
    values: np.ndarray
    known: bool


def span_of(start: float, end: float, values: np.ndarray) -> Interval:
    return Interval(start, end, values, not np.isnan(values).all())


def timeline_from(spans: Sequence[Interval]) -> Timeline:
    return Timeline(
        np.array([*(span.start for span in spans), spans[-1].end]), np.array([span.values for span in spans])
    )


class Intervals:
    """Rows as spans of time. A row's span is known when the next row comes; holes are filled as in `Timeline`."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray] | None = None
        self._steps: deque[float] = deque(maxlen=RECENT_STEPS)

    def update(self, time: float, values: np.ndarray) -> list[Interval]:
        last, self._last = self._last, (time, values)
        if last is None:
            return []
        start, held = last
        self._steps.append(time - start)
        step = statistics.median_low(self._steps)
        if time - start <= step or not is_hole(time - start, step):
            return [span_of(start, time, held)]
        hole = np.full(len(held), np.nan)
        return [span_of(start, start + step, held), span_of(start + step, time, hole)]

    def finish(self) -> list[Interval]:
        """The last row lasts a usual step."""
        return (
            self.update(self._last[0] + statistics.median_low(self._steps or [1.0]), self._last[1])
            if self._last
            else []
        )


class Windows:
    """Means over windows of one length, counted from the first span."""

    def __init__(self, length: float) -> None:
        self._length = length
        self._start: float | None = None
        self._spans: list[Interval] = []

    def update(self, span: Interval) -> Iterator[Interval]:
        start = span.start if self._start is None else self._start
        self._spans.append(span)
        for _ in range(min(int((span.end - start) / self._length), MOST_WINDOWS)):
            yield self._mean(start, start + self._length)
            start += self._length
            self._spans = [span]
        self._start = start + (span.end - start) // self._length * self._length

    def unfinished(self) -> Interval:
        """The window that has begun."""
        return self._mean(self._start or 0.0, self._spans[-1].end)

    def _mean(self, start: float, end: float) -> Interval:
        values = np.array([span.values for span in self._spans])
        lengths = np.array([max(min(span.end, end) - max(span.start, start), 0) for span in self._spans])
        with np.errstate(invalid="ignore"):
            return span_of(start, end, lengths @ np.nan_to_num(values) / (lengths @ ~np.isnan(values)))
