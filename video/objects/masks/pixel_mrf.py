"""An object's outline, decided by the shared MRF engine: each pixel's odds against the agreement of its neighbours."""

import numpy as np

from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import potts
from vidstate.models.papers.cue_fields import Evidence, TieField
from vidstate.video.objects.masks.odds import SURE

CONTRAST = 7.0  # the difference in Lab that halves the likeness of two pixels
SOLVER = TRWS(max_iterations=5, tolerance=1e-3, polish=False)


def grid_evidence(odds: np.ndarray, colours: np.ndarray, wanted: np.ndarray) -> Evidence:
    """All the pixels, and the edges across and down that have a wanted one at either end."""
    pixels, colours = np.arange(odds.size).reshape(odds.shape), colours.reshape(odds.size, -1)
    across, down = pixels[:, :-1][wanted[:, :-1] | wanted[:, 1:]], pixels[:-1][wanted[:-1] | wanted[1:]]
    first, second = np.r_[across, down], np.r_[across + 1, down + odds.shape[1]]
    likeness = 1 / (1 + np.sum((colours[first] - colours[second]) ** 2, axis=1) / CONTRAST**2)
    ties = {"beside": np.ones_like(likeness), "same colour": likeness}
    return Evidence({"odds": odds.ravel()}, np.column_stack([first, second]), ties)


def decide(field: TieField, odds: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each pixel's log odds, given the best labelling of its neighbours.

    A pixel whose own odds are more than its neighbours can pull keeps its label in any optimum, so only the others go
    to the solver.
    """
    scores = field.scores({"odds": odds})
    is_open = np.abs(scores) < 4 * field.agreement.sum()
    evidence = grid_evidence(odds, colours, is_open)
    edges, strengths = evidence.edges, field.strengths(evidence.ties)
    scores, is_open, labels = scores.ravel(), is_open.ravel(), scores.ravel() > 0

    def supported(chosen: np.ndarray) -> np.ndarray:
        """The scores, plus the pull along the chosen edges towards the present labels."""
        pulls = strengths[chosen, None] * np.where(labels[edges[chosen, ::-1]], 1, -1)
        return scores + np.bincount(edges[chosen].ravel(), pulls.ravel(), len(scores))

    if is_open.any():
        inner, node = is_open[edges].all(axis=1), np.cumsum(is_open) - 1
        costs = np.outer(supported(~inner)[is_open], (0, -1))
        labels[is_open] = solve(MRF(costs, Pairwise(node[edges[inner]], strengths[inner], potts(2))), SOLVER).labels
    return np.clip(supported(np.ones(len(edges), bool)).reshape(odds.shape), -SURE, SURE).astype(np.float32)
