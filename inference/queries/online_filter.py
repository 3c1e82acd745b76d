"""Filtering one row at a time, for live data."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import absorb, first_belief, moves_by_row, predict, state_probabilities
from vidstate.inference.data.checks import complete, require_model
from vidstate.inference.data.sequences import read_data
from vidstate.inference.runtime.jax_calls import precision, to_numpy
from vidstate.inference.wording import counted
from vidstate.models.emissions.rows import Gaps, Given, Rows
from vidstate.models.parameters import safe_logsumexp
from vidstate.models.structures.base import Model


class OnlineFilter:
    """Follows one sequence in constant memory. `log_likelihood` is that of the `rows` seen so far."""

    def __init__(self, model: Model) -> None:
        require_model(model)
        with precision():
            self._model, self._sizes = complete(model, None, model.size("inputs") or 0)
            self._model = jax.tree.map(lambda leaf: jnp.asarray(leaf) if eqx.is_array(leaf) else leaf, self._model)
        self._belief: Any = None
        self._previous = np.full((model.emission.reach(), self._sizes.columns), np.nan)
        self.rows = 0
        self.log_likelihood = 0.0

    def update(self, row: Any, inputs: Any = None) -> np.ndarray:
        """Take the next row, NaN where missing, and return each state's probability. A refused row changes nothing."""
        data = read_data(np.reshape(row, (1, -1)), None if inputs is None else np.reshape(inputs, (1, -1)))
        for noun, found, own in (
            ("column", data.x.size, self._sizes.columns),
            ("input", data.inputs.size, self._sizes.inputs),
        ):
            if own and found != own:
                raise ValueError(f"the row has {counted(found, noun)}, the model has {own}")
        given: Any = Given(np.array([float(self.rows)]), self._previous[None], data.inputs)  # type: ignore[arg-type]
        rows = Rows(data.x, given, Gaps(~np.isnan(data.x), None))
        with precision():
            belief, gain, probabilities = to_numpy(_update(self._model, self._belief, rows))
        if not np.isfinite(gain):
            raise ValueError(f"no state that the model can be in produces row {self.rows}, {data.x[0].tolist()}")
        self._belief = belief
        self._previous = np.concatenate([data.x, self._previous])[: len(self._previous)]
        self.rows += 1
        self.log_likelihood += float(gain)
        return probabilities


@eqx.filter_jit
def _update(model: Model, belief: Array | None, rows: Rows) -> tuple[Array, Array, Array]:
    chain = model.chain(rows.given.inputs)
    moves = moves_by_row(chain)
    if belief is None:
        predicted = first_belief(chain)
    else:
        predicted = predict(chain, None if moves is None else moves[0], belief, jnp.array(False))
    belief, peak = absorb(predicted, model.emission.log_densities(rows)[0])
    rest = safe_logsumexp(belief)
    return belief - rest, peak + rest, state_probabilities(belief)
