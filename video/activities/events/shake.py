"""Undoing the shake of a fixed camera, as on a pole in the wind."""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.pictures import grey

CORNERS = 24
CORNER_QUALITY = 0.003  # of the strongest corner's
LEAST_CORNERS = 8
AGREEMENT = 0.6  # the share of corners that must move alike,
ALIKE = 0.4  # to within this many pixels; otherwise it is not the camera that moved
LEAST_SHIFT, MOST_SHIFT = 0.2, 8.0  # pixels
WINDOW = (15, 15)
SHAKE_SECONDS = 30.0  # for which shake is expected to go on, and after which the corners are chosen again


class Steadier:
    """Pins frames to corners of the background that are spread over the picture."""

    def __init__(self) -> None:
        self._shaken = self._chosen = -math.inf

    def is_shaking(self, time: float) -> bool:
        return time - self._shaken < SHAKE_SECONDS

    def forget(self) -> None:
        self._chosen = -math.inf

    def steady(self, time: float, image: np.ndarray, curves: np.ndarray, background: np.ndarray) -> np.ndarray:
        """`curves` is the look-up table that takes the image to the background's exposure."""
        if time - self._chosen > SHAKE_SECONDS:
            self._anchor, self._chosen = grey(background), time
            self._corners = cv2.goodFeaturesToTrack(self._anchor, CORNERS, CORNER_QUALITY, min(image.shape[:2]) / 7)
        if self._corners is None or len(self._corners) < LEAST_CORNERS:
            return image
        shift, agreeing = self._shift(grey(cv2.LUT(image, curves)))
        is_credible = agreeing >= (AGREEMENT / 2 if self.is_shaking(time) else AGREEMENT)
        if not is_credible or not LEAST_SHIFT < np.linalg.norm(shift) < MOST_SHIFT:
            return image
        self._shaken = time
        matrix = np.column_stack([np.eye(2), -shift])
        return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    def _shift(self, picture: np.ndarray) -> tuple[np.ndarray, float]:
        """The corners' median shift, as x and y, and the share of them that agree with it."""
        corners = self._corners
        found, *_ = cv2.calcOpticalFlowPyrLK(self._anchor, picture, corners, corners.copy(), winSize=WINDOW, maxLevel=1)
        shifts = (found - corners).reshape(-1, 2)
        shift = np.median(shifts, axis=0)
        return shift, float(np.mean(np.linalg.norm(shifts - shift, axis=1) < ALIKE))
