"""What there is to read of a recording, and what reading it yields."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.media.footage import Coverage, Log, joined_pictures
from vidstate.video.media.frames import Frame, Video, as_frames
from vidstate.video.media.proxy import copied_to_proxy
from vidstate.video.media.schedule import Span


@dataclass(frozen=True)
class Job:
    videos: tuple[Video, ...]
    front_end: FrontEnd
    span: Span
    proxy: Path | None = None  # where the pass leaves a small copy of its frames, for clips
    quick: bool = False  # where key frames show nothing, the frames between them are not decoded

    @property
    def seconds(self) -> float:
        """About how much there is to read."""
        return max(Coverage(self.videos).seconds(*self.span), 1.0)

    def frames(self, log: Log) -> Generator[Frame]:
        pictures = joined_pictures(self.videos, [self.span], self.front_end.rate, log)
        if self.proxy:
            pictures = copied_to_proxy(pictures, self.proxy, self.videos[0].size)
        return as_frames(pictures, self.front_end.size)

    def glimpses(self, parts: Sequence[Span]) -> Generator[Frame]:
        """The frames of `parts`, which are counted from the start of the job's span."""
        start, end = self.span
        spans = [(start + first, min(start + last, end)) for first, last in parts if start + first < end]
        return as_frames(joined_pictures(self.videos, spans, self.front_end.rate, Log()), self.front_end.size)


@dataclass(frozen=True)
class Extraction:
    times: np.ndarray  # (frames,) seconds from the recording's first frame
    frame_of: np.ndarray  # (rows,) the frame to which each row belongs
    rows: np.ndarray  # (rows, front_end.columns)
    key_frames: np.ndarray  # the first frame from each key frame on: those are the cheapest to decode again
    starts: np.ndarray  # of each video
    end: float
    damage: tuple[str, ...]
    picture: np.ndarray  # the scene, at the analysed size
    view: np.ndarray  # see `ViewFinder`
    restless: np.ndarray  # booleans of the picture's size: where the scene has proved noisy by itself
    skipped: np.ndarray  # (stretches, 2) from one key frame to the next, which a quick pass did not decode
