"""The scene behind an object, as earlier frames showed it where the object was not."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.motion import COLOUR_NOISE, difference, typical
from vidstate.video.objects.masks.shots import Still

AGES = (1, 2, 4, 8, 16)  # frames
BLUR = 1.0  # pixels, against errors of alignment
CLEARANCE = np.ones((5, 5), np.uint8)  # around the object
UNSEEN = 1e3


class Sight(NamedTuple):
    still: Still
    crop: Crop
    covered: np.ndarray  # by the object, in the crop
    camera: np.ndarray  # the affine map to its frame from the latest


class Backdrop:
    def __init__(self) -> None:
        self._sights: deque[Sight] = deque(maxlen=max(AGES))

    def remember(self, still: Still, crop: Crop, belief: np.ndarray) -> None:
        self._sights.appendleft(Sight(still, crop, cv2.dilate(belief, CLEARANCE), np.eye(3)))

    def move(self, camera: np.ndarray) -> None:
        """`camera` leads back from a new frame to the latest."""
        self._sights = deque((sight._replace(camera=sight.camera @ camera) for sight in self._sights), max(AGES))

    def cues(self, colours: np.ndarray, crop: Crop, around: np.ndarray) -> dict[str, np.ndarray]:
        """How far each pixel is from the backdrop, for the change that the surroundings show."""
        least, weight = np.full(around.shape, UNSEEN, np.float32), np.zeros(around.shape, np.float32)
        changes, darkening = np.zeros((2, *around.shape), np.float32)
        for age in {min(age, len(self._sights)) for age in AGES}:
            sight = self._sights[age - 1]
            there = crop.moved(sight.camera)
            before = sight.still.colours(there)
            change = cv2.GaussianBlur(difference(colours, before), (0, 0), BLUR) + COLOUR_NOISE
            is_clear = there.take(sight.covered, sight.crop) < 0.5
            noise = COLOUR_NOISE + typical(change, around)
            cv2.copyTo(np.minimum(least, change), is_clear.view(np.uint8), least)
            weight += (trust := is_clear / np.float32(noise))
            changes += trust * np.log(change / noise)
            darkening += trust * np.clip((before[..., 0] - colours[..., 0]) / change, -1, 1)
        return {
            "backdrop seen": np.log1p(10 * weight),
            "change from backdrop": changes / np.maximum(weight, 1e-6),
            "darker than backdrop": darkening / np.maximum(weight, 1e-6),
            "least change from backdrop": (weight > 0) * (np.log(least) - 2.5),
        }
