"""A chain whose visits have explicit durations."""

import dataclasses
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.models.emissions.base import Emission
from vidstate.models.emissions.negative_binomial import NegativeBinomial
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Sizes, Slot, Values, prefixed, require_whole, safe_log
from vidstate.models.structures.base import Chain
from vidstate.models.structures.hmm import MAX_AGES
from vidstate.models.structures.markov import Markov

TAIL = 32  # durations are summed out to this many horizons
NEVER = -1e4  # stands for log 0 among durations, where differences of -inf would be NaN


class SemiMarkov(Markov):
    """A visit lasts 1 + n rows, with n drawn from `durations`, any emission for one column of counts.

    `transitions` gives the next state, so its diagonal is zero, except for a state with no way out, which lasts for
    ever. Durations are exact up to `horizon` rows; longer ones have a geometric tail with the right mass and mean.
    """

    durations: Emission = eqx.field(default_factory=NegativeBinomial, kw_only=True)
    horizon: int = eqx.field(default=64, static=True, kw_only=True)
    paddable: ClassVar[bool] = True
    exchangeable: ClassVar[bool] = True

    def __check_init__(self) -> None:
        require_whole("horizon", self.horizon, 2, MAX_AGES)

    def n_ages(self) -> int:
        return self.horizon

    def chain(self, inputs: Array) -> Chain:
        lengths = Rows.of(jnp.arange(TAIL * self.horizon, dtype=float)[:, None])
        stay, leave = _hazards(jnp.maximum(self.durations.log_densities(lengths), NEVER), self.horizon)
        for_ever = jnp.diag(self.transitions)[:, None] > 0
        return Chain(
            safe_log(self.initial),
            moves=jnp.where(for_ever, -jnp.inf, safe_log(self.transitions)),
            stay=jnp.where(for_ever, 0.0, stay),
            leave=jnp.where(for_ever, -jnp.inf, leave),
        )

    def counts(self, expected: Chain) -> Values:
        return {"initial": expected.initial, "transitions": expected.moves}

    def calibrate(self, inputs: np.ndarray) -> "SemiMarkov":
        middling = Ranges(*np.full((len(Ranges._fields), 1), self.horizon / 4))
        order = len(self.transitions)
        guess = {
            name: np.stack([value] * order) for name, value in (self.durations.initial_values(middling) or {}).items()
        }
        return self.with_values(prefixed("durations", guess))

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        slots = super().slots(sizes)
        stays = np.eye(sizes.states, dtype=bool)
        exits = self.routes(sizes.states)[1] & ~stays
        ends = exits.any(1)
        slots["transitions"] = dataclasses.replace(slots["transitions"], allowed=np.where(ends[:, None], exits, stays))
        one_column = Sizes(sizes.states, 1, largest=(self.horizon - 1,))
        for name, slot in self.durations.layout(one_column, (sizes.states,)).items():
            slots[f"durations.{name}"] = dataclasses.replace(slot, allowed=ends.reshape(-1, *[1] * len(slot.own)))
        return slots


def _hazards(log_masses: Array, ages: int) -> tuple[Array, Array]:
    """(states, ages) log-probabilities of staying and of leaving, from (lengths, states) ones of ending at each age.

    At the last age, the chance of leaving is one over the rows that a visit so old can still expect.
    """
    head, tail = log_masses[: ages - 1], log_masses[ages - 1 :]
    further = jnp.arange(len(tail), dtype=float)[:, None]
    reaches_last = jax.nn.logsumexp(tail, axis=0)
    rows_left = jax.nn.logsumexp(tail + jnp.log1p(further), axis=0)
    rows_after = jax.nn.logsumexp(tail[1:] + jnp.log(further[1:]), axis=0)

    def younger(outlives: Array, ends: Array) -> tuple[Array, Any]:
        reaches = jnp.logaddexp(ends, outlives)
        return reaches, (outlives - reaches, ends - reaches)

    _, (stay, leave) = jax.lax.scan(younger, reaches_last, head, reverse=True)
    return jnp.vstack([stay, rows_after - rows_left]).T, jnp.vstack([leave, reaches_last - rows_left]).T
