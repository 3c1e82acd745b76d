"""The search for a lost object in the whole picture."""

import cv2
import numpy as np

RATIO = 0.5  # a match differs from the object by less than this share of what its best rival does (Lowe's test)
REMNANT = 0.1  # an object with less than this share of its given area is looked for


class Likeness:
    """An object as the given frame shows it. `colours` are Lab."""

    def __init__(self, colours: np.ndarray, area: np.ndarray) -> None:
        left, top, width, height = cv2.boundingRect(area.astype(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        self._patch, self._area = colours[box].copy(), area[box].astype(np.float32)
        self._rival = self._differences(colours, area).min() if area.any() else np.inf

    def find(self, colours: np.ndarray, labels: np.ndarray, label: int) -> np.ndarray | None:
        """Where the object is, if `labels` have lost it and some place is far more like it than any was at first."""
        if self._rival == np.inf or np.sum(labels == label) >= REMNANT * self._area.sum():
            return None
        differences = self._differences(colours, labels > 0)
        top, left = np.unravel_index(differences.argmin(), differences.shape)
        if differences[top, left] >= RATIO * self._rival:
            return None
        found = np.zeros(labels.shape, bool)
        found[top : top + self._area.shape[0], left : left + self._area.shape[1]] = self._area
        return found & (labels == 0)

    def _differences(self, colours: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """From the object, at each place for its corner; infinite where it would cover more than a remnant of taken."""
        squares = cv2.matchTemplate(np.ascontiguousarray(colours), self._patch, cv2.TM_SQDIFF, mask=self._area)
        covered = cv2.matchTemplate(taken.astype(np.float32), self._area, cv2.TM_CCORR)
        return np.where(covered > REMNANT * self._area.sum(), np.inf, np.sqrt(np.maximum(squares, 0)))
