"""Grouping tracks by motion alone.

A sample of the tracks is cut into pieces by spectral clustering, and each piece gets a rigid motion. Pieces that prove
to be one body are joined. Every track then has a cost in each group: its misfit to the group's best motion.
"""

from functools import cached_property
from itertools import combinations

import numpy as np

from vidstate.video.objects.layers.joining import join_groups
from vidstate.video.objects.layers.links import Links
from vidstate.video.objects.layers.movement import LEAST_NOISE, Movement, squared
from vidstate.video.objects.layers.preferences import preference_affinity
from vidstate.video.objects.layers.rigid_motion import Moves, RigidMotion, fit_motion
from vidstate.video.objects.layers.similarity import JITTER
from vidstate.video.objects.layers.spectral import cluster, spectrum

SAMPLE = 1500  # tracks; clustering them is cubic, and all else is linear in the number of tracks
PIECES = 10  # when the count is not given
TRACKS_PER_PIECE = 12  # at the least, on average
SMALLEST_PIECE = 6  # tracks; a motion fits fewer so closely that they always seem a body of their own
SPARE_PIECES = (0, 1, 2, 4, 8)  # tried in turn, until a given count of groups survives joining
BORDERLINE = 0.1  # two pieces are told apart by this share of their tracks that lie nearest to the other
DISTINCT = 1.0  # in logarithms of squared error: a smaller separation is one body's imperfect fit
OBVIOUS = 2.5  # the same, where neither a count nor dense tracks guard against too many groups
STRAY = 2.5  # in the same units: a track that fits the background so much better than its fellows do
DENSE = 700  # tracks in a frame; fewer say too little about where one thing joins another


class MotionGroups:
    """`costs` is the result. What does not depend on the count is worked out once."""

    def __init__(self, movement: Movement, alike: Links, random: np.random.Generator) -> None:
        self.movement, self.alike, self.moves = movement, alike, Moves.of(movement)
        self.sample = movement.select(draw_sample(movement, SAMPLE, random))
        self.sample_moves = Moves.of(self.sample)
        self.affinity = preference_affinity(self.sample, random)
        self._motions: dict[bytes, RigidMotion] = {}

    def costs(self, count: int | None = None) -> np.ndarray:
        """(tracks, groups), with each track's least cost at zero."""
        if count is None:
            return self._natural
        if self._is_dense and self._natural.shape[1] >= count:
            return _most_useful(self._natural, count)
        vectors = spectrum(self.affinity, count + max(SPARE_PIECES))[1]
        for size in (count + spare for spare in SPARE_PIECES if count + spare <= self._most_pieces):
            if len(bodies := self._bodies(_masks(vectors[:, :size]), DISTINCT)) >= count:
                return _most_useful(self._piece_costs(bodies), count)
        return self._piece_costs(_masks(vectors[:, :count]))

    @property
    def _is_dense(self) -> bool:
        return max(map(len, self.movement.tracks.by_step)) >= DENSE

    @property
    def _most_pieces(self) -> int:
        size = len(self.sample.tracks)
        return max(2, size // TRACKS_PER_PIECE) if size >= TRACKS_PER_PIECE else 1

    @cached_property
    def _natural(self) -> np.ndarray:
        """The costs of as many groups as the tracks show."""
        pieces = _masks(spectrum(self.affinity, min(PIECES, self._most_pieces))[1])
        pieces = [piece for piece in pieces if piece.sum() >= SMALLEST_PIECE] or [np.any(pieces, axis=0)]
        bodies = self._bodies(pieces, DISTINCT if self._is_dense else OBVIOUS)
        costs = self._piece_costs(self._without_strays(bodies))
        return _from_zero(join_groups(self.movement.tracks, self.alike, costs))

    def _motion(self, piece: np.ndarray) -> RigidMotion:
        if (key := piece.tobytes()) not in self._motions:
            self._motions[key] = fit_motion(self.sample.select(piece))
        return self._motions[key]

    def _piece_costs(self, pieces: list[np.ndarray]) -> np.ndarray:
        return _from_zero(np.column_stack([_cost(self._motion(piece), self.moves) for piece in pieces]))

    def _without_strays(self, pieces: list[np.ndarray]) -> list[np.ndarray]:
        """A few background tracks in a brief piece would be all of it at other times, and teach it their motion."""
        largest = max(pieces, key=lambda piece: self.sample.tracks.lengths[piece].sum())
        error = np.nan_to_num(_log_error(self._motion(largest), self.sample_moves), nan=np.inf)
        return [piece if piece is largest else piece & (error >= np.median(error[piece]) - STRAY) for piece in pieces]

    def _bodies(self, pieces: list[np.ndarray], distinct: float) -> list[np.ndarray]:
        """Join pieces that one rigid motion explains."""
        errors = [_log_error(self._motion(piece), self.sample_moves) for piece in pieces]
        while len(pieces) > 1:
            pairs = combinations(range(len(pieces)), 2)
            least, a, b = min((_separation(errors[a] - errors[b], pieces[a], pieces[b]), a, b) for a, b in pairs)
            if least >= distinct:
                break
            pieces[a] = pieces[a] | pieces.pop(b)
            errors.pop(b)
            errors[a] = _log_error(self._motion(pieces[a]), self.sample_moves)
        return pieces


def draw_sample(movement: Movement, size: int, random: np.random.Generator) -> np.ndarray:
    """A mask of `size` tracks. Long tracks are preferred, and those that move get half the places, however few."""
    tracks = movement.tracks
    motion = np.bincount(tracks.track, np.nan_to_num(squared(movement.smooth_velocity)), len(tracks))
    moves = motion > (2 * JITTER) ** 2 * tracks.lengths
    weights = tracks.lengths / np.bincount(moves, tracks.lengths)[moves.astype(int)]
    chosen = np.zeros(len(tracks), bool)
    chosen[random.choice(len(tracks), min(size, len(tracks)), replace=False, p=weights / weights.sum())] = True
    return chosen


def _masks(vectors: np.ndarray) -> list[np.ndarray]:
    labels = cluster(vectors)
    return [labels == label for label in np.unique(labels)]


def _log_error(motion: RigidMotion, moves: Moves) -> np.ndarray:
    """NaN for a track that is never seen with the body."""
    error, steps, _ = motion.misfit(moves)
    return np.where(steps > 0, np.log(error + LEAST_NOISE**2), np.nan)


def _cost(motion: RigidMotion, moves: Moves) -> np.ndarray:
    """Each step costs the logarithm of the track's error; steps are not independent, so they count by their root."""
    error, seen, _ = motion.misfit(moves)
    steps = np.maximum(moves.total(np.ones(len(moves.track))), 1)
    unexplained = np.log(moves.total(squared(moves.velocity)) / steps / 2 + 1)
    return (seen * np.log(error + LEAST_NOISE**2) + (steps - seen) * unexplained) / np.sqrt(steps)


def _separation(excess: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """How much worse the borderline tracks of two pieces fit the other's motion. `excess` is first's less second's."""
    margins = [margin[~np.isnan(margin)] for margin in (-excess[first], excess[second])]
    if not all(map(len, margins)):
        return np.inf
    return float(np.mean([np.quantile(margin, BORDERLINE) for margin in margins]))


def _most_useful(costs: np.ndarray, count: int) -> np.ndarray:
    """Drop the groups whose tracks lose least by going elsewhere."""
    while costs.shape[1] > count:
        loss = np.bincount(costs.argmin(axis=1), np.partition(costs, 1)[:, 1], costs.shape[1])
        costs = _from_zero(np.delete(costs, loss.argmin(), axis=1))
    return costs


def _from_zero(costs: np.ndarray) -> np.ndarray:
    return costs - costs.min(axis=1, keepdims=True)
