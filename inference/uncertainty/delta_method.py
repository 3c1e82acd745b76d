"""The uncertainty of any function of a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jax import Array

from vidstate.inference.runtime.jax_calls import precision, to_numpy
from vidstate.inference.uncertainty.coordinates import Coordinates
from vidstate.inference.uncertainty.covariance import Covariance

BOUNDARY, UNIDENTIFIED, FIXED = "on a boundary", "not identified", "fixed"
LEAK = 1e-3  # the share of a number's gradient that may lie along a ridge, through rounding


class Estimates(NamedTuple):
    """Where there is a note, there is no standard error or interval."""

    estimate: np.ndarray
    standard_error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    note: np.ndarray


@dataclass(frozen=True, eq=False)
class DeltaMethod:
    coordinates: Coordinates
    covariance: Covariance
    level: float

    def of(self, function: Callable[..., Array], *arguments: Any, low: Any = -np.inf, high: Any = np.inf) -> Estimates:
        """`function(model, *arguments)` lies between `low` and `high`, and so does its interval."""
        with precision():
            estimate, value, slopes = to_numpy(
                _linearised(function, self.coordinates, self.covariance.position, arguments)
            )
        is_infinite, slopes = ~np.isfinite(estimate), np.nan_to_num(slopes)
        _, _, root, unidentified, units, at_edge = self.covariance
        error = np.linalg.norm(slopes @ root, axis=-1)
        is_bound = (estimate <= low) | (estimate >= high) | is_infinite
        note = np.select(
            [
                ~slopes.any(-1) & ~is_infinite & ~(is_bound & at_edge.any()),
                np.linalg.norm(slopes @ unidentified, axis=-1)
                > LEAK * np.linalg.norm(slopes * units, axis=-1) + abs(slopes) @ at_edge,
                is_bound | (abs(slopes) @ at_edge > error),
            ],
            [FIXED, UNIDENTIFIED, BOUNDARY],
            "",
        )
        error = np.where(note == "", error, np.nan)
        reach = NormalDist().inv_cdf((1 + self.level) / 2) * error
        lower, upper = (_shifted(estimate, value, sign * reach, low, high) for sign in (-1, 1))
        return Estimates(estimate, error, lower, upper, note)


def _shifted(estimate: np.ndarray, value: np.ndarray, reach: np.ndarray, low: Any, high: Any) -> np.ndarray:
    """An end of a Wald interval on the scale of the logarithm or the logit. `reach` was measured at `value`."""
    with np.errstate(all="ignore"):
        factor = np.exp(np.clip(reach / (value - low) + reach / (high - value), -700, 700))
        above, below = (estimate - low) * factor, high - estimate
        return np.select(
            [np.isfinite(low) & np.isfinite(high), np.isfinite(low), np.isfinite(high)],
            [low + (high - low) * above / (above + below), low + above, high - below / factor],
            estimate + reach,
        )


@eqx.filter_jit
def _linearised(
    function: Callable[..., Array], coordinates: Coordinates, position: Any, arguments: tuple
) -> tuple[Array, Array, Array]:
    def at(position: Array) -> tuple[Array, Array]:
        value = function(coordinates.model.with_values(coordinates.values_at(position)), *arguments)
        return value, value

    slopes, value = jax.jacfwd(at, has_aux=True)(position)
    return function(coordinates.model, *arguments), value, slopes
