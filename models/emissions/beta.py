"""Proportions."""

from typing import ClassVar

import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.rows import Ranges
from vidstate.models.parameters import Values, param


class _OpenBeta(dist.Beta):
    """At 0 and at 1, the density is zero or infinite."""

    support: ClassVar = constraints.open_interval(0.0, 1.0)


class Beta(Emission):
    """Values strictly between 0 and 1. The two shapes are `mean * precision` and `(1 - mean) * precision`."""

    mean: Array = param(constraints.unit_interval)
    precision: Array = param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return _OpenBeta(self.mean * self.precision, (1 - self.mean) * self.precision)

    def initial_values(self, ranges: Ranges) -> Values:
        return {"mean": np.clip(ranges.centre, 0.01, 0.99), "precision": np.full(len(ranges.centre), 3.0)}
