"""Pictures for the reports of `regions` and `propagate`."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.masks.files import MOST_IDS, PALETTE
from vidstate.video.media.encoding import jpeg
from vidstate.video.media.frames import Frame, Outcome, Size, Video, fit_size
from vidstate.video.spacetime.stitching import Regions

VIEW_PIXELS = 640 * 360
MOST_FRAMES = 120  # a longer clip is shown at every so many frames, which keeps the page small
TINT = 0.45  # the opacity of a mask
OUTLINE_SHARE = 1 / 400  # of the picture's shorter side
# The palette is dark; these are its hues at full brightness.
BRIGHT = (PALETTE * (255 / PALETTE.max(axis=1, keepdims=True, initial=1))).astype(np.uint8)
BRIGHT[MOST_IDS - 1] = BRIGHT[1]  # a black-and-white mask has the last id, whose colour is nearly white


class Shown(NamedTuple):
    """The part of a hierarchy that the viewer holds, with its regions numbered afresh."""

    frames: range
    pictures: list[bytes]  # JPEG
    labels: np.ndarray
    parents: list[np.ndarray]  # for each level but the last, the region of the next level that holds each of its own


def shown_regions(result: Regions, video: Video) -> Shown:
    frames = range(0, len(result.labels), math.ceil(len(result.labels) / MOST_FRAMES))
    read = islice(_frames(video, fit_size(video.size, VIEW_PIXELS)), 0, frames.stop, frames.step)
    is_shown = np.zeros(result.levels.shape[1], bool)
    is_shown[result.labels[:: frames.step]] = True
    levels = [np.unique_all(level) for level in result.levels[:, is_shown]]
    parents = [coarser.inverse_indices[finer.indices] for finer, coarser in pairwise(levels)]
    labels = (np.cumsum(is_shown, dtype=np.int32) - 1)[result.labels[:: frames.step]]
    return Shown(frames, [jpeg(image) for _, image in read], labels, parents)


def overlays(video: Video, masks: np.ndarray) -> Iterator[Frame]:
    """The video's frames with their masks drawn on them."""
    for (time, image), mask in zip(_frames(video, video.size), masks, strict=False):
        yield Frame(time, overlay(image, mask))


def overlay(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    paint = cv2.applyColorMap(mask, BRIGHT[:, None])
    side = 1 + 2 * math.ceil(OUTLINE_SHARE * min(mask.shape) / 2)
    outline = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)) > 0
    drawn = cv2.copyTo(cv2.addWeighted(image, 1 - TINT, paint, TINT, 0), mask, image.copy())
    return cv2.copyTo(paint, mask * outline, drawn)


def thumbnail(image: np.ndarray) -> bytes:
    return jpeg(cv2.resize(image, fit_size(image.shape[1::-1], VIEW_PIXELS), interpolation=cv2.INTER_AREA))


def _frames(video: Video, size: Size) -> Iterator[Frame]:
    return video.frames(size, outcome=Outcome())  # the first reading has told of any damage
