"""What differs from the scene at rest and what moves, whatever the exposure, the light and the noise."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.blobs import SPECK, Blob
from vidstate.video.exposure import BLACK_LEVEL, UNCHANGED, match_exposure
from vidstate.video.shake import Anchor, moved_back

SAMPLE = (slice(4, None, 8), slice(4, None, 8))  # enough pixels for a median
WELL_LIT = 160.0  # the bright end of a picture for which the floors below are set; they shrink in a darker one
DIMMEST = 0.3  # but not below this share, where compression leaves steps as large

LEAST_CONTRAST = 16.0  # colour distance from the background that makes foreground
CONTRAST_OVER_NOISE = 6.0
BYTE_UNIT = 32
SHADE = 0.2  # a change of brightness by less than this share, in the same hue, may be light or shadow
LEAST_MOTION = 6.0  # grey levels of fine change that make a pixel move
MOTION_OVER_NOISE = 5.5  # times the mean change, which is 4.4 standard deviations
MOTION_SECONDS = 0.5  # how far back a frame is compared
SOFT_LIGHT = (9, 9)  # change smoother than this is light, not motion
NOISE_CELL = 16  # pixels on the side of a patch whose noise is measured
NOISE_SECONDS = 5.0

DRIFT_SECONDS = 30.0  # how slowly the background follows the picture
ABSORB_SECONDS = 2.0  # how quickly it takes in foreground that has come to rest
UPDATE_SECONDS = 0.5  # it changes too slowly to need every frame
STIR_REACH = np.ones((15, 15), np.uint8)  # motion keeps the foreground this near it out of the background

SHAKE_SECONDS = 30.0  # for which shake is expected to go on, and after which the corners are chosen again
SHAKE_SLACK = 0.2  # of the contrast across an edge, which a shaken picture may change by even once it is steadied
LEAST_TELLING = 0.25  # of the picture must be background, for the exposure to be read from that alone
RELIGHT_GAIN = 2.0  # a change of exposure past which the background is taken afresh,
RELIGHT_JUMP = 1.25  # or this one between two frames,
RELIGHT_SHARE = 0.3  # or this share of the picture changing,
SAME_EDGES = 0.5  # provided that the edges still correlate this well: otherwise something large is in view


class Change(NamedTuple):
    image: np.ndarray  # the frame, smoothed and brought to the background's exposure
    foreground: np.ndarray
    moving: np.ndarray
    contrast: float  # the least difference of colour that is not noise
    murky: bool  # too dark or noisy to show a person's small movements
    relit: np.ndarray | None  # if the background was taken afresh, the gain that led from the new light to the old


class Background:
    def __init__(self, opening: Sequence[np.ndarray]) -> None:
        """Start from the median of the opening frames."""
        self._take(smooth(np.median(opening, axis=0).astype(np.uint8)).astype(np.float32))
        shape = self.image.shape[:2]
        self._stirred = np.full(shape, -math.inf)  # when each pixel last had motion near it
        self._foreground = np.zeros(shape, bool)
        self._past: deque[tuple[float, np.ndarray]] = deque()
        self._updated = self._shaken = self._anchored = -math.inf
        self._gain, self._curves = np.ones(3), UNCHANGED
        first, last = (cv2.cvtColor(smooth(opening[index]), cv2.COLOR_RGB2GRAY) for index in (0, -1))
        self._noise = float(np.median(_by_cell(fine_change(last, first))))

    def compare(self, time: float, frame: np.ndarray) -> Change:
        image, relit = self._expose(self._steadied(time, smooth(frame)))
        foreground = differs(image, self.image, self._contrast)
        if self._updated == -math.inf:  # nothing can have been seen to move yet
            self._stirred[foreground] = self._updated = time
        moving, murky = self._motion(time, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        self._foreground = foreground
        return Change(image, foreground, moving, self._contrast, murky, relit)

    def hold(self, time: float, change: Change, mover: Blob) -> None:
        """Keep the parts of a blob that move, or have just arrived, out of the background."""
        window = mover.window()
        near_motion = cv2.dilate(change.moving[window].view(np.uint8), STIR_REACH).view(bool)
        covered = cv2.absdiff(self._past[-1][1][window], self._past[0][1][window]) > change.contrast / 3
        self._stirred[window][mover.mask & (near_motion | covered)] = time

    def let_go(self, ghost: Blob) -> None:
        ghost.paint(self._stirred, -math.inf)

    def is_due(self, time: float) -> bool:
        return time - self._updated >= UPDATE_SECONDS - 1e-3

    def learn(self, time: float, change: Change, patience: float) -> None:
        """Follow the picture, except for foreground that was held within `patience` seconds."""
        elapsed = min(time - self._updated, ABSORB_SECONDS)
        self._updated = time
        at_rest = change.foreground & (self._stirred < time - patience)
        if (change.foreground & ~at_rest).any():
            at_rest |= change.foreground & is_shade(change.image, self.image, change.contrast)
        for mask, seconds in ((~change.foreground, DRIFT_SECONDS), (at_rest, ABSORB_SECONDS)):
            cv2.accumulateWeighted(change.image, self._mean, -math.expm1(-elapsed / seconds), mask.view(np.uint8))
        self._take(self._mean)

    def _take(self, mean: np.ndarray) -> None:
        self._mean = mean
        self.image = cv2.convertScaleAbs(mean)
        brightest = np.sort(self.image[SAMPLE].max(axis=2), axis=None)
        self.light = min(max(float(brightest[len(brightest) * 9 // 10]) / WELL_LIT, DIMMEST), 1.0)

    def _steadied(self, time: float, image: np.ndarray) -> np.ndarray:
        """Shake is looked for in every frame once it has been seen, and otherwise only now and then."""
        expected = time - self._shaken < SHAKE_SECONDS
        if not expected and not self.is_due(time):
            return image
        if time - self._anchored > SHAKE_SECONDS:
            self._anchor, self._anchored = Anchor(self.image), time
        shift = self._anchor.shift(cv2.LUT(image, self._curves), expected)
        if shift is None:
            return image
        self._shaken = time
        return moved_back(image, shift)

    def _expose(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The image at the background's exposure, and the gain if the light changed too much for that."""
        reference = self._mean[SAMPLE]
        # Black borders do not follow the exposure, and foreground says nothing of it.
        lit = reference.sum(axis=2) > 3 * BLACK_LEVEL
        telling = lit & ~self._foreground[SAMPLE]
        is_crowded = telling.sum() <= LEAST_TELLING * lit.sum()
        telling = lit if is_crowded else telling
        gain, curves = match_exposure(image[SAMPLE][telling], reference[telling])
        matched = cv2.LUT(image, curves)
        changed = differs(matched[SAMPLE], self.image[SAMPLE], self._contrast).mean()
        strain = np.abs(np.log([gain, gain / self._gain])).max(axis=1)
        if changed < RELIGHT_SHARE and (strain < np.log([RELIGHT_GAIN, RELIGHT_JUMP])).all():
            self._gain, self._curves = gain, curves
            return matched, None
        if self._is_same_view(matched, changed):
            self._relight(image, gain)
            return image, gain
        if is_crowded or changed > 0.5:  # the exposure was read from the thing in view
            return cv2.LUT(image, self._curves), None
        self._gain, self._curves = gain, curves
        return matched, None

    @property
    def _contrast(self) -> float:
        return max(LEAST_CONTRAST * self.light, CONTRAST_OVER_NOISE * self._noise)

    def _is_same_view(self, image: np.ndarray, changed: float) -> bool:
        now, before = _edges(image), _edges(self.image)
        if not self._past or min(now.std(), before.std()) < self._noise + 0.5:
            return True  # out of darkness or into it, there are no edges to compare
        where = differs(image, self.image, self._contrast) if changed >= RELIGHT_SHARE else slice(None)
        now, before = now[where].ravel(), before[where].ravel()
        return bool(now @ before > SAME_EDGES * np.linalg.norm(now) * np.linalg.norm(before))

    def _relight(self, image: np.ndarray, gain: np.ndarray) -> None:
        """Take the picture as the background, except behind what was moving before the light changed."""
        visitors = self._foreground & (self._stirred > self._updated - DRIFT_SECONDS)
        hidden = cv2.dilate(visitors.view(np.uint8), SPECK).view(bool)
        self._take(np.where(hidden[..., None], self._mean / gain, image).astype(np.float32))
        self._past.clear()
        self._anchored = -math.inf
        self._gain, self._curves = np.ones(3), UNCHANGED

    def _motion(self, time: float, grey: np.ndarray) -> tuple[np.ndarray, bool]:
        while len(self._past) > 1 and self._past[1][0] <= time - MOTION_SECONDS + 1e-3:
            self._past.popleft()
        elapsed = time - self._past[-1][0] if self._past else 0.0
        self._past.append((time, grey))
        change = fine_change(grey, self._past[0][1])
        # The noise is that of the noisier parts of the picture, or of all of it when a key frame renews the grain.
        cells = _by_cell(change)
        clear = _by_cell(self._foreground.astype(np.float32)) < 0.5
        cells = np.sort(cells[clear] if clear.any() else cells, axis=None)
        self._noise += -math.expm1(-elapsed / NOISE_SECONDS) * (float(cells[len(cells) * 3 // 4]) - self._noise)
        noise_floor = MOTION_OVER_NOISE * max(self._noise, float(cells[len(cells) // 2]))
        threshold = max(LEAST_MOTION * self.light, noise_floor)
        if time - self._shaken < SHAKE_SECONDS:
            change -= np.float32(SHAKE_SLACK) * cv2.morphologyEx(self._past[0][1], cv2.MORPH_GRADIENT, SPECK)
        return change > threshold, max(threshold, LEAST_MOTION) > 1.5 * LEAST_MOTION * self.light


def differs(image: np.ndarray, other: np.ndarray, distance: float) -> np.ndarray:
    """Where two images' colours lie more than `distance` apart. The squares are scaled to fit in bytes, for speed."""
    difference = cv2.absdiff(image, other)
    red, green, blue = cv2.split(cv2.multiply(difference, difference, scale=BYTE_UNIT / distance**2))
    return cv2.add(cv2.add(red, green), blue) > BYTE_UNIT


def is_shade(patch: np.ndarray, behind: np.ndarray, contrast: float) -> np.ndarray:
    now, before = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) + 1 for image in (patch, behind))
    ratio = np.clip(now / before, 1 - SHADE, 1 + SHADE)
    shaded = cv2.multiply(behind, cv2.merge([ratio] * 3), dtype=cv2.CV_8U)
    return ~differs(patch, shaded, contrast / 2)


def smooth(image: np.ndarray) -> np.ndarray:
    """The median removes streaks of rain and hot pixels, and the mean grain."""
    return cv2.blur(cv2.medianBlur(image, 3), (3, 3))


def fine_change(grey: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The difference that remains once both are brought to the same local brightness, which cancels passing shade."""
    now, before = (image + np.float32(BLACK_LEVEL) for image in (grey, earlier))
    light_now, light_before = cv2.blur(now, SOFT_LIGHT), cv2.blur(before, SOFT_LIGHT)
    return cv2.divide(cv2.absdiff(now * light_before, before * light_now), light_now + light_before, scale=2)


def _edges(image: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, SOFT_LIGHT)


def _by_cell(values: np.ndarray) -> np.ndarray:
    rows, columns = (max(side // NOISE_CELL, 1) for side in values.shape)
    whole_cells = values[: rows * NOISE_CELL, : columns * NOISE_CELL]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
