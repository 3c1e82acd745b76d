"""One pass over a recording, from frames to observations. This is the slow step, and the one that workers run."""

from array import array
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.view import ViewFinder
from vidstate.video.media.footage import Coverage, Log, joined_pictures
from vidstate.video.media.frames import Frame, Video, as_frames
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.proxy import copied_to_proxy
from vidstate.video.media.read_ahead import read_ahead
from vidstate.video.media.schedule import Span


@dataclass(frozen=True)
class Job:
    videos: tuple[Video, ...]
    front_end: FrontEnd
    span: Span
    proxy: Path | None = None  # where the pass leaves a small copy of its frames, for clips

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
    starts: np.ndarray  # of each video
    end: float
    damage: tuple[str, ...]
    picture: np.ndarray  # the scene, at the analysed size
    view: np.ndarray  # see `ViewFinder`
    restless: np.ndarray  # booleans of the picture's size: where the scene has proved noisy by itself


class Sheet:
    """Observations, packed as they come: a night has too many to keep as objects."""

    def __init__(self) -> None:
        self.times, self.sizes, self.cells = array("d"), array("i"), array("f")

    def add(self, observations: Iterable[Observation]) -> None:
        for time, rows in observations:
            self.times.append(time)
            self.sizes.append(len(rows))
            self.cells.frombytes(rows.tobytes())


def extract(job: Job, advance: Callable[[float], None]) -> Extraction:
    sheet, log, picture, seconds = Sheet(), Log(), None, job.seconds
    coverage, finder = Coverage(job.videos), ViewFinder()
    with single_threaded:
        detector = job.front_end.detector(job.glimpses)
        with closing(read_ahead(job.frames(log))) as frames:
            for frame in frames:
                picture = frame.image if picture is None else picture
                finder.add(frame)
                sheet.add(detector.update(frame))
                advance(min(coverage.seconds(job.span[0], frame.time) / seconds, 1.0))
        sheet.add(detector.finish())
    if picture is None:
        raise ValueError(f"{job.videos[0].path}: it has no frames from {job.span[0]:g} s on; it lasts {log.end:g} s")
    return Extraction(
        times=np.array(sheet.times),
        frame_of=np.repeat(np.arange(len(sheet.sizes)), sheet.sizes),
        rows=np.array(sheet.cells).reshape(-1, len(job.front_end.columns)),
        starts=np.array(log.starts),
        end=min(log.end, job.span[1]),
        damage=tuple(log.damage),
        picture=picture,
        view=finder.view,
        restless=detector.restless,
    )
