"""Moving tracks divided into things, by a minimum cost multicut (Keuper, Andres and Brox, 2015).

Pairs of tracks that are seen together attract or repel by the log odds that they are on one thing.
"""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vidstate.models.papers.cue_fields import CueField
from vidstate.video.objects.dense.mosaic import ONWARD
from vidstate.video.objects.dense.multicut import multicut
from vidstate.video.objects.dense.pooling import Cues, likeness
from vidstate.video.objects.dense.track_cues import Pins
from vidstate.video.objects.layers.movement import Movement
from vidstate.video.objects.layers.similarity import compare, tolerance
from vidstate.video.objects.tracks.flow import length

EVERY = 2  # pairs are drawn in every so many frames
MOSTLY = 0.7  # the share of a track that must be on moving nodes
DRAWN = 200  # tracks in such a frame
LONG_ENOUGH = 10  # points: no track is preferred for more, or a thing just uncovered would have no place
NEAREST, FARTHER = 3, 4  # partners of each
STOPS = np.linspace(0, 1, 12)[:, None, None]  # along the line between two tracks
LEAST_SHARE = 0.02  # of the moving points, or
LEAST_POINTS = 600  # so many of them: less is no thing of its own
LEAST_OVERLAP = 0.1  # of the briefer one's life; things seen together for less share a layer


class Pairs(NamedTuple):
    edges: np.ndarray  # (pairs, 2) tracks
    cues: Cues


def find_things(
    field: CueField, pins: Pins, movement: Movement, moving: np.ndarray, most: int, random: np.random.Generator
) -> np.ndarray:
    """Each track's thing, from 0 for the largest; -1 for those that are still, were not drawn, or are strays."""
    pairs, tracks = draw_pairs(pins, movement, moving, random), pins.tracks
    thing = np.full(len(tracks), -1)
    if not len(pairs.edges):
        return thing
    drawn, ends = np.unique(pairs.edges, return_inverse=True)
    part = multicut(len(drawn), ends.reshape(-1, 2), field.scores(pairs.cues))
    sizes = np.bincount(part, tracks.lengths[drawn])
    large = np.flatnonzero(sizes >= min(LEAST_SHARE * sizes.sum(), LEAST_POINTS, sizes.max()))
    members = _reunited([drawn[part == each] for each in large], pins)
    for number, own in enumerate(sorted(members, key=lambda own: -tracks.lengths[own].sum())[:most]):
        thing[own] = number
    return thing


def draw_pairs(pins: Pins, movement: Movement, moving: np.ndarray, random: np.random.Generator) -> Pairs:
    """Long tracks are preferred, and the same ones in each frame, so that they link the frames."""
    tracks = pins.tracks
    priority = (pins.of_tracks(moving) > MOSTLY) * tracks.lengths.clip(max=LONG_ENOUGH) * random.random(len(tracks))
    found = []
    for frame, points in list(enumerate(tracks.by_step))[::EVERY]:
        points = points[(priority[tracks.track[points]] > 0) & moving.ravel()[pins.node[points]]]
        points = points[np.argsort(-priority[tracks.track[points]])[:DRAWN]]
        if len(points) > NEAREST:
            _, nearest = KDTree(tracks.xy[points]).query(tracks.xy[points], range(2, NEAREST + 2))
            others = np.hstack([nearest, random.integers(len(points), size=(len(points), FARTHER))])
            ends = np.column_stack([np.repeat(points, others.shape[1]), points[others.ravel()]])
            ends = ends[ends[:, 0] != ends[:, 1]]
            found.append(Pairs(tracks.track[ends], _pair_cues(pins, movement, moving[frame], frame, ends)))
    if not found:
        return Pairs(np.zeros((0, 2), np.int64), {})
    cues = {name: np.concatenate([each.cues[name] for each in found]) for name in found[0].cues}
    return Pairs(np.concatenate([each.edges for each in found]), cues)


def _pair_cues(pins: Pins, movement: Movement, moving: np.ndarray, frame: int, ends: np.ndarray) -> Cues:
    """`ends` is (pairs, 2) points of one frame."""
    mosaic, (first, second) = pins.pools.mosaic, pins.tracks.xy[ends.T]
    line = mosaic.cells_at(frame, (first + STOPS * (second - first)).reshape(-1, 2)).reshape(len(STOPS), -1)
    blob = ndimage.label(moving.reshape(mosaic.grid), np.ones((3, 3)))[0].ravel()
    shared = compare(movement, movement.smooth_velocity, pins.tracks.track[ends])
    unlike, is_apart = np.log1p(shared.difference / tolerance(shared.speed)), blob[line[0]] != blob[line[-1]]
    motion = mosaic.ways[ONWARD].motion[frame, line]
    scale = np.sqrt(mosaic.size.prod() * np.bincount(blob)[blob[line[[0, -1]]]].max(axis=0) / len(blob))
    return {
        "constant": np.ones(len(ends)),
        "distance": np.log(length(second - first) / scale + 0.2),
        "unlike motion": unlike,
        "lasting unlike motion": unlike * shared.steps / (shared.steps + 8),
        "opposite ways": np.maximum(shared.difference / (shared.speed + 0.25) - 0.7, 0),
        "jump in flow between": np.log1p(length(np.diff(motion, axis=0)).max(axis=0) / np.sqrt(shared.speed + 1)),
        "gap between": np.sqrt(1 - moving[line].mean(axis=0)),
        "apart": 1.0 * is_apart,
        "apart and unlike": is_apart * unlike,
        "same colour": likeness(mosaic.colour[frame, line[0]] - mosaic.colour[frame, line[-1]]),
    }


def _reunited(members: list[np.ndarray], pins: Pins) -> list[np.ndarray]:
    """A thing may be hidden awhile, so join those that are hardly ever seen together, the likest in colour first."""
    seen = [_Sightings.of(own, pins) for own in members]
    alike = np.full((len(seen), len(seen)), -1.0)
    for first, second in combinations(range(len(seen)), 2):
        alike[first, second] = seen[first].likeness(seen[second])
    while alike.max() >= 0:
        first, second = divmod(int(alike.argmax()), len(seen))
        members[first] = np.concatenate([members[first], members.pop(second)])
        del seen[second]
        seen[first], alike = _Sightings.of(members[first], pins), np.delete(np.delete(alike, second, 0), second, 1)
        for other in set(range(len(seen))) - {first}:
            alike[min(first, other), max(first, other)] = seen[first].likeness(seen[other])
    return members


class _Sightings(NamedTuple):
    """When a thing is in view and how it looks, in no more room than its own points take."""

    frames: set[int]
    bins: np.ndarray  # of colour and roughness
    shares: np.ndarray  # of its points, in each of those

    @classmethod
    def of(cls, own: np.ndarray, pins: Pins) -> Self:
        starts = pins.tracks.starts
        points = np.concatenate([np.arange(starts[track], starts[track + 1]) for track in own])
        frames, counts = np.unique(pins.tracks.step[points], return_counts=True)
        bins, totals = np.unique(pins.pools.looks.bins(pins.node[points]), return_counts=True)
        return cls(set(frames[counts > LEAST_OVERLAP * counts.max()].tolist()), bins, totals / len(points))

    def likeness(self, other: Self) -> float:
        """The Bhattacharyya coefficient of their looks, or -1 if they are seen together."""
        if len(self.frames & other.frames) > LEAST_OVERLAP * min(len(self.frames), len(other.frames)):
            return -1
        _, own, others = np.intersect1d(self.bins, other.bins, assume_unique=True, return_indices=True)
        return float(np.sqrt(self.shares[own] * other.shares[others]).sum())
