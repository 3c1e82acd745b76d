"""Whether a picture shows the view that a scene was learnt on, in any light and with something in front of it."""

import math

import cv2
import numpy as np

from vidstate.video.media.frames import Size

SIDE, TILES = 48, 4  # a view is a square of grey pixels, compared in this many tiles each way
FLAT = 1.0  # grey levels of detail, below which a tile says nothing
ALIKE = 0.5  # the correlation of a tile's detail, which a quarter of the tiles must reach
SAME_SHAPE = 0.05  # the difference of aspect ratio up to which two videos may be one camera's


def view_of(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def is_same_shape(one: Size, other: Size) -> bool:
    return math.isclose(one[0] / one[1], other[0] / other[1], rel_tol=SAME_SHAPE)


def is_same_view(one: np.ndarray, other: np.ndarray) -> bool:
    ours, theirs = _detail(one), _detail(other)
    telling = np.minimum(ours.std(axis=1), theirs.std(axis=1)) > FLAT
    if telling.sum() < TILES:  # too dark or too plain to judge
        return True
    correlations = (ours * theirs).mean(axis=1)[telling] / (ours.std(axis=1) * theirs.std(axis=1))[telling]
    return bool(np.mean(correlations > ALIKE) >= 1 / TILES)


def _detail(view: np.ndarray) -> np.ndarray:
    """(tiles, pixels), without the broad shading that a change of light alters."""
    levels = view.astype(np.float32)
    detail = cv2.GaussianBlur(levels, (0, 0), 1) - cv2.GaussianBlur(levels, (0, 0), 2)
    tiles = detail.reshape(TILES, SIDE // TILES, TILES, -1).swapaxes(1, 2).reshape(TILES**2, -1)
    return tiles - tiles.mean(axis=1, keepdims=True)
