"""Connected patches of foreground, their pixel change history, and the seven features that make one an event."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

FEATURES = ("x", "y", "width", "height", "fill", "moment_x", "moment_y")
BOX = ("left", "top", "right", "bottom")
EVENT_COLUMNS = FEATURES + BOX  # lengths are in analysed pixels

Crop = tuple[slice, slice]


@dataclass(frozen=True)
class Blob:
    left: int
    top: int
    mask: np.ndarray  # booleans, as large as the bounding box

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.mask.shape[1], self.top + self.mask.shape[0]

    def window(self, margin: int = 0) -> Crop:
        left, top, right, bottom = self.box
        return slice(max(top - margin, 0), bottom + margin), slice(max(left - margin, 0), right + margin)

    def pixels(self, image: np.ndarray) -> np.ndarray:
        return image[self.window()][self.mask]

    def is_near(self, other: "Blob", reach: int) -> bool:
        left, top, right, bottom = self.box
        other_left, other_top, other_right, other_bottom = other.box
        return max(left - other_right, other_left - right, top - other_bottom, other_top - bottom) < reach

    def overlap(self, other: "Blob") -> int:
        """The number of pixels in both."""
        if not self.is_near(other, 0):
            return 0
        left, top = max(self.left, other.left), max(self.top, other.top)
        mine, theirs = (blob.mask[top - blob.top :, left - blob.left :] for blob in (self, other))
        height, width = map(min, mine.shape, theirs.shape)
        return int(np.count_nonzero(mine[:height, :width] & theirs[:height, :width]))

    def part(self, kept: np.ndarray) -> "Blob":
        """`kept` is as large as the bounding box."""
        mask = self.mask & kept
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return Blob(self.left + x, self.top + y, mask[y : y + height, x : x + width])

    def paint(self, image: np.ndarray, value: float | np.ndarray) -> None:
        image[self.window()][self.mask] = value


def connected_blobs(foreground: np.ndarray, gap: int, least_area: float) -> list[Blob]:
    """The blobs of a boolean image, once cracks narrower than `gap`, an odd number of pixels, are closed."""
    if not foreground.any():
        return []
    closed = cv2.morphologyEx(foreground.view(np.uint8), cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8))
    # Outlines cost far less than labelling every pixel. Those of holes have a parent.
    outlines, (family,) = cv2.findContours(closed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    blobs = []
    for outline in (outline for outline, (*_, parent) in zip(outlines, family, strict=True) if parent < 0):
        x, y, width, height = cv2.boundingRect(outline)
        if width * height >= least_area:
            patch = closed[y : y + height, x : x + width].copy()
            cv2.floodFill(patch, None, (outline[0, 0] - (x, y)).tolist(), (2,), flags=8)
            blobs.append(Blob(x, y, patch == 2))
    return [blob for blob in blobs if blob.area >= least_area]


def cover(blobs: list[Blob], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape[:2], bool)
    for blob in blobs:
        mask[blob.window()] |= blob.mask
    return mask


class ChangeHistory:
    """Pixel change history: 1 where there has been foreground for a while, fading to 0 where it has gone."""

    def __init__(self, shape: tuple[int, ...], rise: float, fall: float) -> None:
        """`rise` is the seconds that it takes to reach 1 on foreground, and `fall` to return to 0 off it."""
        self._rise, self._fall = rise, fall
        self.values = np.zeros(shape[:2], np.float32)

    def update(self, foreground: np.ndarray, seconds: float) -> None:
        self.values -= seconds / self._fall
        self.values += foreground * np.float32(seconds / self._rise + seconds / self._fall)
        np.clip(self.values, 0, 1, out=self.values)

    def describe(self, blob: Blob, part: Blob | None = None) -> np.ndarray:
        """A row of EVENT_COLUMNS: the blob's box, and the features of the blob or of a part of it.

        The moments are the history's centre of mass, measured from the plain one.
        """
        part = part or blob
        height, width = part.mask.shape
        x, y = _centre(part.mask)
        history_x, history_y = _centre(part.mask * (self.values[part.window()] + np.float32(1e-6)))
        fill = part.area / part.mask.size
        features = [part.left + x, part.top + y, width, height, fill, history_x - x, history_y - y]
        return np.array([*features, *blob.box], np.float32)


def _centre(weights: np.ndarray) -> tuple[float, float]:
    across, down = (weights.sum(axis=axis, dtype=float) for axis in (0, 1))
    return across @ np.arange(len(across)) / across.sum() + 0.5, down @ np.arange(len(down)) / down.sum() + 0.5
