"""One or more videos, read as one recording. Their clocks may leave gaps between them, or make them overlap."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidstate.video.media.decoding import ROUNDING, TIME_DECIMALS, Pictures
from vidstate.video.media.frames import Outcome, Video
from vidstate.video.media.schedule import Span

CLOCK_SLACK = 2.5  # seconds of gap or overlap that are none: names give whole seconds, and recorders drift


@dataclass
class Log:
    """What a pass over footage found out."""

    starts: list[float] = field(default_factory=list)  # of each video reached, in the recording's seconds
    end: float = 0.0
    damage: dict[Path, str] = field(default_factory=dict)
    key_times: list[float] = field(default_factory=list)


class Turn(NamedTuple):
    """One video's part in a pass over its recording."""

    video: Video
    offset: float  # where it starts
    spans: list[Span]  # what to read of it, in its own seconds
    outcome: Outcome  # for the reader to fill in

    def in_recording(self, time: float) -> float:
        return round(time + self.offset, TIME_DECIMALS)


class Coverage:
    """Where the videos lie in their recording, as far as their headers tell."""

    def __init__(self, videos: Sequence[Video]) -> None:
        self.starts: list[float] = []
        edges, end, lead = [], 0.0, 0.0
        for video in videos:
            start, lead = placed(video.begins, end, lead)
            self.starts.append(start)
            edges.append((max(start, end), end := max(end, start + (video.duration or _guess_duration(video)))))
        self._edges = np.ravel(edges)
        self._totals = np.append(0, np.repeat(np.cumsum(np.diff(edges)), 2)[:-1])

    def seconds(self, start: float, end: float) -> float:
        """How much footage lies between two times."""
        before, after = np.interp((start, end), self._edges, self._totals)
        return float(after - before)

    def reached(self, start: float, seconds: float) -> float:
        """The time by which this much footage has passed since `start`."""
        return float(np.interp(np.interp(start, self._edges, self._totals) + seconds, self._totals, self._edges))

    def gap_around(self, span: Span) -> Span | None:
        gaps = self._edges[1:-1].reshape(-1, 2).tolist()
        return next(((start, end) for start, end in gaps if start <= span[0] < span[1] <= end), None)


def placed(begins: float | None, end: float, lead: float) -> tuple[float, float]:
    """Where a part starts that `begins` then by its clock, after others that reach `end`; and the new `lead`.

    Parts that plainly continue each other let the recording's seconds drift ahead of the clock by `lead`, or behind it.
    Each part is compared with the one before, so that drift never adds up to an overlap. A gap makes up for any lag.
    """
    if begins is None:
        return end, lead
    start = begins + lead
    if abs(start - end) <= CLOCK_SLACK:
        start = end
    elif start > end:
        start = max(start, begins)
    return round(start, TIME_DECIMALS), start - begins


def joined_pictures(videos: Sequence[Video], spans: Sequence[Span], rate: float | None, log: Log) -> Pictures:
    """The pictures within `spans`."""
    with closing(turns(videos, spans, log)) as each:
        for turn in each:
            with closing(turn.video.pictures(turn.spans, rate, turn.outcome)) as pictures:
                yield from ((turn.in_recording(time), picture) for time, picture in pictures)


def turns(videos: Sequence[Video], spans: Sequence[Span], log: Log) -> Generator[Turn]:
    """A video starts by its clock, or else where the one before it really ended, so each must be read in its turn.

    A stretch that two videos hold is read from the earlier.
    """
    last, lead = max((end for _, end in spans), default=-math.inf), 0.0
    for video in videos:
        offset, lead = placed(video.begins, log.end, lead)
        unread = max(offset, log.end) - ROUNDING
        if unread + 2 * ROUNDING >= last:
            return
        log.starts.append(offset)
        own = [(max(start, unread) - offset, end - offset) for start, end in spans if end > unread]
        turn = Turn(video, offset, own, Outcome())
        try:
            yield turn
        finally:
            log.end = max(log.end, turn.in_recording(turn.outcome.end))
            log.key_times += map(turn.in_recording, turn.outcome.key_times)
            if turn.outcome.damage:
                log.damage[video.path] = turn.outcome.damage


def _guess_duration(video: Video) -> float:
    """For a bare stream, from a usual tenth of a bit for each pixel."""
    return video.path.stat().st_size * 80 / (video.size[0] * video.size[1] * video.rate)
