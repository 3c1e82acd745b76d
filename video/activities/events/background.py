"""Background subtraction: the scene at rest, and how a frame departs from it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import Blob, cover
from vidstate.video.activities.events.grid import energy, resized, spread
from vidstate.video.activities.events.lighting import Light, Picture, keeps_edges, relit
from vidstate.video.activities.events.noise import Noise, sway_kernel
from vidstate.video.activities.events.sight import Sight


class Change(NamedTuple):
    picture: Picture
    expected: np.ndarray  # the background in this frame's light
    gain: np.ndarray  # the local part of that light
    residual: np.ndarray
    foreground: np.ndarray
    disturbed: np.ndarray  # what would be foreground, were the frame as grainy as usual

    def is_ghost(self, blob: Blob) -> bool:
        """Whether a blob's outline is in the background and not in the frame: it is where something used to be."""
        window = blob.window(2)
        inside = cover([blob], self.foreground.shape)[window]
        outline = spread(inside, 1) & spread(~inside, 1)
        now, before = (
            sum(energy(cv2.Sobel(pixels[window], -1, *order))[outline].sum() for order in ((1, 0), (0, 1)))
            for pixels in (self.picture.pixels, self.expected)
        )
        return bool(before > 2 * now)  # a plain thing on a rough ground hides the inner half of the outline's edges


class Background:
    def __init__(self, picture: Picture, noise: Noise, sight: Sight) -> None:
        self.picture, self.noise, self._sight = picture, noise, sight

    def compare(self, picture: Picture, last: Light) -> Change:
        expected, gain = relit(self.picture, picture, last, self._sight)
        residual = picture.pixels - expected
        return Change(picture, expected, gain, residual, *self.noise.foreground(residual, last.hidden))

    def is_relit(self, change: Change) -> bool:
        """Whether the same view is lit in a way that cannot be followed, as at the switch to infrared."""
        sight, before, after = self._sight, self.picture, change.picture
        was_dark = before.peak < sight.darkest < after.peak - sight.darkest
        return self._is_upheaval(change) and (
            was_dark or keeps_edges(before.pixels, after.pixels, change.disturbed, sight)
        )

    def is_lost(self, change: Change) -> bool:
        """Whether hardly any of it is left to see."""
        sight = self._sight
        return self._is_upheaval(change) and bool(1 - spread(change.disturbed, sight.sway).mean() < sight.intact)

    def _is_upheaval(self, change: Change) -> bool:
        return bool(np.count_nonzero(change.disturbed) > self._sight.upheaval * change.disturbed.size)

    def uncover(self, old: "Background", seen: Picture, visitors: list[Blob]) -> None:
        """Take the old background, relit, where visitors that were `seen` against it have become part of this one."""
        sight, covered = self._sight, cover(visitors, seen.pixels.shape)
        behind, before = (relit(source, self.picture, Light(covered), sight)[0] for source in (old.picture, seen))
        has_stayed = energy(self.picture.pixels - before) < energy(self.picture.pixels - behind)
        stayed = spread(
            cover([blob for blob in visitors if blob.pixels(has_stayed).mean() > 1 / 2], covered.shape), sight.gap
        )
        self.picture = Picture(np.where(stayed[..., None], behind, self.picture.pixels), sight)
        self.noise.restore(old.noise, spread(stayed, sight.sway), self.picture.light)

    def novel(self, change: Change) -> np.ndarray:
        """Where the frame has what nothing within sway could have supplied, or has lost what is nowhere near now."""
        sight, novel = self._sight, np.zeros_like(change.foreground)
        now, before = change.picture.pixels, change.expected
        for scale in range(1, sight.scales):
            now, before, reach = cv2.pyrDown(now), cv2.pyrDown(before), sway_kernel(scale, sight)
            gained, lost = (
                cv2.max(one - cv2.dilate(other, reach), cv2.erode(other, reach) - one)
                for one, other in ((now, before), (before, now))
            )
            novel |= resized(self.noise.exceeds(scale, np.maximum(cv2.max(gained, lost), 0)), novel.shape)
        inner = (slice(sight.sway, -sight.sway),) * 2  # at the edges, scenery may come from out of view
        return cv2.copyMakeBorder(novel[inner].view(np.uint8), *[sight.sway] * 4, cv2.BORDER_CONSTANT).view(bool)

    def learn(self, change: Change, seconds: float, visitors: np.ndarray) -> None:
        """The background follows only the light behind `visitors`, and the noise learns nothing there."""
        sight = self._sight
        seen = cv2.copyTo(change.expected, visitors.view(np.uint8), change.picture.pixels.copy())
        pixels = self.picture.pixels.copy()
        cv2.accumulateWeighted(seen, pixels, -math.expm1(-seconds / sight.background_memory))
        self.picture = Picture(pixels, sight)
        self.noise.learn(change.residual, visitors, -math.expm1(-seconds / sight.noise_memory), change.picture.light)

    def absorb(self, change: Change, settled: np.ndarray) -> None:
        pixels = cv2.add(self.picture.pixels, change.residual, self.picture.pixels.copy(), settled.view(np.uint8))
        self.picture = Picture(pixels, self._sight)
