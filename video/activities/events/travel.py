"""How far a patch has gone in one direction. Scenery sways back, but a lorry that pulls out slowly does not."""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.motion import MOTION_SECONDS
from vidstate.video.media.frames import TIME_SLACK

FAR = 12.0  # pixels, which no swaying adds up to
MEMORY_SECONDS = 20.0  # so that small errors do not add up either
POINTS = 24  # followed in each blob
RIGID_SHARE = 0.7  # of them must move alike,
ALIKE = 0.4  # to within this share of their shift
WINDOW = (11, 11)


class Travel:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._gone = np.zeros((*shape, 2), np.float32)  # x and y, for whatever covers each pixel
        self._last: tuple[float, np.ndarray] | None = None

    def has_gone_far(self, blob: Blob) -> bool:
        return bool(np.linalg.norm(blob.pixels(self._gone).mean(axis=0)) > FAR)

    def follow(self, time: float, picture: np.ndarray, moving: np.ndarray, blobs: list[Blob]) -> None:
        """Add each blob's shift since the grey picture last followed."""
        then, earlier = self._last or (-math.inf, picture)
        if time - then < MOTION_SECONDS - TIME_SLACK:
            return
        self._last = time, picture
        self._gone *= math.exp((then - time) / MEMORY_SECONDS)
        for blob in blobs:
            blob.paint(self._gone, blob.pixels(self._gone).mean(axis=0) + _rigid_shift(blob, moving, picture, earlier))


def _rigid_shift(blob: Blob, moving: np.ndarray, picture: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Zero, unless the blob's moving pixels move as one."""
    places = np.argwhere(blob.mask & moving[blob.window()])[:, ::-1] + (blob.left, blob.top)
    points = places[np.linspace(0, len(places) - 1, POINTS).astype(int)].astype(np.float32)
    origins, *_ = cv2.calcOpticalFlowPyrLK(picture, earlier, points, points.copy(), winSize=WINDOW, maxLevel=2)
    shifts = points - origins
    shift = np.median(shifts, axis=0)
    is_rigid = np.mean(np.linalg.norm(shifts - shift, axis=1) <= ALIKE * np.linalg.norm(shift)) >= RIGID_SHARE
    return shift if is_rigid else np.zeros(2)
