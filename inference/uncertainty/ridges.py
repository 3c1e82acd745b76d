"""Ridges of the likelihood that end at a boundary, where holding the end still would hide them from the Hessian."""

import numpy as np
import scipy  # its submodules load on first use

from vidstate.inference.uncertainty.surface import Surface

SPARE_SUBSETS = 8
ROUNDING = 1e-9  # of the largest singular value
INVOLVED = 1e-4  # of a direction's largest part


def on_hidden_ridge(surface: Surface, position: np.ndarray, inward: np.ndarray) -> np.ndarray:
    """Which coordinates can move, taking some off their boundaries, without changing the probability of any rows.

    `inward` is each coordinate's way off its boundary, or 0. Along such a ridge, the slope of the likelihood is zero
    for every subset of the rows.
    """
    none, rng = np.zeros(len(position), bool), np.random.default_rng(0)
    slopes = np.nan_to_num([surface.slope_of_half(position, rng) for _ in range(len(position) + SPARE_SUBSETS)])
    matters = (sizes := np.linalg.norm(slopes, axis=0)) > 0
    at_edge = inward[matters] != 0
    ridges = scipy.linalg.null_space(slopes[:, matters] / sizes[matters], ROUNDING)
    if not ridges.size or not at_edge.any():
        return none
    off = inward[matters][at_edge, None] * ridges[at_edge]
    off[abs(off) < INVOLVED] = 0
    best = scipy.optimize.linprog(-off.sum(0), -off, np.zeros(len(off)), bounds=(-1, 1))
    if not best.success or -best.fun < INVOLVED:
        return none
    none[matters] = abs(direction := ridges @ best.x) > INVOLVED * abs(direction).max()
    return none
