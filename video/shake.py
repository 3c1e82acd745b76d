"""Undoing the shake of a fixed camera, as on a pole in the wind."""

import cv2
import numpy as np

CORNERS = 24
CORNER_QUALITY = 0.003  # of the strongest corner's
LEAST_CORNERS = 8
AGREEMENT = 0.6  # the share of corners that must move alike,
ALIKE = 0.4  # to within this many pixels; otherwise it is not the camera that moved
LEAST_SHIFT, MOST_SHIFT = 0.2, 8.0  # pixels
WINDOW = (15, 15)


class Anchor:
    """Corners of the background, spread over the picture, to which frames are pinned."""

    def __init__(self, background: np.ndarray) -> None:
        self._grey = cv2.cvtColor(background, cv2.COLOR_RGB2GRAY)
        self._corners = cv2.goodFeaturesToTrack(self._grey, CORNERS, CORNER_QUALITY, min(self._grey.shape) / 7)

    def shift(self, image: np.ndarray, expected: bool) -> np.ndarray | None:
        """How far the whole image lies from the background, as x and y, if it clearly does or is `expected` to."""
        if self._corners is None or len(self._corners) < LEAST_CORNERS:
            return None
        grey, guesses = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), self._corners.copy()
        found, *_ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._corners, guesses, winSize=WINDOW, maxLevel=1)
        shifts = (found - self._corners).reshape(-1, 2)
        shift = np.median(shifts, axis=0)
        agreeing = np.mean(np.linalg.norm(shifts - shift, axis=1) < ALIKE)
        is_credible = agreeing >= (AGREEMENT / 2 if expected else AGREEMENT)
        return shift if is_credible and LEAST_SHIFT < np.linalg.norm(shift) < MOST_SHIFT else None


def moved_back(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    matrix = np.column_stack([np.eye(2), -shift])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
