"""Data as the kernels see it: sequences end to end, padded to one of a few lengths so that compilations are shared."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import Positions
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.data.padding import padded, padded_length, power_of_two
from vidstate.inference.data.sequences import Data
from vidstate.inference.runtime.devices import on_cpu, piece_length
from vidstate.models.emissions.rows import Gaps, Given, Rows, piece_of
from vidstate.models.parameters import is_traced, namespace


class Batch(eqx.Module):
    rows: Rows
    live: Array  # false on padding, each row of which is an empty sequence
    seen: Array  # true where any cell is observed
    ends: Array  # true on the last row of each real sequence
    labels: Array | None
    schedule: Schedule = eqx.field(static=True)
    # For long data, the rows at the end of a piece that can bear on the next one.
    look_back: int | None = eqx.field(default=None, static=True)

    @property
    def positions(self) -> Positions:
        return Positions(self.rows.given.time, self.ends, self.live)

    @property
    def inputs(self) -> Array:
        return self.rows.given.inputs

    def with_rows(self, rows: Rows) -> "Batch":
        return dataclasses.replace(self, rows=rows)

    def with_scaling(self, scaled: bool) -> "Batch":
        return dataclasses.replace(self, schedule=self.schedule._replace(scaled=scaled))

    def with_care(self, careful: bool) -> "Batch":
        return self.with_rows(self.rows.replace(careful=careful))

    def piece(self, first: Array, length: int) -> "Batch":
        live, seen, ends, labels = piece_of((self.live, self.seen, self.ends, self.labels), first, length)
        return Batch(self.rows.piece(first, length), live, seen, ends, labels, self.schedule)


def pack(data: Data, lags: int) -> Batch:
    if is_traced(data.x, data.inputs, data.labels):
        return _packed(data, lags, len(data.x), Gaps(~jnp.isnan(data.x), None))
    return pack_alike([data], lags)[0]


def pack_alike(datasets: Sequence[Data], lags: int) -> list[Batch]:
    """Batches of one shape, which can be stacked."""
    length = padded_length(max(len(data.x) for data in datasets))
    batches = [_packed(data, lags, length, gaps) for data, gaps in zip(datasets, _gaps(datasets, length), strict=True)]
    if not (piece := piece_length(length)):
        return batches
    look_back = min(piece, power_of_two(max(max(data.lengths) for data in datasets)))
    return [
        dataclasses.replace(batch, rows=batch.rows.replace(piece_length=piece), look_back=look_back)
        for batch in batches
    ]


def _gaps(datasets: Sequence[Data], length: int) -> Sequence[Gaps | None]:
    if not any(data.has_partial_rows for data in datasets):
        return [None] * len(datasets)
    found = [_patterns(padded(~np.isnan(data.x), length, False)) for data in datasets]
    count = power_of_two(max(len(patterns) for patterns, _ in found))
    return [Gaps(padded(patterns, count, False), index) for patterns, index in found]


def _patterns(observed: np.ndarray) -> tuple[Any, Any]:
    packed = np.ascontiguousarray(np.packbits(observed, axis=1))
    _, first, index = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return observed[first], index


def _packed(data: Data, lags: int, length: int, gaps: Gaps | None) -> Batch:
    xp = namespace(data.x)
    x, time = padded(data.x, length, np.nan), padded(data.time, length, 0)
    back = np.arange(1, lags + 1)
    previous = xp.where((time[:, None] >= back)[..., None], x[np.maximum(np.arange(length)[:, None] - back, 0)], np.nan)
    # Padding repeats real inputs: zeros could lie so far from them that densities overflow.
    inputs = padded(data.inputs, length, data.inputs[-1])
    ends: Any = np.zeros(length, bool)
    ends[np.cumsum(data.lengths) - 1] = True
    return Batch(
        Rows(x, Given(time.astype(float), previous, inputs), gaps),
        live=padded(np.ones(len(data.x), bool), length, False),
        seen=padded(data.seen, length, False),
        ends=ends,
        labels=None if data.labels is None else padded(data.labels, length, -1),
        schedule=Schedule(accelerator=not on_cpu()),
    )
