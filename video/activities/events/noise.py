"""How much each place varies by itself, at each scale and in each channel, and what is surprising beside that.

A place's noise is the root mean square, over time, of the largest residual near it. So sparse noise, such as glints on
water or the tips of branches, is allowed for as well as grain. What differs far more than it changes is no noise.
"""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.grid import energy, luma, median, pyramid, resized, sway_kernel
from vidstate.video.activities.events.sight import Sight


def peaks(residual: np.ndarray, sight: Sight) -> list[np.ndarray]:
    """At each scale, the largest square within sway of each place."""
    levels = enumerate(pyramid(residual, sight.scales))
    return [cv2.dilate(level * level, sway_kernel(scale, sight)) for scale, level in levels]


def fluctuation(residual: np.ndarray, changes: list[np.ndarray], sight: Sight) -> list[np.ndarray]:
    """The `peaks` of a residual, up to those of its change in a step. A slow swell may go further, if it is wide."""
    limited = []
    for scale, (peak, change) in enumerate(zip(peaks(residual, sight), changes, strict=True)):
        wide = cv2.erode(change, sway_kernel(scale, sight), iterations=2)
        limited.append(cv2.min(peak, cv2.max(change, wide * sight.surprise**2)))
    return limited


class Noise:
    def __init__(self, powers: list[np.ndarray], brightness: float, sight: Sight) -> None:
        """`powers` are typical `peaks`."""
        self._powers, self._sight = powers, sight
        self._weigh(brightness)

    def foreground(self, residual: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where a difference from the background is surprising, and where it would be in a frame of usual grain."""
        return self._surprising(residual, self._contrast, hidden)

    def motion(self, difference: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """Where the difference between two frames is."""
        return self._surprising(difference, self._motion, hidden)[0]

    def is_proof(self, scale: int, residual: np.ndarray) -> np.ndarray:
        """Where a residual would be surprising even at the noisiest place within sway."""
        if scale not in self._novelty:
            limit = self._sight.proof * cv2.sqrt(cv2.dilate(self._powers[scale], sway_kernel(scale, self._sight)))
            self._novelty[scale] = cv2.min(1 / np.maximum(limit, 1), self._contrast[scale])
        return energy(residual * self._novelty[scale]) > 1

    def restless(self) -> np.ndarray:
        """Where, at the second scale, the noise hides twice the least contrast."""
        return luma(self._contrast[1]) < 1 / (2 * self._sight.least_contrast)

    def learn(self, seen: list[np.ndarray], visitors: np.ndarray, rate: float, brightness: float) -> None:
        """A `fluctuation` teaches no more than if it were just surprising, so that what passes leaves little trace."""
        for power, peak, weight in zip(self._powers, seen, self._contrast, strict=True):
            clear = ~resized(visitors, peak.shape)
            cv2.accumulateWeighted(cv2.min(peak, 1 / (weight * weight)), power, rate, clear.view(np.uint8))
        self._weigh(brightness)

    def restore(self, earlier: "Noise", places: np.ndarray, brightness: float) -> None:
        for power, old in zip(self._powers, earlier._powers, strict=True):
            cv2.copyTo(old, resized(places, old.shape).view(np.uint8), power)
        self._weigh(brightness)

    def _weigh(self, brightness: float) -> None:
        """The weights are the reciprocals of what is just surprising."""
        sight = self._sight
        limits = [sight.surprise * cv2.sqrt(power) for power in self._powers]
        self._novelty: dict[int, np.ndarray] = {}
        self._contrast = [1 / np.maximum(limit, sight.least_contrast * brightness) for limit in limits]
        self._motion = [
            1 / np.maximum(math.sqrt(2) * limit, sight.least_motion * math.sqrt(brightness)) for limit in limits
        ]

    def _surprising(
        self, residual: np.ndarray, weights: list[np.ndarray], hidden: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What one scale finds is taken out before the next looks, so that a plain thing keeps its sharp outline."""
        found, disturbed = np.zeros((2, *residual.shape[:2]), bool)
        for scale, weight in enumerate(weights):
            residual = cv2.pyrDown(residual) if scale else residual
            scores = residual * weight
            squares = energy(scores)
            if squares.max() > 1:
                disturbed = disturbed if scale else squares > 1
                mask = squares > self._excess(scores, hidden, weights[-1].shape) ** 2
                residual = cv2.copyTo(residual, (~mask).view(np.uint8))
                found |= resized(mask, found.shape)
        return found, disturbed

    def _excess(self, scores: np.ndarray, hidden: np.ndarray, cells: tuple[int, ...]) -> float:
        """How many times noisier than usual this frame is throughout, as when a key frame renews the grain."""
        stride, sight = len(scores) // cells[0], self._sight
        sample = np.abs(scores[::stride, ::stride, 0][~resized(hidden, cells)])
        return min(max(sight.over_median * median(sample), 1), sight.most_excess) if sample.size else 1
