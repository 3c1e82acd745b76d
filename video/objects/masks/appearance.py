"""What an object and its surroundings look like: samples from the given frame, recent ones and all so far."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.objects.dense.superpixels import slic
from vidstate.video.objects.masks.crops import Crop, mapped
from vidstate.video.objects.masks.motion import Motion

SPECK = 3.3  # pixels across a speck: a tiny superpixel, which is compared in place of its pixels
CONTEXT_BLUR = 2.0  # pixels; a speck is described by its colour, and by the colour and the grain around it
CHANNELS = np.array([0.6, 1.5, 1.5], np.float32)  # light changes lightness more than hue
RECENT = (1, 3, 8)  # frames ago
RECENT_PLACE, PLACE = 0.7, 0.08  # the units of colour that a pixel of distance counts for
UNSEEN = 100.0  # the distance to a side that has no samples
SAMPLES = 600  # of either side in a frame
RENEWAL = 0.08  # the share of the lasting samples that each frame replaces
LEVELS = 32  # of each channel, in histograms
BLOCK = 256  # points whose distances stay in the cache


class Samples(NamedTuple):
    look: np.ndarray  # (samples, 7)
    xy: np.ndarray

    def select(self, chosen: np.ndarray) -> "Samples":
        return Samples(self.look[chosen], self.xy[chosen])

    def points(self, place: float, origin: np.ndarray | float = 0) -> np.ndarray:
        return np.hstack([self.look, place * (self.xy - origin)])


class Looks(NamedTuple):
    """A crop as it is compared: each pixel's speck and its cell in a histogram of colours."""

    specks: Samples
    speck: np.ndarray
    bins: np.ndarray

    @classmethod
    def of(cls, colours: np.ndarray) -> "Looks":
        weighed = cv2.transform(colours - 128, np.diag(CHANNELS))
        speck, centres = slic(weighed, *(max(1, round(side / SPECK)) for side in colours.shape[:2]))
        context = cv2.GaussianBlur(weighed, (0, 0), CONTEXT_BLUR)
        grain = cv2.GaussianBlur(np.abs(weighed[..., 0] - context[..., 0]), (0, 0), CONTEXT_BLUR)
        xy = centres[:, :2].copy()
        look = np.column_stack([centres[:, 2:], at(context, xy), 6 * np.sqrt(at(grain, xy))])
        levels = np.clip(weighed / np.array([8, 6, 6], np.float32) + LEVELS / 2, 0, LEVELS - 1).astype(np.int32)
        return cls(Samples(look, xy), speck, (levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2])

    def histogram(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.bins.ravel(), weights.ravel(), LEVELS**3).astype(np.float32)


class Appearance:
    """Each kind of memory is a pair: of the surroundings, and of the object."""

    def __init__(self, looks: Looks, crop: Crop, belief: np.ndarray) -> None:
        self._random = np.random.default_rng(0)
        drawn = self._draw(looks, belief)
        self._recent = deque([[side._replace(xy=crop.in_frame(side.xy)) for side in drawn]], maxlen=max(RECENT))
        self._given = self._lasting = [side.points(PLACE, centre(belief)) for side in drawn]
        self._given_counts = self._counts = np.array([looks.histogram(side) for side in (1 - belief, belief)])

    def remember(self, looks: Looks, crop: Crop, belief: np.ndarray) -> None:
        drawn = self._draw(looks, belief)
        self._recent.appendleft([side._replace(xy=crop.in_frame(side.xy)) for side in drawn])
        fresh = [side.points(PLACE, centre(belief))[: int(RENEWAL * len(side.xy))] for side in drawn]
        kept = map(self._random.permutation, self._lasting)
        self._lasting = [np.vstack(both)[:SAMPLES] for both in zip(fresh, kept, strict=True)]
        counts = np.array([looks.histogram(side) for side in (1 - belief, belief)])
        self._counts = self._counts + RENEWAL * (counts - self._counts)

    def move(self, crop: Crop, motion: Motion) -> None:
        """Take the recent samples to the crop's frame, from which `motion` leads back to the last.

        Those of the surroundings follow the camera, even behind the object.
        """
        camera, own = np.linalg.pinv(motion.camera), np.linalg.pinv(motion.own)
        for sides in self._recent:
            moves = at(motion.flow, crop.own(mapped(own, sides[1].xy)))
            sides[0] = sides[0]._replace(xy=mapped(camera, sides[0].xy))
            sides[1] = sides[1]._replace(xy=crop.in_frame(crop.own(sides[1].xy) - moves))

    def cues(self, looks: Looks, crop: Crop, asked: np.ndarray, middle: np.ndarray) -> dict[str, np.ndarray]:
        """For the `asked` pixels; the others are known not to be the object. Its centre is expected at `middle`."""
        speck, bins = looks.speck[asked].astype(np.intp), looks.bins[asked]
        is_asked = np.bincount(speck, minlength=len(looks.specks.xy)) > 0
        specks, speck = looks.specks.select(is_asked), (np.cumsum(is_asked) - 1)[speck]
        placed, centred = specks.points(RECENT_PLACE), specks.points(PLACE, middle)
        chosen = [self._recent[age] for age in {min(age, len(self._recent)) - 1 for age in RECENT}]
        recent = [
            np.vstack([own._replace(xy=crop.own(own.xy)).points(RECENT_PLACE) for own in side])
            for side in zip(*chosen, strict=True)
        ]
        beside = nearest(centred, self._sample(looks, ~is_asked).points(PLACE, middle))
        distances = {
            "recent": [nearest(placed, side) for side in recent],
            "given": [nearest(centred, side) for side in self._given],
            "lasting": [nearest(centred, side) for side in self._lasting],
        }
        cues = {"unlike the surroundings": np.log1p(beside) - 2}
        for name, (other, own) in distances.items():
            cues |= {f"{name} look": np.log1p(other) - np.log1p(own), f"unlike the {name} look": np.log1p(own) - 2}
        histograms = {"given colours": self._given_counts, "lasting colours": self._counts}
        by_colour = {name: np.log((own + 2) / (other + 2)).take(bins) / 3 for name, (other, own) in histograms.items()}
        return by_colour | {name: cue.take(speck) for name, cue in cues.items()}

    def _draw(self, looks: Looks, belief: np.ndarray) -> list[Samples]:
        shares = at(belief, looks.specks.xy)
        return [self._sample(looks, side) for side in (shares < 0.5, shares >= 0.5)]

    def _sample(self, looks: Looks, allowed: np.ndarray) -> Samples:
        return looks.specks.select(self._random.permutation(np.flatnonzero(allowed))[:SAMPLES])


def at(picture: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """A picture's values at the pixels nearest to some points."""
    columns, rows = np.clip(np.rint(xy), 0, np.subtract(picture.shape[1::-1], 1)).astype(np.intp).T
    return picture[rows, columns]


def centre(weights: np.ndarray) -> np.ndarray:
    moments = cv2.moments(weights)
    return np.array([moments["m10"], moments["m01"]], np.float32) / max(moments["m00"], 1e-6)


def nearest(points: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Each point's distance to its nearest sample. With so few, a product of matrices beats a tree."""
    left = np.column_stack([-2 * samples, np.sum(samples**2, axis=1)])
    right, least = np.column_stack([points, np.ones_like(points[:, 0])]), np.sum(points**2, axis=1)
    for start in range(0, len(points), BLOCK):
        least[start : start + BLOCK] += (left @ right[start : start + BLOCK].T).min(axis=0, initial=np.inf)
    return np.sqrt(np.clip(least, 0, UNSEEN**2))
