"""Overdispersed counts."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.log_gamma import log_gamma
from vidstate.models.emissions.poisson import log_factorial
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Values, param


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
        arrangements = log_gamma(abs(counts) + size) - log_gamma(size) - log_factorial(counts)
        cells = arrangements - size * jnp.log1p(self.mean / size) - counts * jnp.log1p(size / self.mean)
        return jnp.where(rows.observed[:, None], cells, 0)
