"""Rectangles of a frame at a chosen magnification. An object is followed in one, so its size does not matter."""

import math
from typing import NamedTuple

import cv2
import numpy as np

OBJECT_SIDE = 140  # pixels of a crop: larger objects are shrunk until their box is about this square
MARGIN = 36  # pixels of a crop around that box


class Crop(NamedTuple):
    place: np.ndarray  # 3 x 3: from its pixels' x and y to the frame's
    size: tuple[int, int]  # width and height

    @classmethod
    def whole(cls, frame: tuple[int, ...], shape: tuple[int, ...]) -> "Crop":
        """All of a frame of the first shape, as a picture of the second."""
        return cls.spanning((0, 0), frame[1::-1], (shape[1], shape[0]))

    @classmethod
    def around(cls, points: np.ndarray, frame: tuple[int, ...]) -> "Crop":
        """Around points of a frame of that shape, or at the edge beyond which they lie."""
        limits = np.array(frame[1::-1])
        low, high = np.clip([points.min(axis=0), points.max(axis=0) + 1], 0, limits)
        step = max(1.0, math.sqrt(np.prod(high - low)) / OBJECT_SIDE)
        low, high = np.clip([low - MARGIN * step, high + MARGIN * step], 0, limits).round()
        width, height = np.ceil((high - low) / step).astype(int).tolist()
        return cls.spanning(low, high - low, (width, height))

    @classmethod
    def spanning(
        cls, corner: np.ndarray | tuple[int, ...], extent: np.ndarray | tuple[int, ...], size: tuple[int, int]
    ) -> "Crop":
        step = np.divide(extent, size)
        return cls(np.vstack([np.column_stack([np.diag(step), corner + (step - 1) / 2]), (0, 0, 1)]), size)

    @property
    def step(self) -> np.ndarray:
        """The frame's pixels to each of its own, across and down."""
        return np.hypot(*self.place[:2, :2])

    def moved(self, motion: np.ndarray) -> "Crop":
        """By a 3 x 3 affine map of the frame."""
        return self._replace(place=motion @ self.place)

    def resized(self, shape: tuple[int, ...]) -> "Crop":
        """The same rectangle, as a picture of that shape."""
        inner = Crop.whole(self.size[::-1], shape)
        return inner._replace(place=self.place @ inner.place)

    def part(self, other: "Crop") -> tuple[tuple[slice, slice], "Crop"]:
        """The rows and columns of this crop that lie in another, and those as a crop."""
        corners = self.own(other.in_frame(np.array([(0, 0), other.size]) - 0.5)) + 0.5
        (left, top), (right, bottom) = np.clip([np.floor(corners[0]), np.ceil(corners[1])], 0, self.size).astype(int)
        size = int(right - left), int(bottom - top)
        return np.s_[top:bottom, left:right], Crop(self.place @ translation(np.array([left, top])), size)

    def take(self, picture: np.ndarray, source: "Crop", border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        """What this crop shows of a picture of `source`."""
        into = (np.linalg.inv(source.place) @ self.place)[:2]
        return cv2.warpAffine(
            picture, into, self.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
        )

    def in_frame(self, xy: np.ndarray) -> np.ndarray:
        return mapped(self.place, xy)

    def own(self, xy: np.ndarray) -> np.ndarray:
        """Points of the frame in its own pixels."""
        return mapped(np.linalg.inv(self.place), xy)

    def corners(self, area: np.ndarray) -> np.ndarray:
        """(2, 2): those of a boolean area's box, in the frame."""
        left, top, width, height = cv2.boundingRect(area.view(np.uint8))
        return self.in_frame(np.array([(left, top), (left + width - 1, top + height - 1)]))


def mapped(affine: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Points, as (points, 2) or a picture of them, under a 3 x 3 affine map."""
    if not xy.size:
        return xy.astype(np.float32)
    return cv2.transform(xy.astype(np.float32, copy=False).reshape(1, -1, 2), affine[:2]).reshape(xy.shape)


def translation(offset: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]], float)


def distance_to(area: np.ndarray) -> np.ndarray:
    """Each pixel's distance to a boolean area; enormous if that is empty."""
    return cv2.distanceTransform((~area).view(np.uint8), cv2.DIST_L2, 3)
