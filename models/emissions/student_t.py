"""Heavy tails."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.multivariate_normal import student_log_density
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param


class _StudentT(dist.StudentT):
    def log_prob(self, value: Array) -> Array:
        """The same, but quicker to compile."""
        return student_log_density(((value - self.loc) / self.scale) ** 2, 1, self.df) - jnp.log(self.scale)


class StudentT(Emission):
    """Student's t in each column. `df` is bounded, or it would climb for ever on Gaussian data."""

    loc: Array = param(constraints.real)
    scale: Array = param(constraints.positive)
    df: Array = param(constraints.interval(0.5, 200.0))

    def distribution(self) -> dist.Distribution:
        return _StudentT(self.df, self.loc, self.scale)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"loc": ranges.centre, "scale": ranges.spread, "df": np.full(len(ranges.centre), 8.0)}
