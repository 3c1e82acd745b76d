"""Stacking motion groups in depth, and splitting a group that lies both behind and in front of another.

A stack lists the motion group of each layer from back to front, such as (wall, walker, wall) where a sitter shares the
wall's motion. Each stack is an MRF over the tracks, and the stack of least energy wins.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph

from vidstate.inference.mrf.graph import links
from vidstate.inference.mrf.solving import Solution, solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF
from vidstate.models.track_energy import track_mrf
from vidstate.video.depth.track_graph import INDIFFERENT, Links, between, kinship, track_terms
from vidstate.video.tracks.point_tracks import Tracks

SOLVER = TRWS(max_iterations=30, tolerance=1e-5)
LABEL_COST = 75.0  # what a split must gain
LEAST_RESOLVED = 0.4  # and its share of the contradiction that prompts it: tracking errors cannot be resolved
NEWCOMER_COST = 0.05  # for each track in a split-off layer, so that tracks with no evidence stay where they were
CONFLICTS_TRIED = 2  # pairs of layers, for each split
MOST_SPLITS = 4
LEAST_SUPPORT = 0.15  # of the best patch's evidence; a patch with less comes of a swinging limb or a tracking error
COLOUR_DOUBT = 0.5  # log odds: a colour that favours a layer by less says nothing
MOST_GROWTH = 3.0  # times a patch's size: a larger stretch of its colour is some other thing, such as the sky
COLOUR_ROUNDS = 2
COLOUR_BIN = 4.0  # in Lab
COLOUR_SAY = 2.0  # the most that a track's colour may cost


@dataclass(frozen=True)
class Stack:
    groups: tuple[int, ...]  # the motion group of each layer
    is_split: tuple[bool, ...]  # whether each layer was split off another
    mrf: MRF
    solution: Solution


class Evidence:
    """The terms of the energy that all stacks share."""

    def __init__(self, tracks: Tracks, costs: np.ndarray, alike: Links, hidden: Links) -> None:
        self.tracks, self.costs, self.neighbours = tracks, costs, alike.edges
        self.group = costs.argmin(axis=1)
        across = np.not_equal(*self.group[hidden.edges.T])  # a body that hides part of itself is still one layer
        self.hidden = Links(hidden.edges[across], hidden.weights[across])
        similarity = np.maximum(alike.weights, INDIFFERENT * np.equal(*self.group[alike.edges.T]))
        similarity -= np.maximum(similarity - INDIFFERENT, 0) * (1 - kinship(tracks, alike.edges))
        self._terms = track_terms(Links(alike.edges, similarity), self.hidden)

    def solve(self, groups: tuple[int, ...], is_split: tuple[bool, ...], extra: np.ndarray | float = 0) -> Stack:
        unary = self.costs[:, groups] + NEWCOMER_COST * np.array(is_split) + extra
        mrf = track_mrf(*self._terms, len(groups), unary)
        return Stack(groups, is_split, mrf, solve(mrf, SOLVER))


def stack_groups(evidence: Evidence, most_splits: int = MOST_SPLITS) -> Stack:
    """Order the motion groups, and then add one layer at a time while it pays for itself."""
    groups = _back_to_front(evidence)
    stack = evidence.solve(groups, (False,) * len(groups))
    while sum(stack.is_split) < most_splits and (split := _best_split(evidence, stack)):
        stack = split
    return _settle(evidence, stack) if any(stack.is_split) else stack


def _back_to_front(evidence: Evidence) -> tuple[int, ...]:
    """Each place goes to the group that least hides those that are left; if several do not, to the largest."""
    group, count = evidence.group, evidence.costs.shape[1]
    hidden = between(group, evidence.hidden, count)
    hides = np.maximum(hidden.T - hidden, 0)
    left, order = np.argsort(-np.bincount(group, minlength=count), kind="stable").tolist(), []
    while left:
        order.append(left.pop(hides[np.ix_(left, left)].sum(axis=1).argmin()))
    return tuple(order)


def _best_split(evidence: Evidence, stack: Stack) -> Stack | None:
    """Where a layer hides one said to be in front of it, put a copy of the larger on the other's far side."""
    labels, count = stack.solution.labels, len(stack.groups)
    against = np.tril(between(labels, evidence.hidden, count), -1)
    sizes = np.bincount(labels, evidence.tracks.lengths, count)
    for pair in np.argsort(-against, axis=None)[:CONFLICTS_TRIED]:
        front, back = divmod(int(pair), count)
        if against[front, back] <= LABEL_COST:
            break
        layer, place = (back, front + 1) if sizes[back] > sizes[front] else (front, back)
        trial = _with_copy(evidence, stack, layer, place)
        if stack.solution.energy - trial.solution.energy > max(LABEL_COST, LEAST_RESOLVED * against[front, back]):
            return trial
    return None


def _with_copy(evidence: Evidence, stack: Stack, layer: int, place: int) -> Stack:
    groups = (*stack.groups[:place], stack.groups[layer], *stack.groups[place:])
    return evidence.solve(groups, (*stack.is_split[:place], True, *stack.is_split[place:]))


def _settle(evidence: Evidence, stack: Stack) -> Stack:
    """Keep split-off layers to the patches with real evidence, and let colour carry them over the rest of a thing.

    Occlusion marks only the part of a thing that something else crossed.
    """
    layers = np.flatnonzero(stack.is_split).tolist()
    specks = {layer: _specks(evidence, stack.solution.labels, layer) for layer in layers}
    for _ in range(1 if evidence.tracks.colour is None else COLOUR_ROUNDS):
        extra = np.zeros(stack.mrf.unary.shape)
        for layer in layers:
            is_kin = np.equal(stack.groups, stack.groups[layer]) & (np.arange(len(stack.groups)) != layer)
            inside = (stack.solution.labels == layer) & ~specks[layer]
            leaning = _leaning(evidence, inside, is_kin[stack.solution.labels])
            extra[:, layer] += np.where(specks[layer] & (leaning <= 0), np.inf, np.maximum(-leaning, 0))
            extra[:, is_kin] += np.maximum(leaning, 0)[:, None]
        stack = evidence.solve(stack.groups, stack.is_split, extra)
    return stack


def _leaning(evidence: Evidence, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The log odds that each track's colour gives for a layer. They favour it only in patches that touch it."""
    colour = evidence.tracks.colour
    if colour is None:
        return np.zeros(len(inside))
    odds = _log_density(colour, inside) - _log_density(colour, outside)
    leaning = np.sign(odds) * np.clip(np.abs(odds) - COLOUR_DOUBT, 0, COLOUR_SAY)
    part = _parts(inside | (outside & (leaning > 0)), evidence.neighbours)
    is_modest = np.bincount(part, ~inside) <= MOST_GROWTH * np.bincount(part, inside)
    return np.where(is_modest[part], leaning, np.minimum(leaning, 0))


def _specks(evidence: Evidence, labels: np.ndarray, layer: int) -> np.ndarray:
    """The connected patches of a layer that hold hardly any of the occlusions that it explains."""
    inside, (behind, before) = labels == layer, evidence.hidden.edges.T
    part, explained = _parts(inside, evidence.neighbours), evidence.hidden.weights * (labels[behind] < labels[before])
    support = np.sum([np.bincount(part[end], explained * inside[end], len(part)) for end in (behind, before)], axis=0)
    return inside & (support < LEAST_SUPPORT * np.max(support))[part]


def _log_density(colour: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """At each track's colour, the density of the chosen tracks' colours."""
    bins = tuple(((colour - colour.min(axis=0)) // COLOUR_BIN).astype(int).T)
    counts = np.zeros([index.max() + 1 for index in bins])
    np.add.at(counts, bins, chosen)
    return np.log(ndimage.gaussian_filter(counts, 1)[bins] / max(chosen.sum(), 1) + 1e-6)


def _parts(allowed: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Connected components, in which each track that is not allowed stands alone."""
    return csgraph.connected_components(links(len(allowed), edges[allowed[edges].all(axis=1)]), directed=False)[1]
