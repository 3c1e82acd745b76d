"""Whether a picture shows the view that a scene was learnt on, in any light and with something in front of it."""

import math

import cv2
import numpy as np

from vidstate.video.media.frames import Frame, Size

SIDE, TILES = 48, 4  # a view is a square of grey pixels, compared in this many tiles each way
FLAT = 1.0  # grey levels of detail, below which a tile says nothing
ALIKE = 0.5  # the correlation of a tile's detail, which a quarter of the tiles must reach
LASTING = 0.9  # that between a view's two medians, for a tile to be judged
SAMPLES, SPACING = 10, 0.5  # frames, and the seconds between them
SAME_SHAPE = 0.05  # the difference of aspect ratio up to which two videos may be one camera's


class ViewFinder:
    """Gathers a view from the first frames that show anything.

    A view is two medians, of alternate samples. What they do not share is noise, or something that moves.
    """

    def __init__(self) -> None:
        self._samples: list[np.ndarray] = []
        self._due = -math.inf

    @property
    def is_ready(self) -> bool:
        return len(self._samples) == SAMPLES

    @property
    def view(self) -> np.ndarray:
        if len(self._samples) < 2:
            return np.zeros((2, SIDE, SIDE), np.uint8)
        return np.array([np.median(self._samples[first::2], axis=0) for first in (0, 1)], np.uint8)

    def add(self, frame: Frame) -> None:
        if not self.is_ready and frame.time >= self._due:
            sample = cv2.resize(
                cv2.cvtColor(frame.image, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA
            )
            self._samples += [sample] if sample.std() > FLAT else []
            self._due = frame.time + SPACING


def is_same_shape(one: Size, other: Size) -> bool:
    return math.isclose(one[0] / one[1], other[0] / other[1], rel_tol=SAME_SHAPE)


def is_same_view(one: np.ndarray, other: np.ndarray) -> bool:
    telling = (_likeness(*one) > LASTING) & (_likeness(*other) > LASTING)
    if telling.sum() < TILES:  # too dark, plain or noisy to judge
        return True
    return bool(np.mean(_likeness(one.mean(axis=0), other.mean(axis=0))[telling] > ALIKE) >= 1 / TILES)


def _likeness(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The correlation of each tile's detail, or 0 where either has none."""
    ours, theirs = _detail(one), _detail(other)
    spreads = np.array([ours.std(axis=1), theirs.std(axis=1)])
    return (ours * theirs).mean(axis=1) / spreads.clip(FLAT).prod(axis=0) * (spreads.min(axis=0) > FLAT)


def _detail(view: np.ndarray) -> np.ndarray:
    """(tiles, pixels), without the broad shading that a change of light alters."""
    levels = view.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 1) - cv2.GaussianBlur(levels, (0, 0), 2)
    tiles = detail.reshape(TILES, SIDE // TILES, TILES, -1).swapaxes(1, 2).reshape(TILES**2, -1)
    return tiles - tiles.mean(axis=1, keepdims=True)
