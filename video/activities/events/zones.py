"""Regions of the picture to watch or ignore."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import cv2
import numpy as np

from vidstate.video.media.frames import Size

Zone = tuple[float, ...]  # a polygon's corners as x1, y1, x2, y2, ..., in the video's own pixels
ZoneLike = str | Sequence[float] | Sequence[Sequence[float]]


def listed(zones: Sequence[Any]) -> Sequence[ZoneLike]:
    """One rectangle or one text may stand for a list of zones."""
    return [zones] if isinstance(zones, str) or (len(zones) and isinstance(zones[0], Real)) else zones


def read_zone(given: ZoneLike, frame_size: Size) -> np.ndarray:
    """Corners from `x,y,width,height`, or from three or more corners. In text, a number may be a percentage."""
    cells = re.split(r"[\s,;]+", given.strip()) if isinstance(given, str) else [str(cell) for cell in np.ravel(given)]
    try:
        numbers = [_pixels(cell, frame_size[index % 2]) for index, cell in enumerate(cells)]
    except ValueError:
        numbers = []
    if len(numbers) < 4 or len(numbers) % 2 or not all(map(math.isfinite, numbers)):
        raise ValueError(f"the region {given!r} is neither x,y,width,height nor the x,y of three or more corners")
    if len(numbers) == 4:
        x, y, width, height = numbers
        numbers = [x, y, x + width, y, x + width, y + height, x, y + height]
    corners = np.array(numbers).reshape(-1, 2)
    on_picture = np.ptp(corners.clip(0, frame_size), axis=0)
    if not on_picture.all():
        raise ValueError(f"the region {given!r} covers none of the {frame_size[0]}×{frame_size[1]} picture")
    return corners


def watched_pixels(watch: Sequence[Zone], ignore: Sequence[Zone], frame_size: Size, size: Size) -> np.ndarray:
    """Booleans for a picture scaled to `size`: within a watched zone, if any is given, and within no ignored one."""
    mask = np.full(size[::-1], not watch, np.uint8)
    for zones, value in ((watch, 1), (ignore, 0)):
        for zone in zones:
            corners = np.reshape(zone, (-1, 2)) * size / frame_size
            cv2.fillPoly(mask, [corners.clip(-1e6, 1e6).round().astype(np.int32)], (value,))
    if not mask.any():
        raise ValueError("the ignored regions leave nothing to watch")
    return mask.view(bool)


def _pixels(cell: str, side: int) -> float:
    return float(cell[:-1]) * side / 100 if cell.endswith("%") else float(cell)
