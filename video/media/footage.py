"""One or more consecutive videos, read as one recording."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

from vidstate.video.media.decoding import Span
from vidstate.video.media.frames import Frame, Outcome, Size, Video


@dataclass
class Log:
    """What a pass over footage found out."""

    starts: list[float] = field(default_factory=list)  # of each video reached, in the recording's seconds
    end: float = 0.0
    damage: list[str] = field(default_factory=list)


def joined_frames(
    videos: Sequence[Video], size: Size, rate: float | None, spans: Sequence[Span], log: Log
) -> Generator[Frame]:
    """The frames within `spans`, with each video starting where the one before it really ended."""
    last = max((end for _, end in spans), default=-math.inf)
    for video in videos:
        offset = log.end
        if offset >= last:
            return
        log.starts.append(offset)
        own = [(start - offset, end - offset) for start, end in spans if end > offset]
        outcome = Outcome()
        for frame in video.frames(size, rate=rate, spans=own, outcome=outcome):
            yield Frame(round(frame.time + offset, 6), frame.image)
        log.end = round(offset + outcome.end, 6)
        if outcome.damage:
            log.damage.append(f"{video.path}: {outcome.damage}")
