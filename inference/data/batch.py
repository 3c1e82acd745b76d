"""Data as the kernels see it: sequences end to end, padded to one of a few lengths so that compilations are shared."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import Positions
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.data.padding import padded, padded_length, power_of_two
from vidstate.inference.data.sequences import Data
from vidstate.inference.runtime.devices import on_cpu, piece_length
from vidstate.models.constraints import is_simplex
from vidstate.models.emissions.rows import Gaps, Given, Rows, piece_of
from vidstate.models.parameters import Slot, is_traced, namespace
from vidstate.models.structures.base import Model

MOST_COUNTED_COLUMNS = 16  # up to here, patterns of gaps are counted and not sorted


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Batch:
    rows: Rows
    live: Array  # false on padding, each row of which is an empty sequence
    seen: Array  # true where any cell is observed
    ends: Array  # true on the last row of each real sequence
    labels: Array | None
    schedule: Schedule = dataclasses.field(metadata={"static": True})
    # For long data, the rows at the end of a piece that can bear on the next one.
    look_back: int | None = dataclasses.field(default=None, metadata={"static": True})

    @property
    def positions(self) -> Positions:
        return Positions(self.rows.given.time, self.ends, self.live)

    @property
    def inputs(self) -> Array:
        return self.rows.given.inputs

    def with_rows(self, rows: Rows) -> "Batch":
        return dataclasses.replace(self, rows=rows)

    def with_schedule(self, schedule: Schedule) -> "Batch":
        return dataclasses.replace(self, schedule=schedule)

    def with_care(self, careful: bool) -> "Batch":
        return self.with_rows(self.rows.replace(careful=careful))

    def piece(self, first: Array, length: int) -> "Batch":
        live, seen, ends, labels = piece_of((self.live, self.seen, self.ends, self.labels), first, length)
        return Batch(self.rows.piece(first, length), live, seen, ends, labels, self.schedule)


def schedule_for(model: Model) -> Schedule:
    """For concrete calls. A chain that never returns outruns any float, so it goes straight to log space."""
    diagonals = model.diagonals()
    return Schedule(not on_cpu(), scaled=not diagonals, dense=model.is_dense(), diagonals=diagonals, fused=True)


def schedule_around(model: Model, slots: dict[str, Slot]) -> Schedule:
    """For all the values that the slots allow, some of which may lack the model's own zeros."""
    free = {name: slot for name, slot in slots.items() if is_simplex(slot.constraint) and not model.is_fixed(name)}
    widest = model.with_values({name: slot.neutral() for name, slot in free.items()})
    return schedule_for(widest)._replace(dense=False)


class Packed(NamedTuple):
    """A batch in as few arrays as can be, since each one costs time to hand to a compiled call."""

    x: Any  # with as many earlier rows before it as the emission reads
    marks: Any  # twice each row's number within its sequence, plus 1 on its last row; -2 on padding
    inputs: Any
    labels: Any
    gaps: Gaps | None


def pack(data: Data, lags: int) -> Batch:
    if is_traced(data.x, data.inputs, data.labels):
        return unpacked(_padded(data, 0, len(data.x), lags, Gaps(~jnp.isnan(data.x), None)), Schedule(not on_cpu()))
    return pack_alike([data], lags)[0]


def packed(data: Data, first: int, length: int, lags: int) -> Packed:
    """So many rows from the `first`, padded if there are fewer."""
    (gaps,) = _gaps([data.x[first : first + length]], length) if data.has_partial_rows else [None]
    return _padded(data, first, length, lags, gaps)


def unpacked(piece: Packed, schedule: Schedule) -> Batch:
    xp, length = namespace(piece.x), len(piece.marks)
    lags, time = len(piece.x) - length, xp.maximum(piece.marks >> 1, 0)
    x, back = piece.x[lags:], np.arange(1, lags + 1)
    previous = xp.zeros((length, 0, x.shape[1]))
    if lags:
        previous = xp.where(
            (time[:, None] >= back)[..., None], piece.x[xp.arange(length)[:, None] + lags - back], np.nan
        )
    given = Given(time.astype(float), previous, xp.zeros((length, 0)) if piece.inputs is None else piece.inputs)
    seen = ~xp.isnan(x[:, 0]) if piece.gaps is None else ~xp.isnan(x).all(1)
    return Batch(Rows(x, given, piece.gaps), piece.marks >= 0, seen, piece.marks & 1 == 1, piece.labels, schedule)


def pack_alike(datasets: Sequence[Data], lags: int) -> list[Batch]:
    """Batches of one shape, which can be stacked."""
    length = padded_length(max(len(data.x) for data in datasets))
    gaps: Sequence[Gaps | None] = [None] * len(datasets)
    if any(data.has_partial_rows for data in datasets):
        gaps = _gaps([data.x for data in datasets], length)
    schedule = Schedule(not on_cpu())
    batches = [
        unpacked(_padded(data, 0, length, lags, own), schedule) for data, own in zip(datasets, gaps, strict=True)
    ]
    if not (piece := piece_length(length)):
        return batches
    look_back = min(piece, power_of_two(max(max(data.lengths) for data in datasets)))
    return [
        dataclasses.replace(batch, rows=batch.rows.replace(piece_length=piece), look_back=look_back)
        for batch in batches
    ]


def _gaps(tables: Sequence[np.ndarray], length: int) -> list[Gaps]:
    found = [_patterns(padded(~np.isnan(x), length, False)) for x in tables]
    count = power_of_two(max(len(patterns) for patterns, _ in found))
    return [Gaps(padded(patterns, count, False), index) for patterns, index in found]


def _patterns(observed: np.ndarray) -> tuple[Any, Any]:
    if (columns := observed.shape[1]) <= MOST_COUNTED_COLUMNS:
        codes = (observed @ 2.0 ** np.arange(columns)).astype(int)
        occurs = np.bincount(codes) > 0
        return np.flatnonzero(occurs)[:, None] >> np.arange(columns) & 1 == 1, (np.cumsum(occurs) - 1)[codes]
    bits = np.ascontiguousarray(np.packbits(observed, axis=1))
    _, first, index = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return observed[first], index


def _padded(data: Data, first: int, length: int, lags: int, gaps: Gaps | None) -> Packed:
    rows, x = slice(first, first + length), data.x[max(first - lags, 0) : first + length]
    if lags > first:
        x = namespace(x).concatenate([np.full((lags - first, x.shape[1]), np.nan), x])
    # Padding repeats real inputs: zeros could lie so far from them that densities overflow.
    inputs = padded(data.inputs[rows], length, data.inputs[-1]) if data.inputs.size else None
    labels = None if data.labels is None else padded(data.labels[rows], length, -1)
    return Packed(padded(x, lags + length, np.nan), padded(data.marks[rows], length, -2), inputs, labels, gaps)
