"""A recording is watched in shifts, each by a fresh detector, so that a worker can take it up in the middle.

A detector never quite forgets: two that began at different times go on disagreeing about faint things. So the first
time in each period that nothing has happened for a while, every pass hands over to a detector that has seen only that
while. What a shift finds then depends on nothing before it, and is the same whichever worker reads it.
"""

import math
import zlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vidstate.video.activities.events.detector import Detector
from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.view import ViewFinder
from vidstate.video.media.footage import Log
from vidstate.video.media.frames import Frame
from vidstate.video.media.schedule import Span

PERIOD = 300.0  # seconds, in which there is at most one handover
MARKS = 10.0  # seconds between the moments for one; passes that disagree by a few frames still choose the same


class Handover(NamedTuple):
    mark: float  # seconds from the start of the job's span
    checksum: int  # of the frames from which the fresh detector learns

    @classmethod
    def after(cls, lead: Iterable[Frame], mark: float) -> "Handover":
        checksum = 0
        for time, image in lead:
            checksum = zlib.crc32(image.data, zlib.crc32(repr(time).encode(), checksum))
        return cls(mark, checksum)


OUTSET = Handover(0.0, 0)


def next_period(mark: float) -> float:
    return (mark // PERIOD + 1) * PERIOD


@dataclass
class Shift:
    """What one detector saw. Observations are packed as they come: a night has too many to keep as objects."""

    begins: Handover
    ends: Handover | None = None  # None where the recording does
    log: Log = field(default_factory=Log)  # of the pass that it was part of
    times: array = field(default_factory=lambda: array("d"))
    sizes: array = field(default_factory=lambda: array("i"))
    cells: array = field(default_factory=lambda: array("f"))
    last_event: float = -math.inf
    picture: np.ndarray | None = None
    finder: ViewFinder = field(default_factory=ViewFinder)
    restless: np.ndarray = field(default_factory=lambda: np.zeros((), bool))
    skipped: list[Span] = field(default_factory=list)

    def show(self, frame: Frame, detector: Detector) -> None:
        if self.picture is None:
            self.picture = frame.image
        self.finder.add(frame)
        self.add(detector.update(frame))

    def add(self, observations: Iterable[Observation]) -> None:
        for time, rows in observations:
            self.times.append(time)
            self.sizes.append(len(rows))
            self.cells.frombytes(rows.tobytes())
            self.last_event = time if len(rows) else self.last_event

    def finish(self, detector: Detector) -> None:
        self.add(detector.finish())
        self.restless = detector.restless

    def was_quiet(self, start: float, end: float) -> bool:
        """Whether no event is known in this time, and only the last moment of it may be in doubt."""
        return self.last_event < start and bool(self.times) and self.times[-1] >= end - MARKS


def joined(job: Job, shifts: Sequence[Shift]) -> Extraction:
    """Each frame is as the earliest shift that came to a verdict on it saw it."""
    log, picture = shifts[-1].log, shifts[0].picture
    if picture is None:
        raise ValueError(f"{job.videos[0].path}: it has no frames from {job.span[0]:g} s on; it lasts {log.end:g} s")
    times, sizes = np.concatenate([each.times for each in shifts]), np.concatenate([each.sizes for each in shifts])
    rows = np.concatenate([each.cells for each in shifts]).reshape(-1, len(job.front_end.columns))
    is_new = np.diff(np.maximum.accumulate(times), prepend=-math.inf) > 0
    restless = np.average([each.restless for each in shifts], axis=0, weights=[len(each.times) for each in shifts])
    damage = {path: note for each in shifts for path, note in each.log.damage.items()}
    return Extraction(
        times=times[is_new],
        frame_of=np.repeat(np.arange(np.count_nonzero(is_new)), sizes[is_new]),
        rows=rows[np.repeat(is_new, sizes)],
        key_frames=np.unique(np.searchsorted(times[is_new], np.concatenate([each.log.key_times for each in shifts]))),
        starts=np.array(log.starts),
        end=min(log.end, job.span[1]),
        damage=tuple(f"{path}: {note}" for path, note in damage.items()),
        picture=picture,
        view=next((each for each in shifts if each.finder.is_ready), shifts[0]).finder.view,
        restless=restless > job.front_end.constants.share,
        skipped=np.reshape([span for each in shifts for span in each.skipped], (-1, 2)),
    )
