"""The energy of Lezama et al. (2011) over point tracks: their equation 1."""

import numpy as np
from numpy.typing import ArrayLike

from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import potts


def track_mrf(
    edges: ArrayLike, similarity: ArrayLike, occlusion: ArrayLike, count: int, unary: ArrayLike | None = None
) -> MRF:
    """Label tracks with `count` layers, a higher one being nearer.

    For edge `(i, j)`, `similarity` is between 0 and 1, and `occlusion` is the evidence that j hides i. The paper has
    no `unary` costs, (tracks, count); without them the tracks are numbered from 0 to the highest in `edges`.
    """
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    attract = Pairwise(edges, similarity, potts(count))
    repel = Pairwise(edges, 1 - attract.weights, np.eye(count))
    order = Pairwise(edges, occlusion, np.tri(count))
    if unary is None:
        unary = np.zeros((attract.edges.max(initial=0) + 1, count))
    return MRF(unary, [attract, repel, order])
