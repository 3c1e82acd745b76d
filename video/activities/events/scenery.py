"""Telling visitors from scenery that moves, such as a swaying tree or an on-screen clock.

A visitor brings colours that the place did not have. Scenery only rearranges those already there, and keeps doing so.
"""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.background import Change
from vidstate.video.activities.events.blobs import SPECK, Blob, Crop
from vidstate.video.activities.events.palette import Palette, histogram, in_surplus
from vidstate.video.activities.events.pictures import differs, is_shade, spread
from vidstate.video.media.frames import TIME_SLACK

SWAY = 12  # pixels from which a piece of scenery could have come
BIN_WIDTH = 0.6  # of a colour histogram, as a share of the least contrast
NARROWEST_BIN = 4  # levels
ABSENCE_SECONDS = 300.0  # after which whatever a visitor left behind belongs to the place
FIRST_SECONDS = 20  # in which the first frame's visitors are cleared away, before any can have joined the background


# Each pixel keeps an account: a second of rearrangement earns 1, and a second under new colours costs more.
RESTLESS_CREDIT = 3.5
VISITOR_COST = 3.0
LEAST_CREDIT, MOST_CREDIT = -12.0, 30.0
FORGETTING = 1 / 120  # credit a second, so that a tree is remembered through most of an hour's calm
REACH = 4  # pixels over which an account is shared
FRINGE = 20  # pixels; around scenery lie its stray pieces, and around a visitor its limbs


class Scenery:
    def __init__(self, image: np.ndarray) -> None:
        shape = image.shape[:2]
        self.restless = np.zeros(shape, bool)
        self._fringe = self.restless
        self._empty = image.copy()  # the place without its visitors: from real frames, as averages have other colours
        self._credit = np.zeros(shape, np.float32)
        self._visited = np.full(shape, -math.inf)
        self._stirred = np.zeros(shape, bool)
        self._intruded = np.zeros(shape, bool)
        self._palette = Palette()
        self._settled = -math.inf
        self._seconds, self._restless_seconds = 0, np.zeros(shape, np.int32)

    @property
    def mostly_restless(self) -> np.ndarray:
        return self._restless_seconds > self._seconds / 3

    def new_colours(self, blob: Blob, change: Change) -> np.ndarray:
        """Where, within its box, a blob has colours that its surroundings could not have supplied."""
        window, wide = blob.window(), blob.window(SWAY)
        patch, surroundings = change.image[window], self._empty[wide]
        inner = Blob(blob.left - wide[1].start, blob.top - wide[0].start, blob.mask).window()
        step = min(max(math.ceil(change.contrast * BIN_WIDTH), NARROWEST_BIN), 255)
        new = in_surplus(patch, blob.mask, histogram(surroundings, step), step)
        new |= _out_of_range(patch, surroundings, inner, change.contrast)
        new &= blob.mask & ~is_shade(patch, self._empty[window], change.contrast)
        by_scenery = new & self._fringe[window]
        new[by_scenery] = self._palette.lacks(patch[by_scenery])
        return cv2.morphologyEx(new.view(np.uint8), cv2.MORPH_OPEN, SPECK).view(bool)

    def explains(self, motion: Blob, colours: np.ndarray) -> bool:
        """Whether motion lies by scenery, and any new `colours` (pixels × 3) that it has are that scenery's own."""
        is_near = motion.pixels(self._fringe).mean() > 0.5
        return bool(is_near and np.count_nonzero(self._palette.lacks(colours)) <= len(colours) / 2)

    def disown(self, blob: Blob) -> None:
        """Take back what was earned around something that has proved not to be scenery."""
        credit = self._credit[blob.window(REACH)]
        np.minimum(credit, 0, out=credit)

    def note_visitor(self, time: float, blob: Blob, new: np.ndarray) -> None:
        window = blob.window()
        self._visited[window][blob.mask] = time
        self._intruded[window] |= new[window] & blob.mask

    def learn(self, time: float, change: Change) -> None:
        self._stirred |= change.moving & change.foreground
        if change.relit is not None:
            self._empty = cv2.transform(self._empty, np.diag(1 / change.relit))
            self._refresh(change.image, ~spread(change.foreground, REACH))
        if time >= self._settled + 1 - TIME_SLACK:
            self._settle_accounts()
            self._settled = time
            self._palette.learn(change.image, self.restless)
            self._refresh(change.image, self._unvisited(time, change))

    def _unvisited(self, time: float, change: Change) -> np.ndarray:
        """Where the picture shows the place itself."""
        clear = ~spread(change.foreground, REACH)
        deserted = self._visited < time - ABSENCE_SECONDS
        if self._seconds > FIRST_SECONDS:  # by now a visitor may have joined the background
            clear &= deserted | ~differs(change.image, self._empty, change.contrast)
        return np.where(self.restless, deserted, clear)

    def _refresh(self, image: np.ndarray, where: np.ndarray) -> None:
        cv2.copyTo(image, where.view(np.uint8), self._empty)

    def _settle_accounts(self) -> None:
        self._credit += spread(self._stirred, REACH) & ~spread(self._intruded, FRINGE)
        self._credit -= np.float32(VISITOR_COST) * (spread(self._intruded, REACH) & (self._credit < RESTLESS_CREDIT))
        self._credit -= np.sign(self._credit) * np.float32(FORGETTING)
        np.clip(self._credit, LEAST_CREDIT, MOST_CREDIT, out=self._credit)
        self.restless = spread(self._credit >= RESTLESS_CREDIT, REACH)
        self._seconds += 1
        self._restless_seconds += self.restless
        self._fringe = spread(self.restless, FRINGE)
        self._stirred[:] = self._intruded[:] = False


def _out_of_range(patch: np.ndarray, surroundings: np.ndarray, inner: Crop, contrast: float) -> np.ndarray:
    reach = np.ones((2 * SWAY + 1, 2 * SWAY + 1), np.uint8)
    darkest, brightest = cv2.erode(surroundings, reach)[inner], cv2.dilate(surroundings, reach)[inner]
    return differs(patch, np.clip(patch, darkest, brightest), contrast)
