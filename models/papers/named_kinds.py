"""The mixture that carries a reviewer's names from the segments that have them to those that are like them.

A row is one segment: the logarithm of its length, and then counts that describe what went on in it.
"""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import log_ndtr

from vidstate.models.emissions.gaussian import Gaussian
from vidstate.models.emissions.poisson import Poisson
from vidstate.models.emissions.product import Product
from vidstate.models.emissions.rows import Ranges
from vidstate.models.structures.mixture import Mixture

LEAST_SPREAD = math.log(1.5)  # of the lengths of one kind, however alike its examples happen to be
STRAY_SPREAD = math.log(10)


class LogLength(Gaussian):
    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        return jnp.maximum(jnp.sqrt(variance), LEAST_SPREAD)


def named_kinds(means: np.ndarray, spreads: np.ndarray, weights: np.ndarray) -> Mixture:
    """Each state has a mean row, and a spread of lengths."""
    lengths = LogLength().with_values({"mean": means[:, :1], "scale": np.maximum(spreads, LEAST_SPREAD)[:, None]})
    emission = Product([lengths, Poisson().with_values({"rate": means[:, 1:]})], [[0], range(1, means.shape[1])])
    return Mixture(emission, weights=weights / weights.sum())


def with_strays(model: Mixture, means: np.ndarray, weight: float) -> Mixture:
    """With a further state for each kind's mean row, of almost any length, for what is like nothing seen so far."""
    spreads = np.append(model.values()["emission.parts.0.scale"], np.full(len(means), STRAY_SPREAD))
    return named_kinds(np.r_[mean_rows(model), means], spreads, np.append(model.weights, np.full(len(means), weight)))


def mean_rows(model: Mixture) -> np.ndarray:
    values = model.values()
    return np.c_[values["emission.parts.0.mean"], values["emission.parts.1.rate"]]


def log_survival(model: Mixture, log_lengths: np.ndarray) -> np.ndarray:
    """(rows, states): the log-probability of lasting at least so long."""
    mean, scale = (np.asarray(model.values()[f"emission.parts.0.{name}"]).T for name in ("mean", "scale"))
    return log_ndtr((mean - log_lengths[:, None]) / scale)
