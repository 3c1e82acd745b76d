"""The default detector: background subtraction that measures surprise against the scene's own noise."""

import math
from dataclasses import replace

import numpy as np

from vidstate.video.activities.events.grid import Grid
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.opening import Glimpses, Opening, clear_workers
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.tracks import Sighting
from vidstate.video.activities.events.viewer import Viewer
from vidstate.video.media.frames import Frame


class SurpriseDetector:
    """It learns the background from an opening, and from another whenever that background no longer serves."""

    def __init__(
        self, watched: np.ndarray, sight: Sight, sensitivity: float, least_area: float | None, glimpses: Glimpses | None
    ) -> None:
        """`least_area` is in the frames' pixels."""
        over_noise = max(1 / sensitivity, (3 + 1 / sensitivity) / 4)  # these bars must stay clear of the noise itself
        self._grid, self._glimpses = Grid(watched, sight), glimpses
        self._sight = replace(
            sight,
            surprise=sight.surprise * over_noise,
            proof=sight.proof * over_noise,
            over_median=sight.over_median * over_noise,
            least_contrast=sight.least_contrast / sensitivity,
            least_motion=sight.least_motion / sensitivity,
        )
        self._least_area = sight.least_area if least_area is None else least_area / self._grid.pixel_area
        self._opening: Opening | None = None
        self._viewer: Viewer | None = None
        self._time = math.inf

    @property
    def restless(self) -> np.ndarray:
        return self._grid.frame_mask(self._viewer.restless if self._viewer else np.zeros_like(self._grid.watched))

    @property
    def is_opening(self) -> bool:
        """Whether it is holding frames back to learn a background from."""
        return self._opening is not None

    @property
    def undecided(self) -> list[Sighting]:
        """What it follows or holds back. Between `see` and `release`, that includes what has just been decided."""
        return self._viewer.tracker.undecided if self._viewer else []

    def update(self, frame: Frame) -> list[Observation]:
        return self.see(frame) + self.release()

    def see(self, frame: Frame, longest_opening: float = math.inf) -> list[Observation]:
        """The first half of `update`. It returns only the frames before a hole."""
        frame = self._fitted(frame)
        is_hole, self._time = frame.time - self._time > self._sight.pause, frame.time
        done = self.finish() if is_hole else []
        if is_hole or not self._take(frame):
            self._close_opening()
            self._opening = Opening(frame, self._grid.watched, self._sight)
        elif self._opening and (self._opening.is_complete or self._opening.lasts(longest_opening)):
            self._close_opening()
        return done

    def release(self) -> list[Observation]:
        return self._viewer.tracker.release() if self._viewer else []

    def finish(self) -> list[Observation]:
        self._close_opening()
        return self._viewer.tracker.finish() if self._viewer else []

    def pass_over(self, first: Frame, last: Frame) -> list[Observation]:
        """In place of `update` for all the frames from `first` to just before `last`, if `is_idle_with` those two."""
        assert self._viewer
        self._time = last.time
        return self._viewer.pass_over(self._fitted(first))

    def is_idle_with(self, *frames: Frame) -> bool:
        """Whether it is following no visitor, and would see none in these frames. Asking changes nothing."""
        return bool(self._viewer and not self._opening and self._viewer.is_idle_with([*map(self._fitted, frames)]))

    def _fitted(self, frame: Frame) -> Frame:
        return Frame(frame.time, self._grid.fitted(frame.image))

    def _take(self, frame: Frame) -> bool:
        """A frame is refused if it needs a new background."""
        if self._opening or not self._viewer:
            return bool(self._opening and self._opening.add(frame))
        change = self._viewer.compare(frame)
        if self._viewer.background.is_relit(change) or self._viewer.background.is_lost(change):
            return False
        self._viewer.look(frame.time, change)
        return True

    def _close_opening(self) -> None:
        opening, self._opening = self._opening, None
        if not opening:
            return
        background = opening.background()
        if self._viewer:
            self._viewer.renew(background)
        else:
            if self._glimpses and opening.is_complete and not opening.is_calm:
                clear_workers(background, self._glimpses, self._grid, self._sight)
            self._viewer = Viewer(background, self._grid, self._sight, self._least_area)
        for frame in opening.frames:
            change = self._viewer.compare(frame)
            if background.is_relit(change):
                self._viewer.tracker.skip(frame.time)
            else:
                self._viewer.look(frame.time, change)
