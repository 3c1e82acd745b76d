"""In a scene that is busy for most of the time, the moments that its classes of event find least likely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.blobs import BOX
from vidstate.video.activities.events.classes import SPACING, spaced_frames, surprises
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.scene import Scene

LISTED = 6
STEPS = 5  # of the spaced frames; most of this many must be odd, since blobs merge and split for an instant
USUAL = 0.75  # a moment lasts while it is odder than this share of the busy time
PAUSE = 2.0  # seconds within a moment


@dataclass(frozen=True)
class Moment:
    recording: str
    name: str  # moment-001 for the least likely of a run
    start: float
    end: float
    time: float  # of its most telling frame
    box: tuple[float, float, float, float]  # left, top, right and bottom in that frame, in the video's pixels


def unusual_moments(scene: Scene, recordings: Sequence[Recording]) -> list[Moment]:
    """The least likely first."""
    busy = [each for each in recordings if 2 * each.active_seconds > each.counts.duration - each.missing_seconds]
    if scene.classes is None or not (
        courses := [_Course(scene.classes, each) for each in busy if each.events is not None]
    ):
        return []
    lasting = np.concatenate([course.lasting for course in courses])
    if not np.isfinite(lasting).any():
        return []
    usual = float(np.quantile(lasting[np.isfinite(lasting)], USUAL))
    found = [(course, peak) for course in courses for peak in course.peaks(usual)]
    found.sort(key=lambda each: -each[0].lasting[each[1][0]])
    return [course.moment(f"moment-{rank:03}", *peak) for rank, (course, peak) in enumerate(found[:LISTED], 1)]


class _Course:
    """The surprise of the oddest event in each spaced frame of a recording."""

    def __init__(self, classes: Mixture, recording: Recording) -> None:
        extraction = recording.reading.extraction
        assert extraction is not None
        frames = spaced_frames(extraction)
        events = np.flatnonzero(np.isin(extraction.frame_of, frames))
        odds, places = surprises(classes, extraction.rows[events]), frames.searchsorted(extraction.frame_of[events])
        order = np.lexsort([odds, places])
        last = order[np.diff(places[order], append=len(frames)) > 0]
        self._recording, self._times = recording, extraction.times[frames].astype(float)
        self._surprise, self._oddest = np.full(len(frames), -np.inf), np.zeros(len(frames), int)
        self._surprise[places[last]], self._oddest[places[last]] = odds[last], events[last]
        self.lasting = np.minimum(median_filter(self._surprise, STEPS, mode="mirror"), self._surprise)

    def peaks(self, usual: float) -> list[tuple[int, float, float]]:
        """The oddest frame of each stretch above the usual, with that stretch's start and end."""
        odd = np.flatnonzero(self.lasting > usual)
        runs = np.split(odd, np.flatnonzero(np.diff(self._times[odd]) > SPACING + PAUSE) + 1) if len(odd) else []
        return [(int(run[self.lasting[run].argmax()]), self._times[run[0]], self._end_of(run[-1])) for run in runs]

    def _end_of(self, frame: int) -> float:
        ends = self._recording.segments["end"]
        return min(self._times[frame] + SPACING, ends.iloc[ends.searchsorted(self._times[frame], "right")])

    def moment(self, name: str, frame: int, start: float, end: float) -> Moment:
        assert self._recording.events is not None
        left, top, right, bottom = self._recording.events[list(BOX)].iloc[self._oddest[frame]].tolist()
        return Moment(
            self._recording.name, name, float(start), float(end), float(self._times[frame]), (left, top, right, bottom)
        )
