"""The pictures on which the default detector works: one size and colour space, whatever the camera."""

import math
from functools import cached_property

import cv2
import numpy as np

from vidstate.video.activities.events.sight import Sight

LUMA = np.array([0.299, 0.587, 0.114])
# Rec. 601's Y, Cb and Cr with no offsets, so that light scales all three.
TO_YCBCR = np.array([LUMA, ([0, 0, 1] - LUMA) / 1.772, ([1, 0, 0] - LUMA) / 1.402], np.float32)
CHANNEL_SUM = np.ones((1, 3), np.float32)


class Grid:
    def __init__(self, watched: np.ndarray, sight: Sight) -> None:
        height, width = watched.shape
        cell, zoom = 2 ** (sight.scales - 1), math.sqrt(sight.grid_pixels / watched.size)
        self.size = tuple(cell * max(round(side * zoom / cell), 1) for side in (width, height))
        touched = cv2.resize(watched.astype(np.float32), self.size, interpolation=cv2.INTER_AREA) > 0
        inner = ~spread(~touched, sight.gap - 1)  # the blurred fringe of a thing outside a region is not within it
        self.watched = inner if inner.any() else touched
        across, down = width / self.size[0], height / self.size[1]
        self.pixel_area = across * down
        self.to_frame = np.array([across, down] * 2 + [1] + [across, down] * 3, np.float32)  # for EVENT_COLUMNS
        self._frame_size = width, height

    def fitted(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, self.size)

    def frame_mask(self, mask: np.ndarray) -> np.ndarray:
        return resized(mask, self._frame_size[::-1])


class Picture:
    """A picture on the grid, in YCbCr, with the small copies from which its light is read."""

    def __init__(self, pixels: np.ndarray, sight: Sight) -> None:
        self.pixels, self._sight = pixels, sight

    @classmethod
    def of(cls, image: np.ndarray, sight: Sight) -> "Picture":
        """From RGB bytes."""
        return cls(cv2.transform(image.astype(np.float32), TO_YCBCR), sight)

    @cached_property
    def small(self) -> np.ndarray:
        small = self.pixels
        for _ in range(self._sight.scales - 2):
            small = cv2.resize(small, None, fx=0.5, fy=0.5)
        return small

    @cached_property
    def cells(self) -> np.ndarray:
        return cv2.resize(self.small, None, fx=0.5, fy=0.5)

    @cached_property
    def peak(self) -> float:
        return float(self.cells[..., 0].max())

    @property
    def brightness(self) -> float:
        """The share of their full values that the least contrast and motion have here."""
        return max(self.peak, self._sight.darkest) / 255


def luma(pixels: np.ndarray) -> np.ndarray:
    return cv2.extractChannel(pixels, 0)


def pyramid(picture: np.ndarray, scales: int) -> list[np.ndarray]:
    levels = [picture]
    while len(levels) < scales:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def energy(picture: np.ndarray) -> np.ndarray:
    """The squared length of each pixel's colour."""
    return cv2.transform(picture * picture, CHANNEL_SUM)


def resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if mask.shape == shape[:2]:
        return mask
    if not mask.any():
        return np.zeros(shape[:2], bool)
    return cv2.resize(mask.view(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def spread(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(pixels)).view(bool)


def bridged(mask: np.ndarray, radius: int) -> np.ndarray:
    """A morphological closing that takes everything outside the mask to be empty."""
    padded = cv2.copyMakeBorder(mask.view(np.uint8), radius, radius, radius, radius, cv2.BORDER_CONSTANT)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square(radius))[radius:-radius, radius:-radius].view(bool)


def square(radius: int) -> np.ndarray:
    return np.ones((2 * radius + 1, 2 * radius + 1), np.uint8)


def sway_kernel(scale: int, sight: Sight) -> np.ndarray:
    return square(math.ceil(sight.sway / 2**scale))


def median(values: np.ndarray) -> float:
    """At a fraction of the cost of NumPy's on arrays this small."""
    return float(np.sort(values, axis=None)[values.size // 2])
