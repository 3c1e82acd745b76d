"""How tracks move: in units that do not depend on the picture's size, and with the camera's own motion taken out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from vidstate.video.objects.tracks.point_tracks import Tracks

STANDARD_DIAGONAL = 400.0  # positions are scaled so that the tracks fill a picture of 320 x 240
SMOOTHED_STEPS = 2  # a velocity is averaged over this many steps each way, against the tracker's jitter
CAMERA_ROUNDS = 6
CAMERA_POINTS = 1000  # in a frame, enough to fit the camera's motion
LEAST_NOISE = 0.02  # standard pixels a step, so that exact tracks divide by nothing
RIDGE = 1e-5  # leaves a slope at zero where the points do not determine it
LEVER = 100.0  # standard pixels to one unit of an affine map's inputs


@dataclass(frozen=True)
class Movement:
    tracks: Tracks
    xy: np.ndarray  # (points, 2) in standard pixels, from the middle of the picture
    velocity: np.ndarray  # (points, 2) to the next step, less the camera's; NaN where the track has no next step
    camera: np.ndarray  # (steps, 3, 2): `affine_inputs(xy) @ camera[step]` is how the camera moves the picture

    def select(self, chosen: np.ndarray) -> "Movement":
        """The tracks that a mask marks."""
        points = chosen[self.tracks.track]
        return Movement(self.tracks.select(chosen), self.xy[points], self.velocity[points], self.camera)

    @cached_property
    def apparent_velocity(self) -> np.ndarray:
        """`velocity` with the camera's motion left in."""
        return self.velocity + np.einsum("pi,pij->pj", affine_inputs(self.xy), self.camera[self.tracks.step])

    @cached_property
    def smooth_velocity(self) -> np.ndarray:
        """(points, 2): the mean velocity around each point; NaN for a point with no neighbour in time."""
        points = np.arange(len(self.xy))
        total, count = np.zeros_like(self.xy), np.zeros(len(points))
        for offset in range(-SMOOTHED_STEPS, SMOOTHED_STEPS):
            other = self.tracks.later(points, offset)
            known = (other >= 0) & ~np.isnan(self.velocity[other, 0])
            total += np.where(known[:, None], self.velocity[other], 0)
            count += known
        return total / np.where(count > 0, count, np.nan)[:, None]

    @cached_property
    def trees(self) -> list[KDTree]:
        """For each step, a search tree over the points of `tracks.by_step`."""
        return [KDTree(self.xy[points], balanced_tree=False) for points in self.tracks.by_step]


def measure(tracks: Tracks) -> Movement:
    low, high = np.quantile(tracks.xy, [0.001, 0.999], axis=0)
    xy = (tracks.xy - (low + high) / 2) * STANDARD_DIAGONAL / (np.hypot(*(high - low)) or 1)
    following = tracks.later(np.arange(len(xy)), 1)
    velocity = np.where(following[:, None] >= 0, xy[following] - xy, np.nan)
    camera = np.zeros((len(tracks.frames), 3, 2))
    for step, points in enumerate(tracks.by_step):
        if len(moving := points[following[points] >= 0]):
            inputs, every = affine_inputs(xy[moving]), len(moving) // CAMERA_POINTS + 1
            camera[step] = _dominant_motion(inputs[::every], velocity[moving[::every]])
            velocity[moving] -= inputs @ camera[step]
    return Movement(tracks, xy, velocity, camera)


def affine_inputs(xy: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(xy)), xy / LEVER])


def squared(vectors: np.ndarray) -> np.ndarray:
    """The squared length along the last axis."""
    return np.einsum("...i,...i", vectors, vectors)


def _dominant_motion(inputs: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """The affine motion that most points share. It covers a pan, a roll and a zoom."""
    motion = np.vstack([np.median(velocity, axis=0), np.zeros((2, 2))])
    for _ in range(CAMERA_ROUNDS):
        errors = squared(velocity - inputs @ motion)
        weighted = inputs.T / (1 + errors / (np.median(errors) + LEAST_NOISE**2)) ** 2
        motion = np.linalg.solve(weighted @ inputs + RIDGE * np.diag([0, 1, 1]), weighted @ velocity)
    return motion
