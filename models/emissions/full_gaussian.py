"""Gaussians with correlated columns."""

from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.gaussian import EMPTY, over_states
from vidstate.models.emissions.multivariate_normal import LOG_TWO_PI, normal_moments, whitening
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Values, param

MAX_FEATURE_COLUMNS = 20  # beyond this, the products of all pairs of columns cost more than they save
LEAST_EIGENVALUE = 1e-10  # of a state's correlations, so that its Cholesky factor exists


class FullGaussian(ExponentialFamily):
    """A mean and a covariance matrix. No direction gets less than `floor` times the data's own variances.

    The features are 1, x and the upper triangle of xxᵀ.
    """

    mean: Array = param(constraints.real)
    covariance: Array = param(constraints.positive_definite)
    floor: float = eqx.field(default=0.0, static=True)
    max_columns: ClassVar[int] = 512
    pools: ClassVar[tuple[str, ...]] = ("covariance",)

    def __check_init__(self) -> None:
        if not 0 <= self.floor < np.inf:
            raise ValueError(f"floor must be a fraction of the columns' variances, not {self.floor!r}")

    def distribution(self) -> dist.Distribution:
        return dist.MultivariateNormal(self.mean, self.covariance)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": ranges.centre, "covariance": np.diag(ranges.spread**2)}

    def is_linear(self, rows: Rows) -> bool:
        return rows.compact and rows.gaps is None and rows.x.shape[1] <= MAX_FEATURE_COLUMNS

    def features(self, rows: Rows) -> Array:
        factors = jnp.pad(rows.centred.T, ((1, 0), (0, 0))).at[0].set(rows.observed[:, 0])
        i, j = np.triu_indices(len(factors))
        return factors[i] * factors[j]

    def coefficients(self, rows: Rows) -> Array:
        return jax.vmap(_coefficients)(self.mean - rows.units.centre, self.covariance)

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        moments = sums / jnp.maximum(sums[:, :1], EMPTY)
        mean, covariance = jax.vmap(_from_moments, (0, None))(moments, rows.units.centre)
        return self._with_moments(sums[:, 0], mean, covariance, rows.units)

    def maximise(self, rows: Rows, weights: Array) -> Self:
        if self.is_linear(rows):
            return super().maximise(rows, weights)
        weights = weights.T * rows.observed.any(-1)
        mass = weights.sum(1)
        shares = weights / jnp.maximum(mass, EMPTY)[:, None]
        mean, covariance = jax.lax.map(lambda own: normal_moments(rows, *own), (self.mean, self.covariance, shares))
        return self._with_moments(mass, mean, covariance, rows.units)

    def _with_moments(self, mass: Array, mean: Array, covariance: Array, ranges: Ranges) -> Self:
        mean = jnp.where(mass[:, None] > EMPTY, mean, self.mean)
        mass = mass[:, None, None]
        if self.specs()["covariance"].shared:
            covariance, mass = over_states(covariance, mass)
        covariance = jnp.where(mass > EMPTY, covariance, self.covariance)
        least = ranges.least_scale(mass[:, 0], len(ranges.centre), self.sharpest)

        def floored(new: Array, old: Array, least: Array) -> Array:
            """The data's floor is lowered where the old covariance is already below it. The user's is not."""
            narrowest = jnp.linalg.eigvalsh(old / jnp.outer(least, least))[0]
            own = least**2 * jnp.clip(narrowest, self.sharpest**2, 1)
            return _no_narrower(new, jnp.maximum(own, self.floor * ranges.spread**2))

        return self.with_values({"mean": mean, "covariance": jax.vmap(floored)(covariance, self.covariance, least)})


class TiedGaussian(FullGaussian):
    """A mean for each state, and one covariance matrix for them all."""

    covariance: Array = param(constraints.positive_definite, shared=True)


def _coefficients(mean: Array, covariance: Array) -> Array:
    """The log-density as a linear function of the features."""
    whiten, log_variances = whitening(covariance)
    precision, white_mean = whiten.T @ whiten, whiten @ mean
    constant = -(white_mean @ white_mean + log_variances.sum() + len(mean) * LOG_TWO_PI) / 2
    i, j = np.triu_indices(len(mean))
    return jnp.concatenate([constant[None], whiten.T @ white_mean, np.where(i == j, -0.5, -1) * precision[i, j]])


def _from_moments(moments: Array, centre: Array) -> tuple[Array, Array]:
    columns = len(centre)
    mean, place = moments[1 : 1 + columns], np.zeros((columns, columns), int)
    i, j = np.triu_indices(columns)
    place[i, j] = place[j, i] = 1 + columns + np.arange(len(i))
    return centre + mean, moments[place] - jnp.outer(mean, mean)


def _no_narrower(covariance: Array, least: Array) -> Array:
    """The likeliest covariance that exceeds diag(least) in every direction. Adding it would break EM's monotony."""
    unit = jnp.sqrt(jnp.maximum(least, LEAST_EIGENVALUE * jnp.diag(covariance)))
    eigenvalues, vectors = jnp.linalg.eigh(covariance / jnp.outer(unit, unit))
    raised = covariance + (vectors * jnp.maximum(1 - eigenvalues, 0)) @ vectors.T * jnp.outer(unit, unit)
    return (raised + raised.T) / 2
