"""Fewer motion groups: joining the limbs of one body and a body's separate appearances, and dropping stray tracks.

Groups are the columns of `costs`, (tracks, groups), and a track belongs to its cheapest.
"""

import numpy as np

from vidstate.video.objects.layers.links import Links, between
from vidstate.video.objects.tracks.point_tracks import Tracks

ATTACHED_TO_BACKGROUND = 0.6  # the share of their border along which two groups must move alike
ATTACHED_LIMBS = 0.25  # the same between other groups; it is lower because limbs also cross each other
FEWEST_JOINTS = 20  # pairs of neighbours that must move alike across that border
JOINT_SHARE = 0.02  # or this share of the pairs within the smaller group
LEAST_SHARE = 0.003  # of all that binds neighbours together: a group with less is scattered tracking errors
LEAST_OVERLAP = 0.1  # of the briefer group's life; groups seen together for less are one thing that was hidden awhile
TRUSTED_LENGTH = 10  # points; briefer tracks are likelier to be errors, and count for less


def join_groups(tracks: Tracks, alike: Links, costs: np.ndarray) -> np.ndarray:
    trust = np.minimum(tracks.lengths[alike.edges].min(axis=1) / TRUSTED_LENGTH, 1)
    border, binding = Links(alike.edges, trust), Links(alike.edges, trust * alike.weights)
    while pair := _attached(tracks, costs, border, binding):
        costs = _join(costs, *pair)
    while (group := _scattered(costs, binding)) is not None:
        costs = np.delete(costs, group, axis=1)
    while pair := _successive(tracks, costs):
        costs = _join(costs, *pair)
    return costs


def _attached(tracks: Tracks, costs: np.ndarray, border: Links, binding: Links) -> tuple[int, int] | None:
    """The two groups whose neighbouring tracks most move alike, as at a hip, if enough do."""
    group, count = costs.argmin(axis=1), costs.shape[1]
    touching, bound = between(group, border, count), between(group, binding, count)
    enough = np.minimum(FEWEST_JOINTS, JOINT_SHARE * np.minimum.outer(bound.diagonal(), bound.diagonal()))
    joints = np.triu(bound + bound.T, 1)
    is_background = np.arange(count) == np.bincount(group, tracks.lengths).argmax()
    needed = np.where(is_background | is_background[:, None], ATTACHED_TO_BACKGROUND, ATTACHED_LIMBS)
    shares = joints / np.maximum(touching + touching.T, 1)
    shares *= (joints >= enough) & (shares > needed)
    return divmod(int(shares.argmax()), count) if shares.any() else None


def _scattered(costs: np.ndarray, binding: Links) -> int | None:
    within = between(costs.argmin(axis=1), binding, costs.shape[1]).diagonal()
    return int(within.argmin()) if within.min() < LEAST_SHARE * within.sum() else None


def _successive(tracks: Tracks, costs: np.ndarray) -> tuple[int, int] | None:
    """Two groups that are hardly ever seen together."""
    present = np.zeros((costs.shape[1], len(tracks.frames)))
    np.add.at(present, (costs.argmin(axis=1)[tracks.track], tracks.step), 1)
    present = (present > LEAST_OVERLAP * present.max(axis=1, keepdims=True)).astype(float)
    together = present @ present.T
    overlap = together / np.maximum(np.minimum.outer(together.diagonal(), together.diagonal()), 1)
    np.fill_diagonal(overlap, 1)
    return divmod(int(overlap.argmin()), len(overlap)) if overlap.min() < LEAST_OVERLAP else None


def _join(costs: np.ndarray, first: int, second: int) -> np.ndarray:
    return np.column_stack([np.delete(costs, (first, second), axis=1), np.minimum(costs[:, first], costs[:, second])])
