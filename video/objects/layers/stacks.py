"""A stack of layers as an MRF over the tracks.

A stack lists the motion group of each layer from back to front, such as (wall, walker, wall) where a sitter shares the
wall's motion.
"""

from dataclasses import dataclass

import numpy as np

from vidstate.inference.mrf.solving import Solution, solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF
from vidstate.models.papers.track_energy import track_mrf
from vidstate.video.objects.layers.links import INDIFFERENT, Links, track_terms
from vidstate.video.objects.layers.similarity import kinship
from vidstate.video.objects.tracks.point_tracks import Tracks

SOLVER = TRWS(max_iterations=30, tolerance=1e-5)
NEWCOMER_COST = 0.05  # for each track in a split-off layer, so that tracks with no evidence stay where they were


@dataclass(frozen=True)
class Stack:
    groups: tuple[int, ...]  # the motion group of each layer
    is_split: tuple[bool, ...]  # whether each layer was split off another
    mrf: MRF
    solution: Solution


class StackEvidence:
    """The terms of the energy that all stacks share."""

    def __init__(self, tracks: Tracks, costs: np.ndarray, alike: Links, hidden: Links, solver: TRWS = SOLVER) -> None:
        self.solver = solver
        self.tracks, self.costs, self.neighbours = tracks, costs, alike.edges
        self.group = costs.argmin(axis=1)
        across = np.not_equal(*self.group[hidden.edges.T])  # a body that hides part of itself is still one layer
        self.hidden = Links(hidden.edges[across], hidden.weights[across])
        similarity = np.maximum(alike.weights, INDIFFERENT * np.equal(*self.group[alike.edges.T]))
        similarity -= np.maximum(similarity - INDIFFERENT, 0) * (1 - kinship(tracks, alike.edges))
        self._terms = track_terms(Links(alike.edges, similarity), self.hidden)

    def solve(self, groups: tuple[int, ...], is_split: tuple[bool, ...], extra: np.ndarray | float = 0) -> Stack:
        return self._solved(groups, is_split, self.costs[:, groups] + NEWCOMER_COST * np.array(is_split) + extra)

    def restack(self, stack: Stack, order: tuple[int, ...]) -> Stack:
        """The same layers in another order."""
        groups, is_split = (tuple(each[layer] for layer in order) for each in (stack.groups, stack.is_split))
        return self._solved(groups, is_split, stack.mrf.unary[:, order])  # type: ignore[arg-type]

    def _solved(self, groups: tuple[int, ...], is_split: tuple[bool, ...], unary: np.ndarray) -> Stack:
        mrf = track_mrf(*self._terms, len(groups), unary)
        return Stack(groups, is_split, mrf, solve(mrf, self.solver))
