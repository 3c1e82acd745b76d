"""Filtering one row at a time, for live data."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import absorb, first_belief, moves_by_row, predict, state_probabilities
from vidstate.inference.data.checks import complete, require_model
from vidstate.inference.data.reading import Source, is_frame, numbered, read
from vidstate.inference.data.sequences import Data, read_data
from vidstate.inference.runtime.jax_calls import precision, to_numpy
from vidstate.inference.wording import counted
from vidstate.models.emissions.rows import Gaps, Given, Rows
from vidstate.models.entries import input_count
from vidstate.models.parameters import safe_logsumexp
from vidstate.models.structures.base import Model


class OnlineFilter:
    """Follows one sequence in constant memory. `log_likelihood` is that of the `rows` seen so far."""

    def __init__(self, model: Model) -> None:
        require_model(model)
        self._named, inputs = model, input_count(model)
        with precision():
            self._model, self._sizes = complete(numbered(model, model.schema, inputs), None, inputs)
            self._model = jax.tree.map(lambda leaf: jnp.asarray(leaf) if eqx.is_array(leaf) else leaf, self._model)
        self._belief: Any = None
        self._previous = np.full((model.emission.reach(), self._sizes.columns), np.nan)
        self.rows = 0
        self.log_likelihood = 0.0

    def update(self, row: Any, inputs: Any = None) -> np.ndarray:
        """Take the next row, NaN where missing, and return each state's probability. A refused row changes nothing."""
        data = self._read(row, inputs)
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

    def _read(self, row: Any, inputs: Any) -> Data:
        """A dict, or a frame's row, is matched by name."""
        row, inputs = (None if cells is None else self._as_row(cells) for cells in (row, inputs))
        if is_frame(row) or is_frame(inputs):
            return read(self._named, Source(row, inputs, time=False))
        return read_data(row, inputs)

    def _as_row(self, cells: Any) -> Any:
        has_names = self._named.schema or self._named.emission.column_names()
        if isinstance(cells, Mapping) or (has_names and is_frame(cells)):
            import pandas as pd

            return (cells if hasattr(cells, "columns") else pd.DataFrame([cells])).reset_index(drop=True)
        return np.reshape(np.asanyarray(cells), (1, -1))


@eqx.filter_jit
def _update(model: Model, belief: Array | None, rows: Rows) -> tuple[Array, Array, Array]:
    chain = model.chain(rows.given.inputs)
    moves = moves_by_row(chain)
    before = first_belief(chain) if belief is None else belief
    predicted = predict(chain, None if moves is None else moves[0], before, jnp.array(belief is None))
    belief, peak = absorb(predicted, model.emission.log_densities(rows)[0])
    rest = safe_logsumexp(belief)
    return belief - rest, peak + rest, state_probabilities(belief)
