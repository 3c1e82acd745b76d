"""Masks drawn on their frames, for the report of `propagate`."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from vidstate.video.media.encoding import jpeg
from vidstate.video.media.frames import Frame, Video, fit_size
from vidstate.video.objects.masks.files import MOST_IDS, PALETTE
from vidstate.video.objects.regions.views import VIEW_PIXELS, read_again

TINT = 0.45  # the opacity of a mask
OUTLINE_SHARE = 1 / 400  # of the picture's shorter side
# The palette is dark; these are its hues at full brightness.
BRIGHT = (PALETTE * (255 / PALETTE.max(axis=1, keepdims=True, initial=1))).astype(np.uint8)
BRIGHT[MOST_IDS - 1] = BRIGHT[1]  # a black-and-white mask has the last id, whose colour is white


def overlays(video: Video, masks: np.ndarray) -> Iterator[Frame]:
    """The video's frames with their masks drawn on them, timed from the first."""
    start = None
    for (time, image), mask in zip(read_again(video, video.size), masks, strict=False):
        start = time if start is None else start
        yield Frame(time - start, overlay(image, mask))


def overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    paint = cv2.applyColorMap(mask, BRIGHT[:, None])
    side = 1 + 2 * math.ceil(OUTLINE_SHARE * min(mask.shape) / 2)
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)) > 0
    drawn = cv2.copyTo(cv2.addWeighted(image, 1 - TINT, paint, TINT, 0), mask, image.copy())
    return cv2.copyTo(paint, mask * outline, drawn)


def thumbnail(image: np.ndarray) -> bytes:
    return jpeg(cv2.resize(image, fit_size(image.shape[1::-1], VIEW_PIXELS), interpolation=cv2.INTER_AREA))
