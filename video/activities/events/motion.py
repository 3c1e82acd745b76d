"""Which pixels move, judged against the picture's own noise."""

import math
from collections import deque

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import SPECK, Crop
from vidstate.video.activities.events.exposure import BLACK_LEVEL
from vidstate.video.media.frames import TIME_SLACK

LEAST_MOTION = 6.0  # grey levels of fine change that make a pixel move
WELL_LIT = 160.0  # the brightness for which that is set; in a darker picture, less will do
MOTION_OVER_NOISE = 5.5  # times the mean change, which is 4.4 standard deviations
MOTION_SECONDS = 0.5  # how far back a frame is compared
SOFT_LIGHT = (9, 9)  # change smoother than this is light, not motion
NOISE_CELL = 16  # pixels on the side of a patch whose noise is measured
NOISE_SECONDS = 5.0
SHAKE_SLACK = 0.2  # of the contrast across an edge, which a shaken picture may change by even once it is steadied


class Motion:
    """Takes smoothed grey pictures, all at one exposure."""

    def __init__(self, first: np.ndarray, later: np.ndarray) -> None:
        self.noise = float(np.median(_by_cell(fine_change(later, first))))
        self.threshold = LEAST_MOTION
        self._past: deque[tuple[float, np.ndarray]] = deque()
        self._measured = math.inf  # when the noise last was

    @property
    def has_past(self) -> bool:
        return bool(self._past)

    def forget(self) -> None:
        self._past.clear()
        self._measured = math.inf

    def remember(self, time: float, picture: np.ndarray) -> None:
        """Keep a picture for later ones to be compared with."""
        while len(self._past) > 1 and self._past[1][0] <= time - MOTION_SECONDS + TIME_SLACK:
            self._past.popleft()
        self._past.append((time, picture))

    def update(
        self, time: float, picture: np.ndarray, foreground: np.ndarray, light: float, shaken: bool
    ) -> np.ndarray:
        """The pixels that move. `light` is 1 for a well-lit picture, and less for a darker one."""
        self.remember(time, picture)
        elapsed, self._measured = max(time - self._measured, 0.0), time
        _, earlier = self._past[0]
        change = fine_change(picture, earlier)
        self.threshold = max(LEAST_MOTION * light, MOTION_OVER_NOISE * self._measure(change, foreground, elapsed))
        if shaken:
            change -= np.float32(SHAKE_SLACK) * cv2.morphologyEx(earlier, cv2.MORPH_GRADIENT, SPECK)
        moving = change > self.threshold
        if self.threshold < LEAST_MOTION:  # a lit thing in a dark picture has a lit picture's flaws
            lit = np.minimum(cv2.blur(picture, SOFT_LIGHT), np.float32(WELL_LIT))
            moving &= change > lit * np.float32(LEAST_MOTION / WELL_LIT)
        return moving

    def difference(self, window: Crop) -> np.ndarray:
        """The plain one, which also shows the flat inside of something that has just arrived."""
        return cv2.absdiff(self._past[-1][1][window], self._past[0][1][window])

    def _measure(self, change: np.ndarray, foreground: np.ndarray, elapsed: float) -> float:
        """The usual noise of the picture's noisier parts or, when a key frame renews the grain, that of this frame."""
        cells, clear = _by_cell(change), _by_cell(foreground.astype(np.float32)) < 0.5
        cells = np.sort(cells[clear] if clear.any() else cells, axis=None)
        median, upper_quartile = float(cells[len(cells) // 2]), float(cells[len(cells) * 3 // 4])
        self.noise += -math.expm1(-elapsed / NOISE_SECONDS) * (upper_quartile - self.noise)
        return max(self.noise, median)


def fine_change(picture: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The difference that remains once both are brought to the same local brightness, which cancels passing shade."""
    now, before = (image + np.float32(BLACK_LEVEL) for image in (picture, earlier))
    light_now, light_before = cv2.blur(now, SOFT_LIGHT), cv2.blur(before, SOFT_LIGHT)
    return cv2.divide(cv2.absdiff(now * light_before, before * light_now), light_now + light_before, scale=2)


def _by_cell(values: np.ndarray) -> np.ndarray:
    rows, columns = (max(side // NOISE_CELL, 1) for side in values.shape)
    whole_cells = values[: rows * NOISE_CELL, : columns * NOISE_CELL]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
