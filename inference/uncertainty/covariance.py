"""Inverting the observed information, after setting aside what lies on a boundary or is not identified."""

from typing import Literal, NamedTuple

import numpy as np

from vidstate.inference.uncertainty.coordinates import Coordinates
from vidstate.inference.uncertainty.ridges import on_hidden_ridge
from vidstate.inference.uncertainty.surface import Surface

# Towards a bound, the height is a - b·exp(z) in the logarithm z, so Newton's step is 1 however near it gets.
RUNAWAY_STEP = 0.45
NOTHING = 1e-9  # information in a logarithm
WELL_POSED = 1e-2  # the least eigenvalue of the information, as correlations, that needs no closer look
ROUNDING = 1e-11
NEWTON_STEPS = 20
DAMPINGS = 10.0 ** np.arange(-4, 3)  # in units of the slope
DROP = 2.0  # nats, two standard errors away
WIDTH_TRIES = 30

Shape = Literal["peak", "kink", "edge", "flat"]


class Covariance(NamedTuple):
    """Each matrix has a row for each coordinate."""

    position: np.ndarray  # of the maximum, which EM stops a little short of
    rise: float  # of the log-likelihood from the fit to there
    root: np.ndarray  # times its transpose, the covariance
    unidentified: np.ndarray  # directions in which the likelihood is flat
    units: np.ndarray  # each coordinate's standard error if the others were known
    at_edge: np.ndarray


def covariance(surface: Surface, coordinates: Coordinates, last_gain: float, is_finished: bool) -> Covariance:
    """`last_gain` is that of EM's last iteration, which says how much slope a regular maximum may still show."""
    position, at_edge, is_flat = (
        np.zeros(len(coordinates)),
        coordinates.at_edge.copy(),
        np.zeros(len(coordinates), bool),
    )
    allowance, may_climb = 3 * np.sqrt(abs(last_gain)), is_finished
    first_height = surface.at(position)[0]
    for attempt in range(NEWTON_STEPS):
        (height, slope), information = surface.at(position), surface.information(position, ~at_edge & ~is_flat)
        slope, own = np.nan_to_num(slope), np.diag(information).copy()
        is_open = coordinates.has_edges & ~at_edge & ~is_flat
        is_vanishing = (slope != 0) & np.isclose(abs(slope), own, rtol=0.05, atol=0)
        is_flat |= is_open & (abs(own) + abs(slope) < NOTHING) & ~is_vanishing
        at_edge |= is_open & ~is_flat & (abs(slope) > RUNAWAY_STEP * abs(own))
        is_odd = (own <= 0) | (slope**2 > (1 + allowance**2) * own) | coordinates.is_effect
        for index in np.flatnonzero(is_odd & ~at_edge & ~is_flat).tolist() if not attempt else ():
            shape, width = _shape(surface, position, height, index, own[index], allowance)
            at_edge[index], is_flat[index] = shape == "edge", shape == "flat"
            if shape == "kink":
                information[index] = information[:, index] = surface.secant(position, index, width)
                may_climb = False
        is_flat |= ~at_edge & (np.diag(information) <= 0)
        free = ~at_edge & ~is_flat
        units = np.where(free, np.diag(information), np.inf) ** -0.5
        curvatures, axes = np.linalg.eigh((information * np.outer(units, units))[np.ix_(free, free)])
        directions = np.zeros((len(free), len(axes)))
        directions[free] = units[free, None] * axes
        slopes = slope @ directions
        steepness = np.linalg.norm(slopes)
        if not may_climb or steepness < ROUNDING or attempt == NEWTON_STEPS - 1:
            break
        steps = [directions @ (slopes / (abs(curvatures) + damping * steepness)) for damping in DAMPINGS]
        if curvatures.min() > WELL_POSED and abs(steps[0][coordinates.has_edges]).max(initial=0) < 0.02:
            break
        heights = [surface.at(position + step)[0] for step in steps]
        if max(heights) < height - 1e-12 * abs(height):
            break
        position = position + steps[int(np.argmax(np.array(heights) >= max(heights) - 1e-12 * abs(height)))]
    # Just off a curved ridge, the curvature along it is about as large as the slope across it.
    is_ridge = curvatures < np.clip(steepness, ROUNDING, WELL_POSED / 10)
    if (at_edge & coordinates.is_emission).any() and not coordinates.model.priors:
        is_hidden = on_hidden_ridge(surface, position, at_edge * np.where(coordinates.is_high, -1, 1))
        is_flat, at_edge = is_flat | is_hidden, at_edge & ~is_hidden
    unidentified = np.hstack([directions[:, is_ridge], np.eye(len(free))[:, is_flat]])
    root = directions[:, ~is_ridge] / np.sqrt(curvatures[~is_ridge])
    return Covariance(position, height - first_height, root, unidentified, units, at_edge)


def _shape(
    surface: Surface, position: np.ndarray, height: float, index: int, curvature: float, allowance: float
) -> tuple[Shape, float]:
    """What the likelihood does along one coordinate, and the width over which it falls by `DROP`.

    A kink, as in a Laplace's location, has no curvature to measure. An edge has a side on which it does not fall.
    """
    width, narrow, wide = np.sqrt(2 * DROP / curvature) if curvature > 0 else 1.0, 0.0, np.inf
    for attempt in range(WIDTH_TRIES):
        drops = surface.drops(position, height, index, width)
        first_try = attempt == 0 and curvature > 0
        if DROP / (4 if first_try else 1.5) < drops.mean() < DROP * (4 if first_try else 1.5):
            return "edge" if drops.min() < DROP / 40 - allowance else "peak" if first_try else "kink", width
        narrow, wide = (width, wide) if drops.mean() < DROP else (narrow, width)
        width = width * 16 if np.isinf(wide) else np.sqrt(narrow * wide) or width / 16
    return "flat" if np.isinf(wide) else "edge", width
