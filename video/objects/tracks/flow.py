"""Dense optical flow between consecutive frames, both ways."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

SMALLEST_SIDE = 32  # smaller pictures are padded, since DIS needs room for a pyramid of patches


class FramePair(NamedTuple):
    """Two consecutive RGB frames. Each flow is (height, width, 2): where a pixel goes, as x and y offsets."""

    before: np.ndarray
    after: np.ndarray
    forward: np.ndarray  # at the pixels of `before`
    backward: np.ndarray  # at the pixels of `after`


def flow_steps(images: Iterable[np.ndarray]) -> Iterator[FramePair]:
    """Dense inverse search (Kroeger et al., 2016) on each pair of images in turn."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for (before, first), (after, second) in pairwise((image, _grey(image)) for image in images):
        picture = np.s_[: before.shape[0], : before.shape[1]]
        forward, backward = (search.calc(a, b, None)[picture] for a, b in ((first, second), (second, first)))  # type: ignore[call-overload]
        yield FramePair(before, after, np.ascontiguousarray(forward), np.ascontiguousarray(backward))


def _grey(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.pad(grey, [(0, max(0, SMALLEST_SIDE - side)) for side in grey.shape], mode="edge")


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))
