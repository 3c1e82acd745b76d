"""One frame's labels, decided by the shared MRF engine: each pixel's evidence against the agreement of neighbours."""

import numpy as np
from scipy.special import softmax

from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import potts

OFFSETS = ((0, 1), (1, 0), (2, 2), (2, -2), (0, 4), (4, 0))  # rows and columns to a pixel's later neighbours
REACH = 4  # the longest of them
CONTRAST = 7.0  # the difference in Lab that halves the pull between two pixels
SMOOTHNESS = 3.0  # about the most that all of a pixel's neighbours can pull
SOLVER = TRWS(max_iterations=5, tolerance=1e-3, polish=False)


def decide(scores: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each pixel's probability of each label, given the best labelling of its neighbours.

    `scores` are (height, width, labels) log-odds, and `colours` Lab. A pixel whose best label leads by more than its
    neighbours can pull keeps that label in any optimum, so only the others go to the solver.
    """
    flat = scores.reshape(-1, scores.shape[2])
    labels, ranked = flat.argmax(axis=1), np.partition(flat, -2, axis=1)
    first, second, weights = _edges(ranked[:, -1] - ranked[:, -2] < 2 * SMOOTHNESS, colours)
    pull = np.bincount(first, weights, len(flat)) + np.bincount(second, weights, len(flat))
    is_open = ranked[:, -1] - ranked[:, -2] < np.minimum(pull, 2 * SMOOTHNESS)

    def supported(chosen: np.ndarray) -> np.ndarray:
        """The scores, plus the pull along the chosen edges towards the present labels."""
        ends, others = np.concatenate([first[chosen], second[chosen]]), np.concatenate([second[chosen], first[chosen]])
        cells = ends * flat.shape[1] + labels[others]
        return flat + np.bincount(cells, np.tile(weights[chosen], 2), flat.size).reshape(flat.shape)

    if is_open.any():
        inner, node = is_open[first] & is_open[second], np.cumsum(is_open) - 1
        agreement = Pairwise(node[np.column_stack([first[inner], second[inner]])], weights[inner], potts(flat.shape[1]))
        labels[is_open] = solve(MRF(-supported(~inner)[is_open], agreement), SOLVER).labels
    return softmax(supported(np.ones(len(weights), bool)), axis=1).reshape(scores.shape).astype(np.float32)


def _edges(wanted: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges that have a wanted pixel at either end, and their weights."""
    height, width = colours.shape[:2]
    pixels = np.arange(height * width).reshape(height, width)
    padded, flat = np.pad(pixels, REACH, constant_values=-1), colours.reshape(height * width, -1)
    first = np.tile(pixels.ravel(), len(OFFSETS))
    second = np.concatenate([padded[REACH + y :, REACH + x :][:height, :width].ravel() for y, x in OFFSETS])
    kept = (second >= 0) & (wanted[first] | wanted[second])
    first, second = first[kept], second[kept]
    difference = flat.take(first, axis=0) - flat.take(second, axis=0)
    likeness = 1 / (1 + np.einsum("ij,ij->i", difference, difference) / CONTRAST**2)
    total = 1 + np.bincount(first, likeness, len(flat)) + np.bincount(second, likeness, len(flat))
    return first, second, SMOOTHNESS * likeness / np.sqrt(total[first] * total[second])
