"""What each label of a mask looks like: samples of its colours, from the given frame and from recent ones."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from vidstate.video.objects.regions.voxel_graph import lab

CONTEXT_BLUR = 2.0  # pixels; a pixel is described by its colour and by that around it
NEIGHBOURS = 3
SLACK = 2.0  # neighbours may be up to 1 + SLACK times as far as the nearest, which is far quicker to find
RECENT = (1, 3, 8)  # frames ago
RECENT_PLACE, GIVEN_PLACE = 0.5, 0.05  # the units of colour that a pixel of distance counts for
OBJECT_SPACING, BACKGROUND_SPACING = 2, 3  # pixels between samples
SURROUNDINGS = 30  # pixels around the objects in which the background is sampled
UNSEEN = 100.0  # the distance to a label that has no samples


class Samples(NamedTuple):
    look: np.ndarray  # (samples, 6)
    xy: np.ndarray
    label: np.ndarray


def describe(image: np.ndarray) -> np.ndarray:
    colours = lab(image).astype(np.float32)
    return np.dstack([colours, cv2.GaussianBlur(colours, (0, 0), CONTEXT_BLUR)])


def distance_to(area: np.ndarray) -> np.ndarray:
    """Each pixel's distance to a boolean area; enormous if that is empty."""
    return cv2.distanceTransform((~area).astype(np.uint8), cv2.DIST_L2, 3)


def centre(area: np.ndarray) -> np.ndarray:
    return np.argwhere(area).mean(axis=0)[::-1] if area.any() else np.zeros(2)


class Appearance:
    """Label 0 is the background."""

    def __init__(self, looks: np.ndarray, labels: np.ndarray, count: int) -> None:
        self._recent: deque[Samples] = deque(maxlen=max(RECENT))
        self.remember(looks, labels)
        given = self._recent[0]
        areas = [labels > 0, *(labels == label for label in range(1, count))]
        self._given = [
            _points(given.look, given.xy - centre(area), GIVEN_PLACE)[given.label == label]
            for label, area in enumerate(areas)
        ]

    def remember(self, looks: np.ndarray, labels: np.ndarray) -> None:
        background = (labels == 0) & (distance_to(labels > 0) < SURROUNDINGS)
        rows, columns = np.nonzero(_thinned(labels > 0, OBJECT_SPACING) | _thinned(background, BACKGROUND_SPACING))
        self._recent.appendleft(Samples(looks[rows, columns], np.column_stack([columns, rows]), labels[rows, columns]))

    def move(self, flow: np.ndarray, camera: np.ndarray) -> None:
        """Take the recent samples to the next frame. The background's follow the camera, even behind an object."""
        for index, samples in enumerate(list(self._recent)):
            columns, rows = np.clip(np.round(samples.xy).astype(int), 0, np.subtract(flow.shape[1::-1], 1)).T
            motion = np.where(samples.label[:, None] > 0, flow[rows, columns], camera[rows, columns])
            self._recent[index] = samples._replace(xy=samples.xy + motion)

    def score(
        self, label: int, looks: np.ndarray, asked: np.ndarray, middle: np.ndarray, certain: np.ndarray | None = None
    ) -> np.ndarray:
        """(2, pixels): how like `label` the `asked` pixels are, by the recent frames and by the given one.

        `middle` is where its centre is expected, and `certain` marks pixels that are known to have it.
        """
        look, xy = looks[asked], np.argwhere(asked)[:, ::-1]
        chosen = [self._recent[age] for age in {min(age, len(self._recent)) - 1 for age in RECENT}]
        recent = np.concatenate([_points(s.look, s.xy, RECENT_PLACE)[s.label == label] for s in chosen])
        given = self._given[label]
        if certain is not None:
            certain = _thinned(certain, BACKGROUND_SPACING)
            given = np.vstack([given, _points(looks[certain], np.argwhere(certain)[:, ::-1] - middle, GIVEN_PLACE)])
        to_recent = _distance(recent, _points(look, xy, RECENT_PLACE))
        to_given = _distance(given, _points(look, xy - middle, GIVEN_PLACE))
        return -np.log1p([to_recent, to_given])


def _thinned(area: np.ndarray, spacing: int) -> np.ndarray:
    kept = np.zeros_like(area)
    kept[::spacing, ::spacing] = area[::spacing, ::spacing]
    return kept


def _points(look: np.ndarray, xy: np.ndarray, place: float) -> np.ndarray:
    return np.hstack([look, place * xy])


def _distance(samples: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean distance from each point to its nearest samples."""
    if not len(samples):
        return np.full(len(points), UNSEEN)
    tree = KDTree(samples, leafsize=24, balanced_tree=False, compact_nodes=False)
    return tree.query(points, range(1, min(NEIGHBOURS, len(samples)) + 1), eps=SLACK, workers=-1)[0].mean(axis=1)
