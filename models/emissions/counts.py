"""Emissions for counts."""

from typing import ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import gammaln, xlogy
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.exponential_family import ExponentialFamily
from vidstate.models.emissions.gaussian import EMPTY
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Values, param

LEAST_RATE = 1e-10  # a fitted state leaves room for a count that it never saw


class Poisson(ExponentialFamily):
    """A rate for each column. Counts may be fractional, as averages are: Γ(x + 1) then stands for x!."""

    rate: Array = param(constraints.nonnegative)
    has_cheap_features: ClassVar[bool] = False

    def distribution(self) -> dist.Distribution:
        return dist.Poisson(self.rate)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"rate": np.maximum(ranges.centre, ranges.spread)}

    def cell_densities(self, rows: Rows) -> Array:
        counts = jnp.where(rows.observed, rows.x, 0)[:, None]
        cells = xlogy(counts, self.rate) - self.rate - _log_factorial(counts)
        return jnp.where(rows.observed[:, None], cells, 0)

    def features(self, rows: Rows) -> Array:
        counts = jnp.where(rows.observed, rows.x, 0)
        return jnp.column_stack([counts, rows.observed, _log_factorial(counts).sum(1)]).T

    def coefficients(self, rows: Rows) -> Array:
        log_rate = jnp.log(jnp.maximum(self.rate, jnp.finfo(float).tiny))
        return jnp.column_stack([log_rate, -self.rate, -jnp.ones(len(log_rate))])

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        total, mass = jnp.split(sums[:, :-1], 2, axis=1)
        return self.with_values({"rate": jnp.where(mass > EMPTY, jnp.maximum(total / mass, LEAST_RATE), self.rate)})


class NegativeBinomial(Emission):
    """Counts with variance `mean + mean² / concentration`. The bound on `concentration` stands for a Poisson."""

    mean: Array = param(constraints.positive)
    concentration: Array = param(constraints.interval(0.0, 1e5))

    def distribution(self) -> dist.Distribution:
        return dist.NegativeBinomial2(self.mean, self.concentration)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": np.maximum(ranges.centre, ranges.spread), "concentration": np.full(len(ranges.centre), 3.0)}

    def cell_densities(self, rows: Rows) -> Array:
        """Written out, since NumPyro's goes through a log-beta function that takes seconds to compile."""
        counts, size = jnp.where(rows.observed, rows.x, 0)[:, None], self.concentration
        arrangements = gammaln(abs(counts) + size) - gammaln(size) - _log_factorial(counts)
        cells = arrangements - size * jnp.log1p(self.mean / size) - counts * jnp.log1p(size / self.mean)
        return jnp.where(rows.observed[:, None], cells, 0)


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
        arrangements = gammaln(abs(total) + 1) - _log_factorial(counts).sum(1, keepdims=True)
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


def _log_factorial(counts: Array) -> Array:
    return jnp.where(counts >= 0, gammaln(abs(counts) + 1), jnp.inf)
