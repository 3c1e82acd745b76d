"""What SAM 2 outlines when it is pointed at the pieces of moving layers in one frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.objects.masks.crops import Crop, distance_to
from vidstate.video.objects.masks.odds import Odds
from vidstate.video.objects.sam.adapter import Sam
from vidstate.video.objects.sam.keys import View

SPECK = 0.001  # the share of the picture below which a piece is too small to point at
POINTS = 4  # in a piece


class Proposal(NamedTuple):
    odds: Odds
    worth: float  # its pixels in the piece less its others, as a share of the picture, times how crisp it is


def propose(sam: Sam, image: np.ndarray, moving: np.ndarray) -> Iterator[Proposal]:
    """`moving` has each pixel's moving layer, from 1, at any size. A thing with its reflection is seldom crisp."""
    whole = Crop.whole(image.shape, moving.shape)
    for piece in pieces(moving):
        view = View(image.shape)
        view.aim([Odds(whole, piece)])
        box, points = view.crop.own(whole.corners(piece)), view.crop.own(whole.in_frame(_deepest(piece)))
        readings, ious = sam.outline(view.picture(image), box, points)
        for odds in map(view.odds, readings[ious > 0.5]):
            area, crispness = odds.within(whole) > 0, np.sum(odds.values > 1) / (1 + np.sum(odds.values > -1))
            if (worth := crispness * (np.mean(area & piece) - np.mean(area & ~piece))) >= SPECK:
                yield Proposal(odds, worth)


def pieces(moving: np.ndarray) -> Iterator[np.ndarray]:
    for layer in np.unique(moving[moving > 0]):
        _, piece, stats, _ = cv2.connectedComponentsWithStats((moving == layer).view(np.uint8))
        yield from (piece == own for own in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= SPECK * moving.size) + 1)


def _deepest(piece: np.ndarray) -> np.ndarray:
    """(points, 2): each as far as it can be from the outline and from those before it."""
    outside, points = np.pad(~piece, 1, constant_values=True), []
    for _ in range(POINTS):
        row, column = divmod(int(distance_to(outside).argmax()), outside.shape[1])
        outside[row, column] = True
        points.append((column - 1, row - 1))
    return np.array(points)
