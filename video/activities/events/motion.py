"""What has changed since a moment ago, other than by light or by the camera's shake."""

import math
from collections import deque

import cv2
import numpy as np

from vidstate.video.activities.events.grid import Picture, luma, median, resized, square
from vidstate.video.activities.events.lighting import Light, shaded, shading
from vidstate.video.activities.events.sight import Sight
from vidstate.video.media.frames import TIME_SLACK


class FrameDifferences:
    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._past: deque[tuple[float, Picture]] = deque()  # from a step ago until now
        self._shake = 0.0  # the most, in pixels, of late

    def add(self, time: float, picture: Picture) -> float:
        """Returns the seconds since the picture before."""
        elapsed = time - self._past[-1][0] if self._past else 0
        self._shake *= math.exp(-max(elapsed, 0) / self._sight.calm)
        self._past.append((time, picture))
        while len(self._past) > 1 and self._past[1][0] <= time - self._sight.step + TIME_SLACK:
            self._past.popleft()
        return elapsed

    def latest(self, hidden: np.ndarray) -> np.ndarray:
        """Light and shake are read off the background, and allowed for generously on the things that hide it."""
        sight, (_, then), (_, now) = self._sight, self._past[0], self._past[-1]
        low = high = earlier = shaded(then.pixels, _gain(then, now, hidden, sight))
        self._shake = max(self._shake, _shift(earlier, now.pixels, hidden))
        reach = min(sight.surprise * self._shake, sight.sway)
        if reach * now.peak > sight.least_motion:
            around, part = square(math.ceil(reach)), min(reach, 1)
            low, high = (
                cv2.addWeighted(end(earlier, around), part, earlier, 1 - part, 0) for end in (cv2.erode, cv2.dilate)
            )
        slack = cv2.cvtColor(cv2.absdiff(luma(earlier), luma(then.pixels)), cv2.COLOR_GRAY2RGB)
        return now.pixels - cv2.min(cv2.max(now.pixels, low - slack), high + slack)


def _gain(then: Picture, now: Picture, hidden: np.ndarray, sight: Sight) -> np.ndarray:
    clear = ~resized(hidden, now.cells.shape)
    before, after = (np.abs(picture.cells[..., 0][clear]) + sight.least_contrast for picture in (then, now))
    exposure = median(after / before) if clear.any() else 1.0
    return exposure * shading(exposure * then.cells, now.cells, Light(hidden), sight)


def _shift(then: np.ndarray, now: np.ndarray, hidden: np.ndarray) -> float:
    """How many pixels the background has shifted, by Lucas and Kanade's least squares, as far as that explains it."""
    before, after = (cv2.pyrDown(luma(pixels)) for pixels in (then, now))
    clear = ~resized(hidden, before.shape)
    both = (before + after) / 8  # their mean, over the four pixels that a central difference spans here
    slopes = np.array([(cv2.Sobel(both, -1, *order, ksize=1) * clear).ravel() for order in ((1, 0), (0, 1))])
    change = ((after - before) * clear).ravel()
    shift = np.linalg.solve(slopes @ slopes.T + np.eye(2), slopes @ change)
    return math.hypot(*shift) * math.sqrt(max(shift @ slopes @ change, 0) / (change @ change + 1))
