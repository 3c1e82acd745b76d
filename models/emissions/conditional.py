"""Emissions that read the time, earlier rows or inputs."""

import abc
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import Distribution

from vidstate.models.emissions.base import SimpleEmission, without_gaps
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.inputs import InputReader
from vidstate.models.parameters import as_array, require_whole

MAX_LAGS = 1024


class ConditionalEmission(SimpleEmission, InputReader):
    """One state's distribution over a row, given that row's time, its inputs and the `lags` rows before it.

    A row whose past is incomplete says nothing about the state. It is scored by `background`, a Gaussian
    (means, then standard deviations) that a fit takes from the data as a whole, so that likelihoods cover the same
    cells as any other model's and can be compared in any units. Without a background such rows are not scored.
    """

    lags: int = eqx.field(default=0, static=True, kw_only=True)
    background: Array | None = eqx.field(default=None, converter=as_array, kw_only=True)
    sharpest: ClassVar[float] = 1e-6  # what is left after a good prediction can be far below the data's spread

    def __check_init__(self) -> None:
        require_whole("lags", self.lags, 0, MAX_LAGS)

    @abc.abstractmethod
    def distribution(self, given: Given) -> Distribution:
        """One distribution for each column, or one over the whole row."""

    def estimate(self, x: Array, weights: Array, given: Given) -> Any:
        """Optional: the emission that best fits `x` under `weights`. `given` has a leading axis over rows."""
        return None

    def reach(self) -> int:
        return self.lags

    def own(self, given: Given) -> Given:
        return given._replace(inputs=self.own_inputs(given.inputs))

    def at(self, given: Given) -> Distribution:
        previous = given.previous[: self.lags]
        usual = 0 if self.background is None else self.background[0]
        return self.distribution(self.own(given)._replace(previous=jnp.where(jnp.isnan(previous), usual, previous)))

    def estimated(self, rows: Rows, weights: Array) -> Self | None:
        return self.estimate(*without_gaps(rows, weights), self.own(rows.given))

    def calibrate(self, ranges: Ranges) -> Self:
        if not self.lags or self.background is not None:
            return self
        return self.with_values({"background": np.stack([ranges.centre, ranges.spread])})

    def scored(self, rows: Rows) -> Rows:
        if not self.lags:
            return rows
        previous = rows.given.previous[:, : self.lags]
        known = ~jnp.isnan(previous).any((1, 2))
        previous = jnp.where(known[:, None, None], previous, previous[jnp.argmax(known)])
        given = rows.given._replace(previous=jnp.nan_to_num(previous))
        return rows.replace(x=jnp.where(known[:, None], rows.x, jnp.nan), given=given)

    def log_densities(self, rows: Rows) -> Array:
        densities = super().log_densities(rows)
        first = jax.tree.map(lambda values: values[0], rows.given)
        if self.background is None or self.state(0).at(first).support.is_discrete:
            return densities
        left_out = rows.observed & ~self.scored(rows).observed
        mean, scale = self.background
        cells = dist.Normal(mean, scale).log_prob(jnp.where(left_out, rows.x, mean))
        return densities + jnp.where(left_out, cells, 0).sum(1, keepdims=True)
