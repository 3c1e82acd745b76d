"""The extent of a layer that was split off another, which motion cannot show."""

import numpy as np
from scipy import ndimage

from vidstate.inference.mrf.graph import components
from vidstate.video.objects.layers.stacks import Stack, StackEvidence

LEAST_SUPPORT = 0.15  # of the best patch's evidence; a patch with less comes of a swinging limb or a tracking error
COLOUR_DOUBT = 0.5  # log odds: a colour that favours a layer by less says nothing
MOST_GROWTH = 3.0  # times a patch's size: a larger stretch of its colour is some other thing, such as the sky
COLOUR_ROUNDS = 2
COLOUR_BIN = 4.0  # in Lab
COLOUR_SAY = 2.0  # the most that a track's colour may cost
LEAST_DENSITY = 1e-6  # so that a colour which a layer lacks has a logarithm


def refine(evidence: StackEvidence, stack: Stack) -> Stack:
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


def _leaning(evidence: StackEvidence, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The log odds that each track's colour gives for a layer. They favour it only in patches that touch it."""
    colour = evidence.tracks.colour
    if colour is None:
        return np.zeros(len(inside))
    odds = _log_density(colour, inside) - _log_density(colour, outside)
    leaning = np.sign(odds) * np.clip(np.abs(odds) - COLOUR_DOUBT, 0, COLOUR_SAY)
    part = _parts(inside | (outside & (leaning > 0)), evidence.neighbours)
    is_modest = np.bincount(part, ~inside) <= MOST_GROWTH * np.bincount(part, inside)
    return np.where(is_modest[part], leaning, np.minimum(leaning, 0))


def _specks(evidence: StackEvidence, labels: np.ndarray, layer: int) -> np.ndarray:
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
    return np.log(ndimage.gaussian_filter(counts, 1)[bins] / max(chosen.sum(), 1) + LEAST_DENSITY)


def _parts(allowed: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Connected components, in which each track that is not allowed stands alone."""
    return components(len(allowed), edges[allowed[edges].all(axis=1)])
