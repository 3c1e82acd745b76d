"""The search for a lost object in the whole picture."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from vidstate.video.objects.masks.follower import Belief
from vidstate.video.objects.masks.shots import Still

RATIO = 0.5  # a match differs from the object by less than this share of what its best rival does (Lowe's test)
REMNANT = 0.1  # an object with less than this share of its given area is looked for


class Likeness:
    """An object as the given frame shows it, at the working size."""

    def __init__(self, still: Still, belief: Belief) -> None:
        self._still, self._given, self._area = still, belief.area, _covered(still, [belief])
        left, top, width, height = cv2.boundingRect(self._area.view(np.uint8))
        self._box = np.s_[top : top + height, left : left + width]

    def find(self, still: Still, own: Belief, others: Sequence[Belief]) -> Belief | None:
        """Where the object is, if `own` has lost it and some place is far more like it than any was at first."""
        if own.area >= REMNANT * self._given or self._rival == np.inf:
            return None
        differences = self._differences(still, taken := _covered(still, others))
        top, left = np.unravel_index(differences.argmin(), differences.shape)
        if differences[top, left] >= RATIO * self._rival:
            return None
        found, shape = np.zeros_like(taken), self._area[self._box]
        found[top : top + shape.shape[0], left : left + shape.shape[1]] = shape
        return Belief.of(found & ~taken, still.fine.shape)

    @cached_property
    def _rival(self) -> float:
        return self._differences(self._still, self._area).min() if self._area.any() else np.inf

    def _differences(self, still: Still, taken: np.ndarray) -> np.ndarray:
        """From the object, at each place for its corner; infinite where it would cover more than a remnant of taken."""
        patch, shape = self._still.colours(self._still.whole)[self._box], self._area[self._box].astype(np.float32)
        squares = cv2.matchTemplate(still.colours(still.whole), patch, cv2.TM_SQDIFF, mask=shape)
        covered = cv2.matchTemplate(taken.astype(np.float32), shape, cv2.TM_CCORR)
        return np.where(covered > REMNANT * shape.sum(), np.inf, np.sqrt(np.maximum(squares, 0)))


def _covered(still: Still, beliefs: Sequence[Belief]) -> np.ndarray:
    shares = (still.whole.take(probability, crop) for crop, probability in beliefs)
    return sum(shares, np.zeros(still.coarse.shape[:2])) > 0.5
