"""The hidden Markov model."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import scipy  # its submodules load on first use
from jax import Array

from vidstate.models.parameters import Sizes, Slot, Values, require_whole, safe_log
from vidstate.models.structures.base import LEAST_DENSE, Chain
from vidstate.models.structures.markov import Markov

MAX_AGES = 10_000


class HMM(Markov):
    """A Markov chain of states.

    `stickiness` is a prior worth that many extra stays in each state. Every visit lasts at least `least_duration`
    rows, after which `transitions` applies; the end of a sequence may cut the last visit short, unless `whole_visits`
    is set. With `stationary`, a sequence starts in the chain's long-run distribution, so `initial` is not free.
    """

    stickiness: float = eqx.field(default=0.0, static=True, kw_only=True)
    least_duration: int = eqx.field(default=1, static=True, kw_only=True)
    whole_visits: bool = eqx.field(default=False, static=True, kw_only=True)
    stationary: bool = eqx.field(default=False, static=True, kw_only=True)
    paddable: ClassVar[bool] = True
    exchangeable: ClassVar[bool] = True

    def __check_init__(self) -> None:
        require_whole("least_duration", self.least_duration, 1, MAX_AGES)
        if not 0 <= self.stickiness < np.inf:
            raise ValueError(f"stickiness must be a number of stays, not {self.stickiness!r}")
        if self.stationary and self.least_duration > 1:
            raise ValueError("a stationary start cannot have a least_duration: it would begin in mid-visit")

    def n_ages(self) -> int:
        return self.least_duration

    def chain(self, inputs: Array) -> Chain:
        initial = safe_log(self._long_run() if self.stationary else self.initial)
        moves = safe_log(self.transitions)
        if self.least_duration == 1:
            return Chain(initial, moves)
        served = jnp.arange(self.least_duration) == self.least_duration - 1
        when_served = jnp.where(served, 0.0, -jnp.inf)
        return Chain(
            initial,
            moves=jnp.where(jnp.eye(len(moves), dtype=bool), -jnp.inf, moves),
            stay=jnp.where(served, jnp.diag(moves)[:, None], 0.0),
            leave=jnp.tile(when_served, (len(moves), 1)),
            final=when_served if self.whole_visits else None,
        )

    def counts(self, expected: Chain) -> Values:
        if self.stationary:
            return {}
        stays = 0 if expected.stay is None else jnp.diag(expected.stay[:, -1])
        return {"initial": expected.initial, "transitions": jnp.asarray(expected.moves) + stays}

    def pseudo_counts(self, name: str, shape: tuple[int, ...]) -> np.ndarray | float:
        stays = self.stickiness * np.eye(shape[0]) if name == "transitions" else 0.0
        return super().pseudo_counts(name, shape) + stays

    def derived(self) -> Values:
        return {"initial": self._long_run()} if self.stationary else {}

    def is_dense(self) -> bool:
        return self._is_plain and bool(np.min(self.transitions) >= LEAST_DENSE)

    def diagonals(self) -> tuple[int, ...]:
        return self._few_diagonals() if self._is_plain else ()

    @property
    def _is_plain(self) -> bool:
        return self.least_duration == 1 and type(self).chain is HMM.chain

    def slots(self, sizes: Sizes) -> dict[str, Slot]:
        slots = super().slots(sizes)
        if self.stationary:
            starts, moves = self.routes(sizes.states)
            if scipy.sparse.csgraph.connected_components(moves, connection="strong")[0] > 1 or not starts.all():
                raise ValueError("a stationary start needs a topology in which every state can start and recur")
            del slots["initial"]
        return slots

    def _long_run(self) -> Array:
        order = len(self.transitions)
        shares = jnp.linalg.solve((jnp.eye(order) - self.transitions + 1).T, jnp.ones(order))
        return jnp.maximum(shares, 0)
