"""The quick pass: while the detector is idle it is shown key frames alone, and the frames between are not decoded."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing

import numpy as np

from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.events.observations import observe_events
from vidstate.video.activities.events.shifts import OUTSET, Shift
from vidstate.video.media.footage import Turn, turns
from vidstate.video.media.frames import Frame, as_frames
from vidstate.video.media.key_frames import Stretch, stretches
from vidstate.video.media.read_ahead import read_ahead
from vidstate.video.media.schedule import thinned

REMEMBERED = 30  # empty stretches, whose packets show what is usual
MAD_TO_SD = 1.4826


class QuickPass:
    def __init__(self, job: Job, reach: Callable[[float], None]) -> None:
        """`reach` is told how far it has come."""
        self._job, self._reach, self._sight = job, reach, job.front_end.constants
        self._shift, self._detector = Shift(OUTSET), job.front_end.default_detector(job.glimpses)
        self._usual = UsualPackets(self._sight.proof)

    def read(self) -> Shift:
        for turn in turns(self._job.videos, [self._job.span], self._shift.log):
            self._read_video(turn)
        self._shift.finish(self._detector)
        return self._shift

    def _read_video(self, turn: Turn) -> None:
        """Whatever lies outside the skipped stretches is decoded, so anything odd about a file costs only time."""
        skimmed = read_ahead(stretches(turn.video, turn.spans[0], self._job.front_end.size, self._sight.step))
        with closing(_InFull(turn, self._job)) as in_full, closing(skimmed):
            for stretch in skimmed:
                self._show(in_full.until(stretch.first.time))
                if in_full.reached <= stretch.first.time and self._skips(turn, stretch):
                    in_full.reached = stretch.last.time
            self._show(in_full.until(math.inf))

    def _skips(self, turn: Turn, stretch: Stretch) -> bool:
        first, last = (Frame(turn.in_recording(time), image) for time, image in (stretch.first, stretch.last))
        _, *between = thinned(((time, None) for time in stretch.times), self._job.front_end.rate)
        if not between or last.time - first.time > self._sight.pause or not self._detector.is_idle_with(first, last):
            return False
        if self._usual.swells(first.time, stretch.sizes, self._shift.last_event):
            return False
        self._shift.finder.add(first)
        self._shift.add(self._detector.pass_over(first, last))
        self._shift.add(observe_events(turn.in_recording(time), []) for time, _ in between)
        self._shift.skipped.append((first.time, last.time))
        self._shift.log.key_times.append(first.time)
        self._reach(last.time)
        return True

    def _show(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            self._shift.show(frame, self._detector)
            self._reach(frame.time)


class UsualPackets:
    """The mean and the largest packet of stretches in which nothing happened. Something that passes swells them."""

    def __init__(self, deviations: float) -> None:
        self._deviations = deviations
        self._seen: deque[np.ndarray] = deque(maxlen=REMEMBERED)
        self._last: tuple[float, np.ndarray] | None = None  # usual too, unless an event has turned up since

    def swells(self, start: float, sizes: Sequence[int], last_event: float) -> bool:
        """Whether a stretch is an outlier, and beyond any of the others. The first has nothing to go by, so it is."""
        if not any(sizes):  # images are no packets
            return False
        if self._last and last_event < self._last[0]:
            self._seen.append(self._last[1])
        self._last = start, (own := np.log([sum(sizes) / len(sizes), max(sizes)]))
        if not self._seen:
            return True
        usual = np.median(self._seen, axis=0)
        spread = MAD_TO_SD * np.median(np.abs(self._seen - usual), axis=0)
        return bool((own > np.maximum(usual + self._deviations * spread, np.max(self._seen, axis=0))).any())


class _InFull:
    """A video's frames, decoded on demand. Raising `reached` passes over those before it."""

    def __init__(self, turn: Turn, job: Job) -> None:
        self.reached, self._turn = -math.inf, turn
        pictures = turn.video.pictures(turn.spans, job.front_end.rate, turn.outcome, lambda: self.reached)
        self._frames = as_frames(pictures, job.front_end.size)
        self._ahead: Frame | None = None

    def until(self, time: float) -> Generator[Frame]:
        """That time and `reached` are in the video's own seconds, and the frames in the recording's."""
        while self.reached < time:
            if not self._ahead or self._ahead.time < self.reached:
                self._ahead = next(self._frames, None)
            if not self._ahead or self._ahead.time >= time:
                self.reached = time
            else:
                frame, self._ahead = self._ahead, None
                yield Frame(self._turn.in_recording(frame.time), frame.image)

    def close(self) -> None:
        self._frames.close()
