"""Which tracks are neighbours, and how alike they move: equation 3 of Lezama et al. (2011).

`paper_energy` has the equation as published. Here it is kept to neighbours, and freed of the camera's motion.
"""

from typing import NamedTuple

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled
from vidstate.video.objects.layers.links import Links
from vidstate.video.objects.layers.movement import Movement, squared
from vidstate.video.objects.tracks.point_tracks import Tracks

NEIGHBOURS = 8
NEAR = 5.0  # standard pixels: at this distance a difference in velocity counts in full, and further off for more
JITTER = 0.25  # standard pixels a step by which neighbours on one surface may differ
SLACK = 0.25  # and the share of their speed by which they may
UNKNOWN = 0.6  # the similarity of neighbours that share no move: they attract a little


class PairMeans(NamedTuple):
    """Means over the steps that two tracks share."""

    steps: np.ndarray
    distance: np.ndarray  # squared
    difference: np.ndarray  # of velocity, squared
    speed: np.ndarray  # of the faster, squared


def neighbours(movement: Movement) -> np.ndarray:
    """The pairs of tracks of which one is among the other's nearest halfway through its life."""
    tracks = movement.tracks
    is_middle = np.zeros(len(tracks.xy), bool)
    is_middle[tracks.starts[:-1] + tracks.lengths // 2] = True
    pairs = [np.zeros((0, 2), np.int64)]
    for points, tree in zip(tracks.by_step, movement.trees, strict=True):
        if len(asking := points[is_middle[points]]) and len(points) > 1:
            _, nearest = tree.query(movement.xy[asking], min(NEIGHBOURS + 1, len(points)))
            pairs.append(np.column_stack([np.repeat(asking, nearest.shape[1]), points[nearest.ravel()]]))
    first, second = np.sort(tracks.track[np.concatenate(pairs)], axis=1).T
    return np.column_stack(np.divmod(np.unique((first * len(tracks) + second)[first != second]), len(tracks)))


def compare(movement: Movement, velocity: np.ndarray, edges: np.ndarray) -> PairMeans:
    tracks = movement.tracks
    totals = _shared_totals(tracks.starts, tracks.step, movement.xy, velocity, np.ascontiguousarray(edges))
    return PairMeans(totals[:, 0], *(totals[:, 1:].T / np.maximum(totals[:, 0], 1)))


@compiled()
def _shared_totals(
    starts: np.ndarray, step: np.ndarray, xy: np.ndarray, velocity: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    totals = np.zeros((len(edges), 4))
    for edge in range(len(edges)):
        i, j = edges[edge, 0], edges[edge, 1]
        p, q = starts[i], starts[j]
        while p < starts[i + 1] and q < starts[j + 1]:
            if step[p] == step[q] and not np.isnan(velocity[p, 0] + velocity[q, 0]):
                totals[edge, 0] += 1
                totals[edge, 1] += (xy[p, 0] - xy[q, 0]) ** 2 + (xy[p, 1] - xy[q, 1]) ** 2
                u, v, other_u, other_v = velocity[p, 0], velocity[p, 1], velocity[q, 0], velocity[q, 1]
                totals[edge, 2] += (u - other_u) ** 2 + (v - other_v) ** 2
                totals[edge, 3] += max(u**2 + v**2, other_u**2 + other_v**2)
            p, q = p + (step[p] <= step[q]), q + (step[q] <= step[p])
    return totals


def similarity_links(movement: Movement) -> Links:
    """Equation 3 between neighbours, on means over time where the paper has sums."""
    edges = neighbours(movement)
    shared = compare(movement, movement.smooth_velocity, edges)
    remoteness = (1 + np.sqrt(shared.distance) / NEAR) / 2
    alike = np.exp(-(remoteness**2) * shared.difference / (2 * tolerance(shared.speed)))
    return Links(edges, np.where(shared.steps > 0, alike, UNKNOWN))


def kinship(tracks: Tracks, edges: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far two tracks seem to be of one surface on grounds other than motion.

    Points of one surface tend to have one colour, and to be covered and uncovered together.
    """
    first, last = tracks.step[tracks.starts[:-1]][edges], tracks.step[tracks.starts[1:] - 1][edges]
    together = (last.min(axis=1) - first.max(axis=1) + 1) / (last.max(axis=1) - first.min(axis=1) + 1)
    if tracks.colour is None or not len(edges):
        return together
    contrast = squared(tracks.colour[edges[:, 0]] - tracks.colour[edges[:, 1]])
    return together * np.exp(-contrast / (4 * np.median(contrast) + 1))


def tolerance(squared_speed: np.ndarray) -> np.ndarray:
    """The squared difference in velocity that is to be expected within one surface."""
    return JITTER**2 + SLACK**2 * squared_speed
