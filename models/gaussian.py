"""Gaussians with independent columns."""

import abc
from typing import Self

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emission import Emission
from vidstate.models.multivariate import LOG_TWO_PI
from vidstate.models.parameters import Values, param
from vidstate.models.rows import Ranges, Rows

EMPTY = 1e-100  # a state with less weight than this keeps its parameters


class IndependentGaussian(Emission):
    """While fitting, both steps of EM are one matrix product with the features (1, x, x²)."""

    mean: Array = param(constraints.real)
    scale: Array = param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return dist.Normal(self.mean, self.scale)

    @abc.abstractmethod
    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        """The best `scale`, from each state's and column's variance and weight."""

    def prepare(self, rows: Rows) -> Rows:
        if not rows.compact:
            return rows
        centred = jnp.where(rows.observed, rows.x - rows.units.centre, 0)
        ones = rows.observed[:, :1] if rows.gaps is None else rows.observed
        return rows.replace(features=jnp.concatenate([centred, centred**2, ones], axis=1))

    def log_densities(self, rows: Rows) -> Array:
        if rows.features is None:
            return super().log_densities(rows)
        mean = self.mean - rows.units.centre
        precision = jnp.broadcast_to(self.scale.reshape(len(mean), -1) ** -2, mean.shape)
        constant = (jnp.log(precision) - LOG_TWO_PI - precision * mean**2) / 2
        if rows.gaps is None:
            constant = constant.sum(1, keepdims=True)
        return rows.features @ jnp.concatenate([precision * mean, -precision / 2, constant], axis=1).T

    def maximise(self, rows: Rows, weights: Array) -> Self:
        columns, centre = rows.x.shape[1], rows.units.centre
        if rows.features is None:
            cell_weights = weights[:, :, None] * rows.observed[:, None, :]
            centred = jnp.where(rows.observed, rows.x - centre, 0)[:, None, :]
            mass = cell_weights.sum(0)
            mean = (cell_weights * centred).sum(0) / jnp.maximum(mass, EMPTY)
            variance = (cell_weights * (centred - mean) ** 2).sum(0) / jnp.maximum(mass, EMPTY)
        else:
            first, second, mass = jnp.split(weights.T @ rows.features, [columns, 2 * columns], axis=1)
            mean = first / jnp.maximum(mass, EMPTY)
            variance = jnp.maximum(second / jnp.maximum(mass, EMPTY) - mean**2, 0)
        mass = jnp.broadcast_to(mass, mean.shape)
        mean = jnp.where(mass > EMPTY, centre + mean, self.mean)
        return self.with_values({"mean": mean, "scale": self.pooled_scale(variance, mass, rows.units)})


class Gaussian(IndependentGaussian):
    """A mean and a standard deviation for each column."""

    def guess(self, ranges: Ranges) -> Values:
        return {"mean": ranges.centre, "scale": ranges.spread}

    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        return floored(jnp.sqrt(variance), self.scale, mass, ranges.least_scale(mass, 1, self.sharpest))


class SphericalGaussian(IndependentGaussian):
    """A mean for each column, and one standard deviation for them all."""

    scale: Array = param(constraints.positive, shape=())

    def guess(self, ranges: Ranges) -> Values:
        return {"mean": ranges.centre, "scale": ranges.spread.max()}

    def pooled_scale(self, variance: Array, mass: Array, ranges: Ranges) -> Array:
        total = mass.sum(1)
        scale = jnp.sqrt((mass * variance).sum(1) / jnp.maximum(total, EMPTY))
        return floored(scale, self.scale, total, ranges.least_scale(mass, 1, self.sharpest).min(1))


def floored(scale: Array, old: Array, mass: Array, least: Array) -> Array:
    """A scale held up by its floor. The floor never pushes it above its old value, so EM stays monotone."""
    return jnp.where(mass > EMPTY, jnp.maximum(scale, jnp.minimum(least, old)), old)
