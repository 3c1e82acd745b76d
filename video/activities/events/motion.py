"""What has changed since a moment ago, other than by light or by the camera's shake."""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.grid import Picture, luma, median, resized, square
from vidstate.video.activities.events.lighting import Light, shaded, shading
from vidstate.video.activities.events.sight import Sight


def frame_difference(then: Picture, now: Picture, hidden: np.ndarray, sight: Sight) -> np.ndarray:
    """Light and shake are read off the background, and may be out by as much again on the things that hide it."""
    clear = ~resized(hidden, now.cells.shape)
    before, after = (picture.cells[..., 0][clear] + sight.least_contrast for picture in (then, now))
    exposure = median(after / before) if clear.any() else 1.0
    gain = exposure * shading(exposure * then.cells, now.cells, Light(hidden), sight)
    low = high = earlier = shaded(then.pixels, gain)
    reach = min(2 * _shake(earlier, now.pixels, hidden), sight.sway)
    if reach * now.peak > sight.least_motion:
        around = square(math.ceil(reach))
        low, high = (
            cv2.addWeighted(end(earlier, around), min(reach, 1), earlier, 1 - min(reach, 1), 0)
            for end in (cv2.erode, cv2.dilate)
        )
    slack = cv2.cvtColor(cv2.absdiff(luma(earlier), luma(then.pixels)), cv2.COLOR_GRAY2RGB)
    return now.pixels - cv2.min(cv2.max(now.pixels, low - slack), high + slack)


def _shake(then: np.ndarray, now: np.ndarray, hidden: np.ndarray) -> float:
    """How many pixels the background has shifted, by Lucas and Kanade's least squares, as far as that explains it."""
    before, after = (cv2.pyrDown(luma(pixels)) for pixels in (then, now))
    clear = ~resized(hidden, before.shape)
    slopes = (
        np.array([(cv2.Sobel(before + after, -1, *order, ksize=1) * clear).ravel() for order in ((1, 0), (0, 1))]) / 8
    )
    change = ((after - before) * clear).ravel()
    shift = np.linalg.solve(slopes @ slopes.T + np.eye(2), slopes @ change)
    return math.hypot(*shift) * math.sqrt(max(shift @ slopes @ change, 0) / (change @ change + 1))
