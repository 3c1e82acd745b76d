"""The baseline: Brox and Malik's (2010) spectral clustering of tracks, without their final spatial regularisation."""

import numpy as np
from scipy.spatial.distance import cdist

from vidstate.video.objects.layers.movement import Movement
from vidstate.video.objects.layers.spectral import cluster, spectrum

LAG = 5  # steps over which velocities are taken
DECAY = 0.1  # the paper's lambda
NEARBY = 10.0  # standard pixels: the reach of the local variation that velocities are judged against
LEAST_VARIATION = 1.0  # squared pixels over a lag
FLAT_ENOUGH = 0.2  # the paper keeps the eigenvectors whose eigenvalues are below this
MOST_GROUPS = 8


def spectral_groups(movement: Movement, count: int | None) -> np.ndarray:
    """Each track's group, the largest being 0. Without a count, the widest gap between eigenvalues sets it."""
    values, vectors = spectrum(_affinity(movement), count or MOST_GROUPS + 1)
    if count is None:
        gaps = np.diff(values) * (values[:-1] < FLAT_ENOUGH)
        count = int(gaps.argmax()) + 1 if len(gaps) else 1
    groups = cluster(vectors[:, :count])
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]


def _affinity(movement: Movement) -> np.ndarray:
    """Two tracks are as far apart as their mean distance, times their difference in motion where that is greatest."""
    tracks = movement.tracks
    lag = int(np.clip(np.median(tracks.lengths) - 1, 1, LAG))
    distance, shared, greatest = np.zeros((3, len(tracks), len(tracks)))
    for points in tracks.by_step:
        if len(points := points[tracks.later(points, lag) >= 0]):
            shift = movement.xy[points + lag] - movement.xy[points]
            apart, difference = cdist(movement.xy[points], movement.xy[points]), cdist(shift, shift, "sqeuclidean")
            variation = np.average(difference, axis=1, weights=apart < NEARBY) + LEAST_VARIATION
            pairs = np.ix_(tracks.track[points], tracks.track[points])
            distance[pairs] += apart
            shared[pairs] += 1
            greatest[pairs] = np.maximum(greatest[pairs], difference / (lag * np.minimum.outer(variation, variation)))
    np.fill_diagonal(shared, 0)
    return np.exp(-DECAY * distance / np.maximum(shared, 1) * greatest) * (shared > 0)
