"""Background subtraction: the scene at rest, and how a frame departs from it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import Blob, cover
from vidstate.video.activities.events.grid import Picture, energy, spread
from vidstate.video.activities.events.lighting import Light, keeps_edges, relit
from vidstate.video.activities.events.noise import Noise, fluctuation, peaks
from vidstate.video.activities.events.sight import Sight


class Change(NamedTuple):
    picture: Picture
    expected: np.ndarray  # the background in this frame's light
    gain: np.ndarray  # the local part of that light
    residual: np.ndarray
    foreground: np.ndarray
    disturbed: np.ndarray  # what would be foreground, were the frame as grainy as usual

    def ghostliness(self, blob: Blob) -> float:
        """1 if a blob's outline is in the background alone, as where something used to be, and -1 if in the frame."""
        window = blob.window(3)
        inside = cover([blob], self.foreground.shape)[window]
        outline = spread(inside, 1) & spread(~inside, 1)
        now, before = (_slopes(pixels[window], outline) for pixels in (self.picture.pixels, self.expected))
        return float((before @ before - now @ now) / ((now - before) @ (now - before) + 1))


def _slopes(pixels: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.concatenate([cv2.Sobel(pixels, -1, *order, ksize=5)[where].ravel() for order in ((1, 0), (0, 1))])


class Background:
    def __init__(self, picture: Picture, noise: Noise, sight: Sight) -> None:
        self.picture, self.noise, self._sight = picture, noise, sight
        self._residual: np.ndarray | None = None  # the last that taught

    def compare(self, picture: Picture, last: Light) -> Change:
        expected, gain = relit(self.picture, picture, last, self._sight)
        return self.compare_as_lit(picture, expected, Light(last.hidden, gain))

    def compare_as_lit(self, picture: Picture, expected: np.ndarray, last: Light) -> Change:
        """With the background already brought into the frame's light."""
        residual = picture.pixels - expected
        return Change(picture, expected, last.gain, residual, *self.noise.foreground(residual, last.hidden))

    def is_relit(self, change: Change) -> bool:
        """Whether the same view is lit in a way that cannot be followed, as at the switch to infrared."""
        sight, before, after = self._sight, self.picture, change.picture
        if not self._is_upheaval(change):
            return False
        was_dark = before.peak < sight.darkest < after.peak - sight.darkest  # and so had no edges to compare
        return was_dark or keeps_edges(before.pixels, after.pixels, change.disturbed, sight)

    def is_lost(self, change: Change) -> bool:
        """Whether hardly any of it is left to see."""
        sight = self._sight
        return self._is_upheaval(change) and bool(1 - spread(change.disturbed, sight.sway).mean() < sight.intact)

    def _is_upheaval(self, change: Change) -> bool:
        return bool(np.count_nonzero(change.disturbed) > self._sight.share * change.disturbed.size)

    def uncover(self, old: "Background", seen: Picture, visitors: list[Blob]) -> None:
        """Take the old background, relit, where visitors that were `seen` against it have become part of this one."""
        sight, covered = self._sight, cover(visitors, seen.pixels.shape)
        behind, before = (relit(source, self.picture, Light(covered), sight)[0] for source in (old.picture, seen))
        has_stayed = energy(self.picture.pixels - before) < energy(self.picture.pixels - behind)
        stayers = [blob for blob in visitors if blob.pixels(has_stayed).mean() > 1 / 2]
        stayed = spread(cover(stayers, covered.shape), sight.gap)
        self.picture = Picture(np.where(stayed[..., None], behind, self.picture.pixels), sight)
        self.noise.restore(old.noise, spread(stayed, sight.sway), self.picture.brightness)

    def learn(self, change: Change, seconds: float, visitors: np.ndarray, movers: np.ndarray) -> None:
        """The background follows only the light behind either, but `movers` that are no visitors are noise."""
        sight = self._sight
        shown = cv2.copyTo(change.expected, (visitors | movers).view(np.uint8), change.picture.pixels.copy())
        pixels = self.picture.pixels.copy()
        cv2.accumulateWeighted(shown, pixels, -math.expm1(-seconds / sight.doubt))
        self.picture = Picture(pixels, sight)
        residual = cv2.copyTo(change.residual, (~visitors).view(np.uint8))
        if self._residual is not None:
            rate = -math.expm1(-seconds / sight.memory)
            seen = fluctuation(residual, peaks(residual - self._residual, sight), sight)
            self.noise.learn(seen, visitors, rate, change.picture.brightness)
        self._residual = residual

    def absorb(self, change: Change, settled: np.ndarray) -> None:
        pixels = cv2.add(self.picture.pixels, change.residual, self.picture.pixels.copy(), settled.view(np.uint8))
        self.picture = Picture(pixels, self._sight)
