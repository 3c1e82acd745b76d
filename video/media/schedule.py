"""Which frames are wanted: those within some spans of time, and no more than so many a second."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

JITTER = 0.25  # the share of an interval by which a frame may come early and still count for it

T = TypeVar("T")
Span = tuple[float, float]
EVERYTHING: tuple[Span, ...] = ((0.0, math.inf),)
Floor = Callable[[], float]  # the time before which nothing more is wanted; a reader may raise it as it goes


def no_floor() -> float:
    return -math.inf


class Timetable:
    """Spans of time, sorted by their starts, and asked about at rising times."""

    def __init__(self, spans: Sequence[Span], floor: Floor = no_floor) -> None:
        self._spans, self._floor = iter(spans), floor
        self._start, self._end = -math.inf, -math.inf

    def wait(self, time: float) -> float:
        """Seconds until the next span: zero inside one, and infinity after the last."""
        earliest = max(time, self._floor())
        while earliest >= self._end:
            self._start, self._end = next(self._spans, (math.inf, math.inf))
        return max(self._start, earliest) - time


def interval_of(time: float, rate: float) -> int:
    return math.floor(time * rate + JITTER)


def thinned(timed: Iterable[tuple[float, T]], rate: float | None) -> Iterator[tuple[float, T]]:
    """The first in each interval of 1 / `rate` seconds or, with no rate, all of them."""
    last = -1
    for index, (time, item) in enumerate(timed):
        interval = index if rate is None else interval_of(time, rate)
        if interval > last:
            last = interval
            yield time, item
