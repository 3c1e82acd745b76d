"""SAM 2's odds in key frames, in a view that follows the objects so that small ones fill more of it."""

from collections.abc import Iterable, Iterator, Mapping

import cv2
import numpy as np

from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.odds import SURE, Odds
from vidstate.video.objects.sam.adapter import SIDE, Sam

MARGIN = 0.6  # on each side of the objects' box, as a share of its longer side
LEAST_BOX = 64  # pixels
RIM = 0.02  # the share of a view, along each side, in which an object may be cut off
NARROWING = 0.85  # the most that a view shrinks from one key frame to the next


class View:
    def __init__(self, frame: tuple[int, ...]) -> None:
        self._frame, self._limits = Crop.whole(frame, frame), np.array(frame[1::-1])
        self.crop, self._extent = Crop.whole(frame, (SIDE, SIDE)), np.zeros(2)

    def picture(self, image: np.ndarray) -> np.ndarray:
        return self.crop.take(image, self._frame, cv2.BORDER_REPLICATE)

    def odds(self, values: np.ndarray) -> Odds:
        """SAM 2's for the view."""
        return Odds(self.crop.resized(values.shape), np.clip(values, -SURE, SURE))

    def aim(self, objects: Iterable[Odds]) -> None:
        """At all of the objects, or at the whole frame if one is lost."""
        low, high = self._box(objects)
        wanted = high - low + 2 * MARGIN * max(*(high - low), LEAST_BOX)
        self._extent = np.minimum(np.maximum(wanted, NARROWING * self._extent), self._limits)
        corner = np.clip((low + high - self._extent) / 2, 0, self._limits - self._extent)
        self.crop = Crop.spanning(corner, self._extent, (SIDE, SIDE))

    def holds(self, objects: Iterable[Odds]) -> bool:
        """Whether none of them may have gone beyond it, into the rest of the frame."""
        rim = RIM * self._extent
        corners = self.crop.own(np.clip(self._box(objects) + np.array([-rim, rim]), 0, self._limits - 1))
        return bool(np.all((corners > -1) & (corners < SIDE)))

    def widen(self) -> None:
        self.crop, self._extent = self._frame.resized((SIDE, SIDE)), self._limits

    def _box(self, objects: Iterable[Odds]) -> np.ndarray:
        areas = [(crop, values > 0) for crop, values in objects]
        corners = np.vstack([crop.corners(area) if area.any() else [(0, 0), self._limits] for crop, area in areas])
        return np.array([corners.min(axis=0), corners.max(axis=0)])


def track(sam: Sam, image: np.ndarray, given: Mapping[int, Odds], later: Iterable[np.ndarray]) -> Iterator[dict]:
    """The odds of each given object in each later image. If they outrun the view, the whole image is looked at."""
    view = View(image.shape)
    view.aim(given.values())
    see = sam.track(view.picture(image), [own.within(view.crop) > 0 for own in given.values()])
    for number, image in enumerate(later, 1):
        odds = [*map(view.odds, see(number, view.picture(image)))]
        if not view.holds(odds):
            view.widen()
            odds = [*map(view.odds, see(number, view.picture(image)))]
        yield dict(zip(given, odds, strict=True))
        view.aim(odds)
