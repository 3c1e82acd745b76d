"""One pass over a recording or a piece of it, from frames to observations: the slow step, which workers run."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.events.quick import QuickPass
from vidstate.video.activities.events.shifts import MARKS, OUTSET, PERIOD, Handover, Shift, next_period
from vidstate.video.media.footage import Coverage, Log
from vidstate.video.media.frames import Frame
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.read_ahead import read_ahead


@dataclass(frozen=True)
class Piece:
    """The shifts that begin from `start` and before `stop`, in seconds from the start of the job's span."""

    job: Job
    start: float = 0.0
    stop: float = math.inf
    is_known: bool = True  # that a shift begins at `start`; otherwise the piece looks for the first that seems to

    @property
    def lead(self) -> float:
        """The quiet seconds before a handover, from which the fresh detector learns the scene."""
        return self.job.front_end.constants.memory

    @property
    def seconds(self) -> float:
        first, last = self.job.span
        return replace(self.job, span=(first + self.start, min(first + self.stop, last))).seconds

    @property
    def onwards(self) -> Job:
        """It may have to read on to the end. Before the lead, it has an opening's time to get to know the scene."""
        first, last = self.job.span
        early = self.lead + self.job.front_end.constants.pause
        return replace(self.job, span=(first + max(self.start - early, 0), last))


def extract(piece: Piece, advance: Callable[[float], None]) -> list[Shift]:
    job, log, seconds = piece.job, Log(), piece.seconds
    coverage = Coverage(job.videos)

    def reach(time: float) -> None:
        advance(min(max(coverage.seconds(job.span[0] + piece.start, time) / seconds, 0.0), 1.0))

    with single_threaded:
        if job.quick:
            return [QuickPass(job, reach).read()]
        with closing(read_ahead(piece.onwards.frames(log))) as frames:
            return [replace(shift, log=log) for shift in _shifts(piece, frames, reach)]


def _shifts(piece: Piece, frames: Iterable[Frame], reach: Callable[[float], None]) -> Iterator[Shift]:
    """Until its first handover, a piece from the middle only looks for one, and what it sees does not count."""
    front_end, origin = piece.job.front_end, piece.job.span[0]
    counts = not piece.start
    shift, detector = Shift(OUTSET), front_end.detector(piece.job.glimpses if counts else None)
    due, lead = (piece.start or PERIOD) if front_end.is_default else math.inf, deque[Frame]()
    for frame in frames:
        mark = (frame.time - origin) // MARKS * MARKS
        if mark >= due:
            since, due = origin + mark - piece.lead, mark + MARKS
            while lead and lead[0].time < since:
                lead.popleft()
            if (piece.is_known and not counts) or shift.was_quiet(since, origin + mark):
                handover = Handover.after(lead, mark)
                if counts:
                    yield replace(shift, ends=handover, restless=detector.restless)
                if mark >= piece.stop:
                    return
                counts, shift, detector, due = True, Shift(handover), front_end.detector(), next_period(mark)
                while lead:
                    shift.show(lead.popleft(), detector)
            elif mark >= piece.stop and not counts:
                return
        if frame.time >= origin + due - piece.lead:
            lead.append(frame)
        shift.show(frame, detector)
        reach(frame.time)
    if counts:
        shift.finish(detector)
        yield shift
