"""What differs from the scene at rest and what moves, whatever the exposure, the light and the noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.exposure import BLACK_LEVEL, UNCHANGED, match_exposure
from vidstate.video.activities.events.motion import LEAST_MOTION, SOFT_LIGHT, WELL_LIT, Motion
from vidstate.video.activities.events.pictures import differs, grey, is_shade, smooth, spread
from vidstate.video.activities.events.shake import Steadier
from vidstate.video.media.frames import TIME_SLACK

SAMPLE = (slice(4, None, 8), slice(4, None, 8))  # enough pixels for a median
DIMMEST = 0.3  # the share of their well-lit values to which the least contrast and motion may shrink
MURKY = 1.5  # noise or darkness that makes motion this many times harder to see
FAINT = 12.0  # times the least motion: the contrast below which such a picture hides a thing's small movements

LEAST_CONTRAST = 16.0  # colour distance from the background that makes foreground
CONTRAST_OVER_NOISE = 6.0

DRIFT_SECONDS = 30.0  # how slowly the background follows the picture
ABSORB_SECONDS = 2.0  # how quickly it takes in foreground that has come to rest
UPDATE_SECONDS = 0.5  # it changes too slowly to need every frame
HOLD_REACH = 7  # pixels; motion keeps the foreground this near it out of the background

STEADY_COLOUR = 0.25  # levels; while the mean colour strays by less, the exposure is read only as the background learns
LEAST_TELLING = 0.25  # of the picture must be background, for the exposure to be read from that alone
RELIGHT_GAIN = 2.0  # a change of exposure past which the background is taken afresh,
RELIGHT_JUMP = 1.25  # or this one between two frames,
RELIGHT_SHARE = 0.3  # or this share of the picture changing,
SAME_EDGES = 0.5  # provided that the edges still correlate this well: otherwise something large is in view
FEATURELESS = 0.5  # grey levels of edge above the noise, below which a picture is blank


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
        shape = self._image.shape[:2]
        self._motion = Motion(grey(smooth(opening[0])), grey(smooth(opening[-1])))
        self._steadier = Steadier()
        self._held = np.full(shape, -math.inf)  # when each pixel last had motion near it
        self._foreground = np.zeros(shape, bool)
        self._updated = -math.inf
        self._gain, self._curves = np.ones(3), UNCHANGED
        self._metered = np.full(3, math.inf)  # the mean colour of the picture from which those were last read

    def compare(self, time: float, frame: np.ndarray) -> Change:
        image = smooth(frame)
        if self._steadier.is_shaking(time) or self.is_due(time):
            image = self._steadier.steady(time, image, self._curves, self._image)
        levels = grey(image)
        image, relit = self._expose(time, image)
        # Motion takes one gain for all levels: a tone curve that wavers would make still, bright things flicker.
        levels = cv2.convertScaleAbs(levels, alpha=float(self._gain.mean()))
        foreground = differs(image, self._image, self._contrast)
        if self._updated == -math.inf:  # nothing can have been seen to move yet
            self._held[foreground] = self._updated = time
        moving = self._moving(time, levels, foreground)
        self._foreground = foreground
        murky = self._visible_motion > MURKY * LEAST_MOTION * self._light
        return Change(image, foreground, moving, self._contrast, murky, relit)

    def is_faint(self, blob: Blob, change: Change) -> bool:
        difference = cv2.absdiff(grey(change.image[blob.window()]), grey(self._image[blob.window()]))
        return bool(np.median(difference[blob.mask]) < FAINT * self._visible_motion)

    def hold(self, time: float, change: Change, mover: Blob) -> None:
        """Keep the parts of a blob that move, or have just arrived, out of the background."""
        window = mover.window()
        arrived = self._motion.difference(window) > change.contrast / 3
        self._held[window][mover.mask & (spread(change.moving[window], HOLD_REACH) | arrived)] = time

    def held_since(self, time: float, blob: Blob) -> Blob:
        """The part of a blob that has been held since then."""
        recent = blob.mask & (self._held[blob.window()] > time)
        x, y, width, height = cv2.boundingRect(recent.view(np.uint8))
        return Blob(blob.left + x, blob.top + y, recent[y : y + height, x : x + width])

    def let_go(self, ghost: Blob) -> None:
        ghost.paint(self._held, -math.inf)

    def is_due(self, time: float) -> bool:
        return time - self._updated >= UPDATE_SECONDS - TIME_SLACK

    def learn(self, time: float, change: Change, patience: float) -> None:
        """Follow the picture, except for foreground that was held within `patience` seconds."""
        elapsed = min(time - self._updated, ABSORB_SECONDS)
        self._updated = time
        at_rest = change.foreground & (self._held < time - patience)
        if (change.foreground & ~at_rest).any():
            at_rest |= change.foreground & is_shade(change.image, self._image, change.contrast)
        for mask, seconds in ((~change.foreground, DRIFT_SECONDS), (at_rest, ABSORB_SECONDS)):
            cv2.accumulateWeighted(change.image, self._mean, -math.expm1(-elapsed / seconds), mask.view(np.uint8))
        self._take(self._mean)

    def _take(self, mean: np.ndarray) -> None:
        self._mean = mean
        self._image = cv2.convertScaleAbs(mean)
        brightest = np.sort(self._image[SAMPLE].max(axis=2), axis=None)
        self._light = min(max(float(brightest[len(brightest) * 9 // 10]) / WELL_LIT, DIMMEST), 1.0)

    @property
    def _contrast(self) -> float:
        return max(LEAST_CONTRAST * self._light, CONTRAST_OVER_NOISE * self._motion.noise)

    @property
    def _visible_motion(self) -> float:
        """Compression smooths away less than the usual floor, however quiet the picture seems."""
        return max(self._motion.threshold, LEAST_MOTION)

    def _moving(self, time: float, levels: np.ndarray, foreground: np.ndarray) -> np.ndarray:
        """Motion counts only on foreground. Without any, it is measured just often enough to follow the noise."""
        if foreground.any() or self.is_due(time):
            return self._motion.update(time, levels, self._foreground, self._light, self._steadier.is_shaking(time))
        self._motion.remember(time, levels)
        return np.zeros_like(foreground)

    def _expose(self, time: float, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The image at the background's exposure, and the gain if the light changed too much for that."""
        colour = np.array(cv2.mean(image[SAMPLE])[:3])
        if not self.is_due(time) and abs(colour - self._metered).max() < STEADY_COLOUR * self._light:
            return cv2.LUT(image, self._curves), None
        self._metered = colour
        return self._meter(image)

    def _meter(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        reference = self._mean[SAMPLE]
        # Black borders do not follow the exposure, and foreground says nothing of it.
        lit = reference.sum(axis=2) > 3 * BLACK_LEVEL
        telling = lit & ~self._foreground[SAMPLE]
        is_crowded = telling.sum() <= LEAST_TELLING * lit.sum()
        telling = lit if is_crowded else telling
        gain, curves = match_exposure(image[SAMPLE][telling], reference[telling])
        matched = cv2.LUT(image, curves)
        changed = differs(matched[SAMPLE], self._image[SAMPLE], self._contrast).mean()
        if changed >= RELIGHT_SHARE or _exceeds(gain, RELIGHT_GAIN) or _exceeds(gain / self._gain, RELIGHT_JUMP):
            if self._is_same_view(matched, changed):
                self._relight(image, gain)
                return image, gain
            if is_crowded or changed > 0.5:  # the medians were those of the thing in view
                return cv2.LUT(image, self._curves), None
        self._gain, self._curves = gain, curves
        return matched, None

    def _is_same_view(self, image: np.ndarray, changed: float) -> bool:
        now, before = _edges(image), _edges(self._image)
        if not self._motion.has_past or min(now.std(), before.std()) < self._motion.noise + FEATURELESS:
            return True  # out of darkness or into it, there are no edges to compare
        where = differs(image, self._image, self._contrast) if changed >= RELIGHT_SHARE else slice(None)
        now, before = now[where].ravel(), before[where].ravel()
        return bool(now @ before > SAME_EDGES * np.linalg.norm(now) * np.linalg.norm(before))

    def _relight(self, image: np.ndarray, gain: np.ndarray) -> None:
        """Take the picture as the background, except behind what was moving before the light changed."""
        visitors = self._foreground & (self._held > self._updated - DRIFT_SECONDS)
        hidden = spread(visitors, 1)
        self._take(np.where(hidden[..., None], self._mean / gain, image).astype(np.float32))
        self._motion.forget()
        self._steadier.forget()
        self._gain, self._curves = np.ones(3), UNCHANGED


def _exceeds(gain: np.ndarray, factor: float) -> bool:
    return bool(gain.max() >= factor or gain.min() <= 1 / factor)


def _edges(image: np.ndarray) -> np.ndarray:
    levels = grey(image).astype(np.float32)
    return levels - cv2.blur(levels, SOFT_LIGHT)
