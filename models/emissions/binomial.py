"""Successes in a known number of trials."""

import equinox as eqx
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.categorical import LEAST_PROBABILITY
from vidstate.models.emissions.conditional import ConditionalEmission
from vidstate.models.emissions.rows import Given, Ranges
from vidstate.models.parameters import Sizes, Slot, Values, param, require_whole


class Binomial(ConditionalEmission):
    """`trials` is a number, or the name of an input. Without it, the inputs are the trials: one, or one a column."""

    probability: Array = param(constraints.unit_interval)
    trials: int | str | None = eqx.field(default=None, static=True)

    def __post_init__(self) -> None:
        if isinstance(self.trials, str) and self.inputs is None:
            vars(self)["inputs"] = (self.trials,)

    def __check_init__(self) -> None:
        if not self._reads_trials:
            require_whole("trials", self.trials, 1)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        if self._reads_trials and (sizes.inputs if self.inputs is None else len(self.inputs)) not in (1, sizes.columns):
            raise ValueError("a Binomial needs `trials`: a number, or the name of the column that holds them")
        return super().layout(sizes, stack)

    def distribution(self, given: Given) -> dist.Distribution:
        return dist.Binomial(self._trials(given), self.probability)

    def initial_values(self, ranges: Ranges) -> Values:
        return {}

    def estimate(self, x: Array, weights: Array, given: Given) -> "Binomial":
        share = weights @ x / (weights @ jnp.broadcast_to(self._trials(given), x.shape))
        return self.with_values({"probability": jnp.clip(share, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)})

    @property
    def _reads_trials(self) -> bool:
        return self.trials is None or isinstance(self.trials, str)

    def _trials(self, given: Given) -> Array:
        """No count lies within a fractional number of them."""
        return jnp.where(given.inputs % 1, -1, given.inputs) if self._reads_trials else jnp.array(self.trials)
