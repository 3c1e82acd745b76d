"""When something starts to move, without waiting until the detector has decided all that is in its frames."""

import math
from collections.abc import Iterable

from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.surprise import SurpriseDetector
from vidstate.video.activities.events.tracks import Sighting
from vidstate.video.media.frames import TIME_SLACK, Frame

STILL = 10.0  # seconds for which a thing in view must rest, for movement to be news again
HASTY_STEPS = 2  # the scout's opening: the fewest in which one change can be set beside another


class Spells:
    """Joins movements into spells. One ends when the view is calm and empty, or all in it has long been still."""

    def __init__(self, sight: Sight, calm: float) -> None:
        self._calm, self._pause = calm, sight.pause
        self._moved = self.seen = -math.inf  # `seen` is when anything of the latest spell was last in view

    def onsets(self, sightings: Iterable[tuple[float, bool]]) -> list[float]:
        """From the times of things in view, and whether each moves. They may repeat."""
        found = []
        for time, moves in sorted(sighting for sighting in sightings if sighting[0] > self._moved):
            is_joined = time - self.seen <= self._calm
            if moves and not (is_joined and time - self._moved <= STILL):
                found.append(time)
            if moves or (is_joined and time - self._moved <= self._pause):
                self._moved, self.seen = time if moves else self._moved, max(self.seen, time)
        return found


class MotionDetector:
    """The default detector. It sees nothing while it learns a background, so a scout that learns in haste stands in."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end, self.detector = front_end, front_end.default_detector()
        self._scout: SurpriseDetector | None = None
        self.spells = Spells(front_end.constants, front_end.constants.calm)

    def update(self, frame: Frame) -> tuple[list[Observation], list[float]]:
        """What `detector.update` would give, and the time of each spell that is now known to have begun."""
        done = self.detector.see(frame)
        if self.detector.is_opening:
            self._scout = self._scout or self._front_end.default_detector()
            self._scout.see(frame, HASTY_STEPS * self._front_end.constants.step - TIME_SLACK)
        else:
            self._scout = None
        onsets = self._onsets((self._scout or self.detector).undecided)
        if self._scout:
            self._scout.release()
        return done + self.detector.release(), onsets

    def finish(self) -> tuple[list[Observation], list[float]]:
        """The same for all that is held back, since no more frames may come."""
        sightings = (self._scout or self.detector).undecided
        if self._scout:
            self._scout.finish()
        return self.detector.finish(), self._onsets(sightings)

    def _onsets(self, sightings: Iterable[Sighting]) -> list[float]:
        visitors = (seen for seen in sightings if seen.is_visitor)
        return self.spells.onsets((seen.time, seen.evidence.moves and bool(seen.is_event)) for seen in visitors)
