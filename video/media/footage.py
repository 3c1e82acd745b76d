"""One or more consecutive videos, read as one recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from vidstate.video.media.decoding import TIME_DECIMALS, Pictures
from vidstate.video.media.frames import Outcome, Video
from vidstate.video.media.schedule import Span


@dataclass
class Log:
    """What a pass over footage found out."""

    starts: list[float] = field(default_factory=list)  # of each video reached, in the recording's seconds
    end: float = 0.0
    damage: list[str] = field(default_factory=list)


def joined_pictures(videos: Sequence[Video], spans: Sequence[Span], rate: float | None, log: Log) -> Pictures:
    """The pictures within `spans`, with each video starting where the one before it really ended."""
    last = max((end for _, end in spans), default=-math.inf)
    for video in videos:
        offset = log.end
        if offset >= last:
            return
        log.starts.append(offset)
        own = [(start - offset, end - offset) for start, end in spans if end > offset]
        outcome = Outcome()
        for time, picture in video.pictures(own, rate, outcome):
            yield round(time + offset, TIME_DECIMALS), picture
        log.end = round(offset + outcome.end, TIME_DECIMALS)
        if outcome.damage:
            log.damage.append(f"{video.path}: {outcome.damage}")
