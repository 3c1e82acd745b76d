"""The chain that cuts a scene into rests and visits, and tells the kinds of visit apart.

Its states are a rest, a burst, then work of each kind, then a pause in each kind. Kind 0 is "unlike any other".
A row is one window of time: its level of surprise, one-hot, and then the strength of each column of the counts.
"""

import dataclasses
from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import constraints

from vidstate.models.emissions.poisson import Poisson
from vidstate.models.emissions.rows import Rows
from vidstate.models.parameters import Sizes, Slot, Values, as_array, param
from vidstate.models.structures.base import LEAST_DENSE, Chain, Model

REST, BURST, WORK = 0, 1, 2
LEVELS = 5
SHOWN = 0.01  # of a kind's strength; a column with less is as good as silent, and BIC does not count it


def is_busy(states: int) -> np.ndarray:
    """Which states make events."""
    return (np.arange(states) >= BURST) & (np.arange(states) <= states // 2)


class KindRates(Poisson):
    """EM moves only the strengths of the kinds. Whatever else stirs may show in any column.

    The levels stay as they are given: one distribution for the quiet states, and one for the busy.
    """

    def from_sums(self, sums: Array, rows: Rows) -> Self:
        states, columns = np.indices(self.rate.shape)
        is_learnt = is_busy(len(sums))[:, None] & (states > WORK) & (columns >= LEVELS)
        return self.with_values({"rate": jnp.where(is_learnt, super().from_sums(sums, rows).rate, self.rate)})


class ActivityChain(Model):
    """`arrival` and `departure` are the chances, in a window, that a rest or a visit goes on and that it ends.

    The other chances are set by the scene's time scale. `bursts` and `pauses` are those of beginning and of ending
    one, `handover` that of one kind following another at once, and `novelty` the share of visits unlike any kind.
    """

    arrival: Array = param(constraints.simplex, shape=(2,))
    departure: Array = param(constraints.simplex, shape=(2,))
    weights: Array = param(constraints.simplex, shape=("width",))  # zero for spare kinds, which only fill a shape
    bursts: Array = eqx.field(converter=as_array, kw_only=True)
    pauses: Array = eqx.field(converter=as_array, kw_only=True)
    handover: Array = eqx.field(converter=as_array, kw_only=True)
    novelty: Array = eqx.field(converter=as_array, kw_only=True)

    @property
    def width(self) -> int:
        return len(self.weights)

    @property
    def kinds(self) -> int:
        return int(np.count_nonzero(self.weights))

    def chain(self, inputs: Array) -> Chain:
        kinds = jnp.append(self.novelty, (1 - self.novelty) * self.weights)
        (burst, burst_end), (pause, pause_end) = self.bursts, self.pauses
        (rest, arrive), (work, depart) = (1 - burst) * self.arrival, (1 - pause) * self.departure
        handovers = self.handover * (kinds > 0) * (1 - jnp.eye(len(kinds)))
        onward = handovers + jnp.diag(1 - handovers.sum(1))
        one, same = jnp.ones((len(kinds), 1)), jnp.eye(len(kinds))
        moves = jnp.block(
            [
                [rest, burst, arrive * kinds, 0 * kinds],
                [burst_end, 1 - burst_end, 0 * kinds, 0 * kinds],
                [depart * one, 0 * one, work * onward, pause * same],
                [0 * one, 0 * one, pause_end * onward, (1 - pause_end) * same],
            ]
        )
        # A recording opens at rest as often as not; otherwise as if a rest had just ended.
        initial = jnp.append(1.0, moves[REST, 1:] / moves[REST, 1:].sum()) / 2
        return Chain(*(jnp.log(jnp.maximum(chances, LEAST_DENSE)) for chances in (initial, moves)))

    def counts(self, expected: Chain) -> Values:
        moves, work = jnp.asarray(expected.moves), slice(WORK, WORK + self.width + 1)
        return {
            "arrival": jnp.stack([moves[REST, REST], moves[REST, work].sum()]),
            "departure": jnp.stack([moves[work, work].sum(), moves[work, REST].sum()]),
            "weights": (moves[REST] + expected.initial)[work][1:],
        }

    def pseudo_counts(self, name: str, shape: tuple[int, ...]) -> float:
        return 0.0 if name.startswith("emission.") else 1.0

    def is_dense(self) -> bool:
        return True

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        """BIC counts the parameters that are neither repeated nor spare."""
        slots, free = super().slots(sizes), np.zeros((sizes.states, sizes.columns), bool)
        kinds = slice(WORK + 1, WORK + 1 + self.kinds)
        rates = np.asarray(self.emission.values()["rate"])[kinds, LEVELS:]
        free[[REST, BURST], :LEVELS] = True
        free[kinds, LEVELS:] = rates > SHOWN * rates.sum(1, keepdims=True)
        allowed = {"weights": np.asarray(self.weights) > 0, "emission.rate": free}
        return slots | {name: dataclasses.replace(slots[name], allowed=mask) for name, mask in allowed.items()}

    def by_activity(self, probabilities: np.ndarray) -> np.ndarray:
        """From the states' probabilities, those of idle time, of each kind, and of work unlike any of them."""
        idle, work, pause = np.split(probabilities, [WORK, WORK + self.width + 1], axis=-1)
        kinds = np.roll((work + pause)[..., : self.kinds + 1], -1, axis=-1)
        return np.concatenate([idle.sum(-1, keepdims=True), kinds], axis=-1)
