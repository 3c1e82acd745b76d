"""Gaussians whose mean is linear in the time, the inputs or earlier rows."""

import abc
from typing import ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.conditional import ConditionalEmission
from vidstate.models.emissions.gaussian import EMPTY, floored, over_states
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Values, param

ROUNDING = 1e-13  # a regressor that varies by less than this share of its size is constant


class LinearGaussian(ConditionalEmission):
    intercept: Array = param(constraints.real)
    slope: Array = param(constraints.real)
    scale: Array = param(constraints.positive)
    pools: ClassVar[tuple[str, ...]] = ("scale",)

    @abc.abstractmethod
    def regressors(self, given: Given) -> Array:
        """What one column's `slope` multiplies."""

    def distribution(self, given: Given) -> dist.Distribution:
        slope = self.slope.reshape(len(self.intercept), -1)
        return dist.Normal(self.intercept + slope @ self.regressors(given).ravel(), self.scale)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"intercept": ranges.centre, "scale": ranges.spread}

    def maximise(self, rows: Rows, weights: Array) -> Self:
        design = jax.vmap(self.regressors)(self.own(rows.given)).reshape(len(rows.x), -1)
        x = jnp.where(rows.observed, rows.x, 0)
        # Complete rows give all columns the same weights, and so one system of equations.
        observed, axis = (rows.observed[:, 0], None) if rows.gaps is None else (rows.observed, 1)

        def one_state(weights: Array) -> tuple[Array, ...]:
            return jax.vmap(lambda y, seen: _least_squares(design, y, weights * seen), (1, axis))(x, observed)

        intercept, slope, scale, mass = jax.lax.map(one_state, weights.T)
        filled = mass > EMPTY
        slope = jnp.where(filled[..., None], slope, self.slope.reshape(slope.shape))
        if "scale" in self.shared:
            variance, mass = over_states(scale**2, mass)
            scale = jnp.sqrt(variance)
        return self.with_values(
            {
                "intercept": jnp.where(filled, intercept, self.intercept),
                "slope": slope.reshape(self.slope.shape),
                "scale": floored(
                    scale, self.scale, mass, rows.units.least_scale(mass, design.shape[1] + 1, self.sharpest)
                ),
            }
        )


class Trend(LinearGaussian):
    """The mean is `intercept + slope * time`, time being the row's number within its sequence."""

    def regressors(self, given: Given) -> Array:
        return given.time


class Regression(LinearGaussian):
    """The mean is `intercept + slope @ inputs`."""

    slope: Array = param(constraints.real, shape=("columns", "inputs"))

    def regressors(self, given: Given) -> Array:
        return given.inputs


class Autoregression(LinearGaussian):
    """The mean is linear in all columns of the last `lags` rows: `slope[k, 0, j]` is from column j of the latest."""

    slope: Array = param(constraints.real, shape=("columns", "lags", "columns"))
    lags: int = eqx.field(default=1, static=True, kw_only=True)
    max_columns: ClassVar[int] = 512

    def __check_init__(self) -> None:
        if not self.lags:
            raise ValueError("lags must be at least 1 in an Autoregression")

    def regressors(self, given: Given) -> Array:
        return given.previous


def _least_squares(design: Array, y: Array, weights: Array) -> tuple[Array, Array, Array, Array]:
    """Intercept, slope, residual deviation and total weight. Standardising first makes units and offsets harmless."""
    mass = weights.sum()
    weights /= jnp.maximum(mass, EMPTY)
    centre, level = weights @ design, weights @ y
    spread = jnp.sqrt(weights @ (design - centre) ** 2)
    spread = jnp.where(spread > ROUNDING * abs(centre), spread, jnp.inf)
    standard = (design - centre) / spread
    weighted = standard.T * weights
    solution = jnp.linalg.pinv(weighted @ standard, rtol=1e-12, hermitian=True) @ (weighted @ (y - level))
    slope = solution / spread
    return level - centre @ slope, slope, jnp.sqrt(weights @ (y - level - standard @ solution) ** 2), mass
