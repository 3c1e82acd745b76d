"""Running a query's kernel: with little overhead on short data, and a piece at a time on long data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import Positions, first_belief, moves_by_row, with_labels
from vidstate.inference.chain.forward_backward import Messages
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.data.batch import Batch, Packed, pack, packed, schedule_for, unpacked
from vidstate.inference.data.checks import check_labels, complete, is_valid, refuse_impossible
from vidstate.inference.data.padding import padded_length
from vidstate.inference.data.reading import Source, bound, read, warn_of
from vidstate.inference.data.sequences import Data, require_observations
from vidstate.inference.runtime.devices import SHORTEST_QUERY_PIECE, platform, query_length
from vidstate.inference.runtime.jax_calls import COMPILER_OPTIONS, is_staging, precision, to_numpy
from vidstate.models.parameters import is_traced
from vidstate.models.structures.base import Chain, Model


class Question(NamedTuple):
    """What every kernel starts from."""

    model: Model
    batch: Batch
    received: Messages | None = None  # from the pieces on either side

    def parts(self) -> tuple[Chain, Array, Positions, Schedule]:
        evidence = with_labels(self.batch.rows.each(self.model.emission.log_densities), self.batch.labels)
        return self.model.chain(self.batch.inputs), evidence, self.batch.positions, self.batch.schedule

    @property
    def before(self) -> Array | None:
        return self.received and self.received.onward


class Answer(NamedTuple):
    total: Any  # a log-probability
    by_row: Any = None
    onward: Any = None
    backward: Any = None
    is_unsafe: Array | bool = False


class Query(NamedTuple):
    """Kernels take a `Question`, and a random key if the query has one."""

    kernel: Callable[..., Answer]
    onward: Callable[[Question], Answer] | None = None  # if rows depend on later ones, the forward pass alone


def asked(model: Model, source: Source) -> Data:
    """The data of a query."""
    data = read(model, source)
    if data.notes:
        warn_of([data])
    return data


def ask(query: Callable[[Schedule], Query] | Query, model: Model, data: Data, key: Any = None, only: Any = None) -> Any:
    """Check everything and run a query: its total, and its answer for each row, or `only` for some."""
    leaves, structure = jax.tree.flatten(model)
    if is_staging() or is_traced(*leaves, data.x, data.inputs, data.labels):
        return _traced(query, model, data, key)
    values = tuple(map(_by_value, leaves))
    setting = (data.x.shape[1], data.inputs.shape[1], data.inputs_asked_for, data.schema, platform())
    with precision():
        checked = _checked(_Sought((structure, values, setting), model, require_observations(data)))
        check_labels(data, checked.states)
        schedule = checked.schedule
        while (found := _in_pieces(query, checked, schedule, data, key, only)) is None:
            schedule = schedule.in_log_space()
        if not math.isfinite(found[0]):
            refuse_impossible([checked.model.emission], pack(data, checked.lags), data)
            if found[1] is not None:
                raise ValueError("the model gives these data no probability: no allowed path of states produces them")
    return found


def _by_value(leaf: Any) -> Any:
    is_array = type(leaf) is np.ndarray or eqx.is_array(leaf)
    return (leaf.shape, leaf.dtype, np.asarray(leaf).tobytes()) if is_array else leaf


def _traced(query: Any, model: Model, data: Data, key: Any) -> tuple[Array, Any]:
    with precision(traced=True):
        model, sizes = complete(bound(model, data), require_observations(data).x.shape[1], data.inputs.shape[1])
        check_labels(data, sizes.states)
        batch = pack(data, model.emission.reach())
        kernel = (query if isinstance(query, Query) else query(batch.schedule)).kernel
        total, by_row = to_numpy(eqx.filter_jit(kernel)(Question(model, batch), *([] if key is None else [key]))[:2])
        return jnp.where(is_valid(model) & ~jnp.isinf(data.x).any(), total, jnp.nan), by_row


@dataclass(frozen=True)
class _Sought:
    """A model's values, by which it is looked up, and what is needed to check it if it is new."""

    values: tuple
    model: Model = field(compare=False)
    data: Data = field(compare=False)


@dataclass(frozen=True, eq=False)
class _Shape:
    """All of a model but its arrays. Equal ones are the same object, so that a compiled call finds them at once."""

    structure: Any
    constants: tuple
    inputs: int

    def model(self, arrays: list[Array]) -> Model:
        given = iter(arrays)
        return self.structure.unflatten([next(given) if leaf is None else leaf for leaf in self.constants])


_shape = lru_cache(maxsize=1024)(_Shape)


class _Checked:
    """A model that suits the data's columns, with its arrays on the device."""

    def __init__(self, model: Model, data: Data) -> None:
        self.model, sizes = complete(bound(model, data), data.x.shape[1], data.inputs.shape[1])
        leaves, structure = jax.tree.flatten(self.model)
        self.shape = _shape(structure, tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves), sizes.inputs)
        self.arrays = jax.device_put([leaf for leaf in leaves if eqx.is_array(leaf)])
        self.states, self.lags, self.schedule = sizes.states, self.model.emission.reach(), schedule_for(self.model)

    @cached_property
    def outline(self) -> tuple[Any, bool]:
        """The shape of a belief, and whether the moves vary by row."""
        return _outline(self.shape, *(jax.ShapeDtypeStruct(array.shape, array.dtype) for array in self.arrays))


@lru_cache(maxsize=1024)
def _outline(shape: _Shape, *arrays: Any) -> tuple[Any, bool]:
    chain = jax.eval_shape(lambda *own: shape.model(list(own)).chain(jnp.zeros((2, shape.inputs))), *arrays)
    return jax.eval_shape(first_belief, chain), moves_by_row(chain) is not None


@lru_cache(maxsize=16)
def _checked(sought: _Sought) -> _Checked:
    checked = _Checked(sought.model, sought.data)
    vars(sought).update(model=None, data=None)  # or the cache would keep them alive
    return checked


def _in_pieces(query: Any, checked: _Checked, schedule: Schedule, data: Data, key: Any, only: Any) -> Any:
    """None if scaled products were unsafe. Where rows depend on later ones, there are two passes."""
    rows, length = len(data.x), padded_length(len(data.x))
    if rows > SHORTEST_QUERY_PIECE:
        belief, varies = checked.outline
        length = min(length, query_length(belief.size))
        if length < rows and varies:
            schedule = schedule.in_log_space()  # the scaled backward pass would need the next piece's moves
    query = query if isinstance(query, Query) else query(schedule)

    def answer(kernel: Callable, first: int, received: Messages | None, *key: Any) -> Answer:
        piece = packed(data, first, length, checked.lags)
        scalars, *rest = _run(kernel, checked.shape, schedule, checked.arrays, piece, received, *key)
        total, is_unsafe = np.asarray(scalars).tolist()
        return Answer(np.float64(total), *rest, is_unsafe)  # type: ignore[call-arg]

    if length >= rows:
        whole = answer(query.kernel, 0, None, *([] if key is None else [key]))
        by_row = (
            None if whole.by_row is None else np.asarray(whole.by_row)[slice(rows) if only is None else only].copy()
        )
        return None if whole.is_unsafe else (whole.total, by_row)

    firsts = range(0, rows, length)
    nothing: Any = np.zeros(belief.shape)
    onwards: dict[int, Any] = {0: nothing}
    for first in firsts[:-1] if query.onward else ():
        onwards[first + length] = answer(query.onward, first, Messages(onwards[first], nothing)).onward
    total, by_row, backward = 0.0, None, nothing
    for first in reversed(firsts) if query.onward else firsts:
        keys = [] if key is None else [jax.random.fold_in(key, first)]
        own = answer(query.kernel, first, Messages(onwards[first], backward), *keys)
        if own.is_unsafe:
            return None
        total, onwards[first + length] = total + own.total, own.onward
        backward = nothing if own.backward is None else own.backward
        if own.by_row is not None:
            shape = (rows if only is None else len(only), *own.by_row.shape[1:])
            by_row = np.empty(shape, own.by_row.dtype) if by_row is None else by_row
            if only is None:
                by_row[first : first + length] = np.asarray(own.by_row)[: rows - first]
            else:
                inside = (only >= first) & (only < first + length)
                by_row[inside] = np.asarray(own.by_row)[only[inside] - first]
    return total, by_row


@partial(jax.jit, static_argnums=(0, 1, 2), compiler_options=COMPILER_OPTIONS)
def _run(
    kernel: Callable[..., Answer],
    shape: _Shape,
    schedule: Schedule,
    arrays: list,
    piece: Packed,
    received: Any,
    *key: Any,
) -> tuple:
    answer = kernel(Question(shape.model(arrays), unpacked(piece, schedule), received), *key)
    messages = (answer.onward, answer.backward) if received else (None, None)
    return jnp.stack([answer.total, answer.is_unsafe]), answer.by_row, *messages
