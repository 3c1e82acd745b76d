"""One or more videos, read as one recording. Their clocks may leave gaps between them, or make them overlap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vidstate.video.media.decoding import TIME_DECIMALS, Pictures
from vidstate.video.media.frames import Outcome, Video
from vidstate.video.media.schedule import Span

CLOCK_SLACK = 2.5  # seconds of gap or overlap that are none: names give whole seconds, and recorders drift
ROUNDING = 10.0**-TIME_DECIMALS


@dataclass
class Log:
    """What a pass over footage found out."""

    starts: list[float] = field(default_factory=list)  # of each video reached, in the recording's seconds
    end: float = 0.0
    damage: list[str] = field(default_factory=list)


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
    """The pictures within `spans`. A video starts by its clock, or else where the one before it really ended.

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
        outcome = Outcome()
        for time, picture in video.pictures(own, rate, outcome):
            yield round(time + offset, TIME_DECIMALS), picture
        log.end = max(log.end, round(offset + outcome.end, TIME_DECIMALS))
        if outcome.damage:
            log.damage.append(f"{video.path}: {outcome.damage}")


def _guess_duration(video: Video) -> float:
    """For a bare stream, from a usual tenth of a bit for each pixel."""
    return video.path.stat().st_size * 80 / (video.size[0] * video.size[1] * video.rate)
