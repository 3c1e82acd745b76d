"""The motion of one rigid body, fitted to tracks that may start and end anywhere.

At each step, a point's velocity is an affine function of its position and of its track's depth off the body's main
plane. The depths are unknown, and are fitted in turn with the motion.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from vidstate.video.objects.layers.movement import LEAST_NOISE, RIDGE, Movement, affine_inputs, squared

PLANAR_ROUNDS, ROUNDS = 3, 10  # depth joins the fit once stray tracks have lost their weight
DEEPEST = 8.0  # times the median depth, so that no stray track can bend the depths to its own motion
DEPTH_RIDGE = 0.01  # far above the slopes' own, so that depth explains nothing that position can
LEAST_PRESENCE = 0.05  # of the most tracks at any step; fewer may all be strays
FEWEST_FOR_DEPTH = 10  # tracks; with fewer, depths would explain anything


class Moves(NamedTuple):
    """The points that have a velocity."""

    track: np.ndarray
    step: np.ndarray
    inputs: np.ndarray
    velocity: np.ndarray
    n_tracks: int
    n_steps: int

    @classmethod
    def of(cls, movement: Movement) -> "Moves":
        tracks, known = movement.tracks, ~np.isnan(movement.velocity[:, 0])
        inputs, sizes = affine_inputs(movement.xy[known]), (len(tracks), len(tracks.frames))
        return cls(tracks.track[known], tracks.step[known], inputs, movement.velocity[known], *sizes)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each track."""
        return np.bincount(self.track, values, self.n_tracks)


class Misfit(NamedTuple):
    """For each track, over the steps at which the body is seen."""

    error: np.ndarray  # the mean square, in standard pixels a step
    steps: np.ndarray
    depth: np.ndarray


@dataclass(frozen=True)
class RigidMotion:
    maps: np.ndarray  # (steps, 4, 2): from 1, x, y and depth to velocity
    seen: np.ndarray  # (steps,): whether the body has enough tracks there
    noise: float  # the median of its own tracks' errors

    def misfit(self, moves: Moves) -> Misfit:
        """Each track is given the depth that suits it best, and pays for it if that is far from the body's own."""
        maps, seen = self.maps[moves.step], self.seen[moves.step]
        residual = (moves.velocity - np.einsum("pi,pij->pj", moves.inputs, maps[:, :3])) * seen[:, None]
        along = moves.total(np.einsum("pj,pj->p", residual, maps[:, 3]))
        depth = along / (moves.total(squared(maps[:, 3])) + self.noise)
        steps = moves.total(seen)
        unexplained = np.maximum(moves.total(squared(residual)) - along * depth, 0)
        return Misfit(unexplained / np.maximum(steps, 1), steps, depth)


def fit_motion(movement: Movement) -> RigidMotion:
    """Least squares, in which tracks that fit badly lose their weight."""
    moves = Moves.of(movement)
    present = np.bincount(moves.step, minlength=moves.n_steps)
    seen = present > LEAST_PRESENCE * present.max()
    weights, depth, noise = np.ones(moves.n_tracks), np.zeros(moves.n_tracks), 1.0
    for count in range(ROUNDS if moves.n_tracks >= FEWEST_FOR_DEPTH else PLANAR_ROUNDS):
        if count == PLANAR_ROUNDS:
            depth = np.random.default_rng(0).normal(size=moves.n_tracks)
        maps = _least_squares(moves, depth, weights)
        error, _, depth = RigidMotion(maps, seen, noise).misfit(moves)
        noise = float(np.median(error)) + LEAST_NOISE**2
        depth = np.clip(depth / (np.median(np.abs(depth)) or 1), -DEEPEST, DEEPEST)
        weights = 1 / (1 + error / noise)
    return RigidMotion(maps, seen, noise)


def _least_squares(moves: Moves, depth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The best map at each step."""
    inputs, weights = np.column_stack([moves.inputs, depth[moves.track]]), weights[moves.track]
    shares = weights / np.bincount(moves.step, weights)[moves.step]
    means = sparse.csr_array((shares, (moves.step, np.arange(len(shares)))), (moves.n_steps, len(shares)))
    products = inputs[:, :, None] * np.column_stack([inputs, moves.velocity])[:, None]
    moments = (means @ products.reshape(-1, 4 * 6)).reshape(-1, 4, 6)
    return np.linalg.solve(moments[..., :4] + np.diag([RIDGE**2, RIDGE, RIDGE, DEPTH_RIDGE]), moments[..., 4:])
