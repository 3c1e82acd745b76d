"""Carrying a mask from one frame to the next: the evidence for each object, weighed, and decided by an MRF."""

from dataclasses import dataclass

import cv2
import numpy as np

from vidstate.video.objects.masks.appearance import Appearance, centre, describe, distance_to
from vidstate.video.objects.masks.backdrop import Backdrop
from vidstate.video.objects.masks.losses import Likeness
from vidstate.video.objects.masks.pixel_mrf import decide
from vidstate.video.objects.regions.warping import camera_flow, round_trip_error, speed, warp
from vidstate.video.objects.tracks.flow import SMALLEST_SIDE, FramePair

BAND = 20  # pixels from where an object is expected, within which it is looked for
CLEAR = 5  # pixels from there, beyond which the flow is the background's
RULED_OUT = -100.0  # the score of an object beyond its band
FLOW_DOUBT = 0.05  # the probability that the last frame's label is wrong
INTACT = 0.7  # an object that keeps this share of its usual area is not hidden
ADAPTATION, FADING = 0.1, 0.98  # how the usual area follows an intact object, and shrinks for a hidden one
MOTION_LIMITS = -1.5, 0.2  # moving with the camera says more against an object than moving otherwise says for it
FLOW_NOISE = 0.1  # pixels
FRAGMENT = 0.3  # a piece of a mask with less than this share of the largest piece's area is no part of its body
FARTHEST, DEEPEST = 40, 10  # pixels outside and inside a body, beyond which more says no more
PRIOR = -0.5  # the log-odds of an object against the background, before any evidence
# The log-odds that a unit of each kind of evidence adds. The given frame outweighs recent ones, or masks would leak.
WEIGHTS = {
    "flow": 0.4,
    "recent look": 1.0,
    "given look": 3.0,
    "motion": 1.3,
    "backdrop": 3.0,
    "regions": 0.5,
    "tracks": 0.6,
    "given tracks": 1.2,
    "layers": 1.0,
    "shortfall": 1.0,
    "distance": -0.04,
    "outside": -0.25,
    "inside": 0.25,
}

MaskEvidence = dict[str, np.ndarray]


@dataclass
class Presence:
    """Where an object was last seen whole, so that it is found again after passing behind something."""

    whole: np.ndarray
    area: float

    def expect(self, carried: np.ndarray) -> np.ndarray:
        """Where the object may be, given where the flow has carried it."""
        if carried.sum() >= INTACT * self.area:
            self.whole = carried
            self.area += ADAPTATION * (carried.sum() - self.area)
        else:
            self.area *= FADING
        return carried | self.whole

    def shortfall(self, carried: np.ndarray) -> float:
        """How much of its area an object has lost, from 0 to 1."""
        return float(np.clip(np.log((self.area + 1) / (carried.sum() + 1)), 0, 1))


class Propagator:
    """`belief` is (height, width, labels): the latest frame's probabilities, label 0 being the background."""

    def __init__(self, image: np.ndarray, belief: np.ndarray) -> None:
        self.belief = belief
        labels, count, looks = belief.argmax(axis=2), belief.shape[2], describe(image)
        self._appearance = Appearance(looks, labels, count)
        self._backdrop = Backdrop(looks[..., :3], labels > 0)
        self._presences = [Presence(labels == label, float(np.sum(labels == label))) for label in range(1, count)]
        self._likenesses = [Likeness(looks[..., :3], labels == label) for label in range(1, count)]

    def advance(self, step: FramePair, votes: MaskEvidence) -> np.ndarray:
        """The next frame's belief. `votes` are further evidence, each (height, width, labels)."""
        step = _sharpened(step, _box(distance_to(warp(self.belief[..., 0], step.backward) < 0.5) < BAND))
        carried = np.dstack([warp(plane, step.backward) for plane in np.moveaxis(self.belief, 2, 0)])
        looks, self.belief = describe(step.after), np.zeros_like(carried)
        trust = np.exp(-(round_trip_error(step) ** 2) / 2)
        votes = votes | {"flow": trust[..., None] * np.log(carried + FLOW_DOUBT)}
        scores = self._scores(step, looks, carried.argmax(axis=2), votes)
        box = _box(scores[..., 1:].max(axis=2) > RULED_OUT)
        self.belief[..., 0] = 1
        if scores[box].size:
            self.belief[box] = decide(scores[box], looks[box][..., :3])
        labels = self.belief.argmax(axis=2)
        for label, likeness in enumerate(self._likenesses, 1):
            if (found := likeness.find(looks[..., :3], labels, label)) is not None:
                self.belief[found], labels[found] = np.eye(self.belief.shape[2])[label], label
        self._appearance.remember(looks, labels)
        self._backdrop.update(looks[..., :3], labels > 0)
        return self.belief

    def _scores(self, step: FramePair, looks: np.ndarray, carried: np.ndarray, votes: MaskEvidence) -> np.ndarray:
        """Each label's log-odds against the background. `carried` holds the last labels, moved by the flow."""
        distances = [distance_to(one.expect(carried == label)) for label, one in enumerate(self._presences, 1)]
        nearest = np.min(distances, axis=0)
        band, around = nearest < BAND, (nearest > CLEAR) & (nearest < 2 * BAND)
        camera = camera_flow(step.backward, nearest > CLEAR)
        self._appearance.move(step.forward, -camera)
        self._backdrop.move(camera)
        own_speed, covered = speed(step.backward - camera), self._backdrop.score(looks[..., :3], around)
        background = np.zeros((2, *band.shape))
        background[:, band] = self._appearance.score(0, looks, band, centre(nearest == 0), around & ~band)
        scores = np.full((*band.shape, len(distances) + 1), RULED_OUT, np.float32)
        scores[..., 0] = 0
        for label, (presence, distance) in enumerate(zip(self._presences, distances, strict=True), 1):
            if not (near := distance < BAND).any():
                continue
            body = _body(distance == 0)
            recent, given = self._appearance.score(label, looks, near, centre(distance == 0)) - background[:, near]
            evidence = {name: vote[..., label][near] - vote[..., 0][near] for name, vote in votes.items()} | {
                "recent look": recent,
                "given look": given,
                "motion": _motion_score(own_speed[near], own_speed[body], own_speed[around]),
                "backdrop": covered[near],
                "shortfall": presence.shortfall(carried == label),
                "distance": distance[near],
                "outside": np.log1p(np.minimum(distance_to(body)[near], FARTHEST)),
                "inside": np.log1p(np.minimum(distance_to(~body)[near], DEEPEST)),
            }
            scores[near, label] = PRIOR + sum(weight * evidence[name] for name, weight in WEIGHTS.items())
        return scores


def _sharpened(step: FramePair, box: tuple[slice, slice]) -> FramePair:
    """The step with its backward flow found again within a box, at the full resolution that thin parts need."""
    if min(step.after[box].shape[:2]) < SMALLEST_SIDE:
        return step
    before, after = (cv2.cvtColor(image[box], cv2.COLOR_RGB2GRAY) for image in (step.before, step.after))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    backward = step.backward.copy()
    backward[box] = search.calc(after, before, step.backward[box].copy())
    return step._replace(backward=backward)


def _body(area: np.ndarray) -> np.ndarray:
    """An area without its small, detached pieces."""
    _, piece = cv2.connectedComponents(area.astype(np.uint8))
    sizes = np.bincount(piece[area])
    return area & (sizes >= FRAGMENT * sizes.max())[np.asarray(piece, int)]


def _motion_score(asked: np.ndarray, inside: np.ndarray, around: np.ndarray) -> np.ndarray:
    """Whether speeds against the camera are an object's. It counts as far as the object outruns its surroundings."""
    if not len(around):
        return np.zeros(len(asked))
    still, moving = 2 * (np.median(around) + FLOW_NOISE), np.percentile(inside, 75)
    telling, threshold = np.clip(moving / still - 1, 0, 1), max(still, 0.3 * moving)
    return telling * np.clip(np.log((asked + FLOW_NOISE / 2) / threshold), *MOTION_LIMITS)


def _box(area: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(area.astype(np.uint8))
    return np.s_[top : top + height, left : left + width]
