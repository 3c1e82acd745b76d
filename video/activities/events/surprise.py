"""The default detector: scene events as surprise against the scene's own noise, a frame at a time."""

import math
from dataclasses import replace

import numpy as np

from vidstate.video.activities.events.grid import Grid
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.opening import Opening
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.viewer import Viewer
from vidstate.video.media.frames import Frame


class SurpriseDetector:
    """`update` returns the frames that are now decided, in order. One that needs later evidence comes late."""

    def __init__(self, watched: np.ndarray, sight: Sight, sensitivity: float, least_area: float | None) -> None:
        self._grid = Grid(watched, sight)
        self._sight = replace(
            sight,
            surprise=sight.surprise / sensitivity,
            least_contrast=sight.least_contrast / sensitivity,
            least_motion=sight.least_motion / sensitivity,
        )
        self._least_area = sight.least_area if least_area is None else least_area / self._grid.pixel_area
        self._opening: Opening | None = None
        self._viewer: Viewer | None = None
        self._time = math.inf

    @property
    def restless(self) -> np.ndarray:
        nowhere = np.zeros_like(self._grid.watched)
        return self._grid.frame_mask(self._viewer.background.noise.restless() if self._viewer else nowhere)

    def update(self, frame: Frame) -> list[Observation]:
        frame = Frame(frame.time, self._grid.fitted(frame.image))
        is_hole, self._time = frame.time - self._time > self._sight.pause, frame.time
        done = self.finish() if is_hole else []
        if is_hole or not self._take(frame):
            self._open()
            self._opening = Opening(frame, self._grid.watched, self._sight)
        if self._opening and self._opening.is_complete:
            self._open()
        return done + (self._viewer.tracker.release() if self._viewer else [])

    def finish(self) -> list[Observation]:
        self._open()
        return self._viewer.tracker.finish() if self._viewer else []

    def _take(self, frame: Frame) -> bool:
        """A frame is refused if the background no longer serves."""
        if self._opening or not self._viewer:
            return bool(self._opening and self._opening.add(frame))
        change = self._viewer.compare(frame)
        if self._viewer.background.is_relit(change) or self._viewer.background.is_lost(change):
            return False
        self._viewer.look(frame.time, change)
        return True

    def _open(self) -> None:
        if not self._opening:
            return
        if self._viewer:
            self._viewer.renew(self._opening.background())
        else:
            self._viewer = Viewer(self._opening.background(), self._grid, self._sight, self._least_area)
        for frame in self._opening.frames:
            change = self._viewer.compare(frame)
            if self._viewer.background.is_relit(change):
                self._viewer.tracker.skip(frame.time)
            else:
                self._viewer.look(frame.time, change)
        self._opening = None
