"""Counts that share a total."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import xlogy
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.gaussian import EMPTY
from vidstate.models.emissions.poisson import LEAST_RATE, log_factorial
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Values, param


class Multinomial(Emission):
    """How each row's total is shared among its observed columns. `trials` is the total of a sampled row."""

    probabilities: Array = param(constraints.simplex, shape=("columns",))
    trials: int | None = eqx.field(default=None, static=True)

    def distribution(self) -> dist.Distribution:
        return dist.Multinomial(self.trials or 1, self.probabilities)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def draw(self, key: Array, state: Array, given: Given) -> Array:
        if self.trials is None:
            raise ValueError("a Multinomial models shares and not totals: give it `trials` to draw from it")
        return super().draw(key, state, given)

    def marginals(self, x: Array, given: Given) -> dist.Distribution:
        observed = ~jnp.isnan(x)
        total = jnp.where(observed.any(), jnp.nansum(x), self.trials or 1).astype(int)
        shares = jnp.where(observed | ~observed.any(), self.probabilities, 0)
        return dist.Binomial(total, shares / shares.sum())

    def cell_densities(self, rows: Rows) -> Array:
        counts = jnp.where(rows.observed, rows.x, 0)
        total = counts.sum(1, keepdims=True)
        arrangements = log_factorial(abs(total)) - log_factorial(counts).sum(1, keepdims=True)
        shares = xlogy(counts[:, None], self.probabilities).sum(-1) - total * jnp.log(self._observed_share(rows))
        return (arrangements + shares)[..., None]

    def maximise(self, rows: Rows, weights: Array) -> Self:
        """Missing cells are filled in with the counts expected beside the observed ones."""
        counts = jnp.where(rows.observed, rows.x, 0)
        totals = weights * counts.sum(1, keepdims=True) / self._observed_share(rows)
        sums = weights.T @ counts + self.probabilities * (totals.T @ ~rows.observed)
        mass = sums.sum(1, keepdims=True)
        shares = jnp.maximum(sums / mass, LEAST_RATE)
        shares /= shares.sum(1, keepdims=True)
        return self.with_values({"probabilities": jnp.where(mass > EMPTY, shares, self.probabilities)})

    def _observed_share(self, rows: Rows) -> Array:
        share = rows.observed @ self.probabilities.T
        return jnp.where(share > 0, share, 1)
