"""The part of a video from `--start` to `--end`. Its frames keep the numbers that they have in the whole."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import takewhile

from vidstate.video.media.containers import open_container
from vidstate.video.media.decoding import Decoder, Pictures
from vidstate.video.media.frames import Outcome, Video, open_video
from vidstate.video.media.schedule import EVERYTHING, Floor, Span, no_floor


@dataclass(frozen=True)
class Excerpt(Video):
    """`duration` is the part's, and times are the whole video's."""

    start: float = 0.0
    end: float = math.inf
    first: int = 0  # the number of its first frame

    def pictures(
        self, spans: Sequence[Span], rate: float | None, outcome: Outcome, floor: Floor = no_floor
    ) -> Pictures:
        if self.start or self.end < math.inf:
            clipped = ((max(start, self.start), min(end, self.end)) for start, end in spans)
            spans = [(start, end) for start, end in clipped if start < end]
        return super().pictures(spans, rate, outcome, floor)


def open_excerpt(
    path: str | os.PathLike[str], fps: float | None = None, start: float | None = None, end: float | None = None
) -> Excerpt:
    """The frames at `start` seconds or later, and before `end`."""
    start, end = start or 0.0, math.inf if end is None else end
    if not 0 <= start < end:
        raise ValueError(f"the start must be 0 or more, and the end later, not {start:g} s and {end:g} s")
    video = open_video(path, fps)
    stated = min(end, video.duration) if video.duration else None
    part = replace(Excerpt(**vars(video)), duration=stated and max(0, stated - start), start=start, end=end)
    if not start:
        return part
    with closing(part.pictures(EVERYTHING, None, Outcome())) as pictures:
        for time, picture in pictures:
            counted = _frames_before(video, picture.pts) if video.is_timed and picture.pts is not None else None
            return replace(part, first=counted or round(time * video.rate))
    length = f"; it lasts {video.duration:g} s" if video.duration else ""
    raise ValueError(f"{video.path} has no frame from {start:g} s{f' to {end:g} s' if end < math.inf else ''}{length}")


def _frames_before(video: Video, stamp: int) -> int | None:
    """By counting packets, which needs no decoding and holds where the rate varies. None if they have no times."""
    with open_container(video.path) as container:
        packets = container.demux(Decoder(container, video.rate).stream)
        earlier = takewhile(lambda packet: packet.dts is None or packet.dts <= stamp, packets)
        stamps = [packet.pts for packet in earlier if packet.size and not packet.is_discard]
    return None if None in stamps else sum(own is not None and own < stamp for own in stamps)
