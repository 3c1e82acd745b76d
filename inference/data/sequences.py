"""Users' data in any accepted form, checked and joined into one table of rows."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from vidstate.inference.wording import counted
from vidstate.models.parameters import is_traced, namespace
from vidstate.models.schema import Schema

Form = Literal["one", "batch", "list"]
LARGEST = 1e150  # squares of anything larger overflow


class Origin(NamedTuple):
    """How the rows of the user's frames became sequences."""

    places: np.ndarray  # of each of those rows in `Data.x`
    indexes: tuple[Any, ...]  # of each frame
    groups: np.ndarray  # of each sequence
    ids: tuple[Any, ...] | None  # of each group, if `by` made them
    clock: Any  # the `Clock` that ordered them, if one did


@dataclass(frozen=True)
class Data:
    """All sequences end to end. The arrays are NumPy float64 unless they are being traced."""

    x: Any  # (rows, columns)
    lengths: tuple[int, ...]
    form: Form
    inputs: Any  # (rows, inputs)
    labels: Any = None  # (rows,) known states, -1 where unknown
    names: tuple[str, ...] | None = None
    schema: Schema | None = None
    origin: Origin | None = None
    inputs_asked_for: int = 0  # how many of the last inputs are only for the parts that name them
    notes: tuple[Any, ...] = ()  # a `Note` for each thing that was left out or rearranged

    @cached_property
    def time(self) -> np.ndarray:
        """Each row's number within its sequence."""
        return self.marks >> 1

    @cached_property
    def marks(self) -> np.ndarray:
        """Twice that, plus 1 on a sequence's last row."""
        marks: np.ndarray = np.arange(0, 2 * len(self.x), 2, dtype=np.int32 if len(self.x) < 2**30 else np.int64)
        ends: Any = len(self.x)
        if len(self.lengths) > 1:
            ends = np.cumsum(self.lengths)
            marks -= np.repeat(marks[ends - self.lengths], self.lengths)
        marks[ends - 1] += 1
        return marks

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether no cell is missing or too large, which is quickly known."""
        return not is_traced(self.x) and self.x.max() <= LARGEST and self.x.min() >= -LARGEST

    @cached_property
    def seen(self) -> Any:
        """Whether each row has any observed cell."""
        return np.ones(len(self.x), bool) if self.is_ordinary else ~namespace(self.x).isnan(self.x).all(1)

    @cached_property
    def n_rows(self) -> int:
        return len(self.x) if self.is_ordinary else int(np.count_nonzero(self.seen))

    @cached_property
    def largest(self) -> list[float]:
        """Of each column, and at least zero."""
        found = [np.fmax.reduce(column, initial=0) for column in self.x.T]
        levels = self.schema.levels if self.schema and len(self.schema.levels) == len(found) else [None] * len(found)
        return [len(own) - 1 if own else largest for largest, own in zip(found, levels, strict=True)]

    @property
    def given_inputs(self) -> Any:
        """Those of the user's own rows, without any that fill gaps."""
        return self.inputs if self.origin is None else self.inputs[self.origin.places]

    @cached_property
    def has_partial_rows(self) -> bool:
        return not self.is_ordinary and int(np.count_nonzero(~np.isnan(self.x))) < self.n_rows * self.x.shape[1]

    def unpack(self, values: Any) -> Any:
        """A result with one entry for each row, back in the form that the data came in."""
        values, lengths = values[: len(self.x)], self.lengths
        if self.origin:
            values, lengths = values[self.origin.places], tuple(map(len, self.origin.indexes))
        if self.form == "batch":
            return values.reshape(len(self.lengths), -1, *values.shape[1:])
        if self.form == "list":
            return [values[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True)]
        return values

    def apart(self) -> dict[Any, "Data"]:
        """The sequences of each id in `by`, as data of their own."""
        assert self.origin and self.origin.ids
        groups, lengths = self.origin.groups, np.array(self.lengths)
        firsts = np.searchsorted(groups, np.arange(len(self.origin.ids) + 1))
        starts, found = np.append(0, np.cumsum(lengths))[firsts], {}
        for group, name in enumerate(self.origin.ids):
            rows = slice(starts[group], starts[group + 1])
            found[name] = dataclasses.replace(
                self,
                x=self.x[rows],
                lengths=self.lengths[firsts[group] : firsts[group + 1]],
                inputs=self.inputs[rows],
                labels=None if self.labels is None else self.labels[rows],
                origin=None,
            )
        return found

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message."""
        lengths = self.lengths
        if self.origin:
            row, lengths = int(np.argmax(self.origin.places == row)), tuple(map(len, self.origin.indexes))
        sequence = int(np.searchsorted(np.cumsum(lengths), row, side="right"))
        where = f"row {row}" if self.form == "one" else f"sequence {sequence}, row {row - sum(lengths[:sequence])}"
        return where if column is None else f"{where}, {self.column(column)}"

    def column(self, index: int) -> str:
        return f"column `{self.names[index]}`" if self.names else f"column {index}"


def read_data(data: Any, inputs: Any = None, labels: Any = None, names: tuple[str, ...] | None = None) -> Data:
    """Everything by position."""
    _refuse_nested_rows(data)
    x, lengths, form = _joined(data, "data")
    result = Data(x, lengths, form, read_inputs(inputs, lengths, form), _labels(labels, lengths, form), names)
    if not (result.is_ordinary or is_traced(x)) and (too_large := (x > LARGEST) | (x < -LARGEST)).any():
        row, column = np.argwhere(too_large)[0]
        what = "an infinite value" if np.isinf(x[row, column]) else f"a value above the limit of {LARGEST:g}"
        raise ValueError(f"the data hold {what} at {result.place(row, column)}; NaN marks a missing cell")
    return result


def _refuse_nested_rows(data: Any) -> None:
    """Many short lists of one length are as likely a table's rows as one-column sequences."""
    if not (isinstance(data, list | tuple) and data and all(isinstance(item, list | tuple) for item in data)):
        return
    count, length = len(data), len(data[0])
    if 0 < length < count and all(len(item) == length and np.ndim(item[0]) == 0 for item in data):
        raise ValueError(
            f"{count:,} lists of {counted(length, 'number')} may be rows or sequences: "
            "pass np.array(data) for rows, or a list of arrays for sequences"
        )


def require_observations(data: Data) -> Data:
    if not (data.is_ordinary or is_traced(data.x) or data.n_rows):
        raise ValueError("the data are all missing")
    return data


def read_inputs(inputs: Any, lengths: tuple[int, ...], form: Form = "one") -> Any:
    if inputs is None:
        return np.zeros((sum(lengths), 0))
    values = _alongside(inputs, lengths, form, "inputs")
    if not is_traced(values) and not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"the inputs must be finite and complete, and row {row}, column {column} is not")
    return values


def _labels(labels: Any, lengths: tuple[int, ...], form: Form) -> Any:
    if labels is None:
        return None
    values = _alongside(labels, lengths, form, "labels")
    if values.shape[1] != 1:
        raise ValueError(f"the labels need one number for each row, not {values.shape[1]}")
    xp = namespace(values)
    values = xp.where(xp.isnan(values), -1, values)[:, 0]
    if xp is np and ((values < -1) | (values > 2**31) | (values != np.round(values))).any():
        raise ValueError("the labels must be state numbers from 0, with -1 or NaN where the state is unknown")
    return values.astype(int)


def _alongside(values: Any, lengths: tuple[int, ...], form: Form, what: str) -> Any:
    """Something with one entry for each row of the data."""
    if form == "one" and isinstance(values, list) and not is_traced(values):
        values = as_numbers(values, what)
    if form == "batch" and getattr(values, "ndim", None) == 2:
        values = values[..., None]
    joined, found, _ = _joined(values, what)
    if len(found) != len(lengths):
        raise ValueError(f"the {what} hold {len(found)} sequences where {len(lengths)} are needed")
    for length, needed in zip(found, lengths, strict=True):
        if length != needed:
            raise ValueError(f"the {what} hold {length} rows where {needed} are needed")
    return joined


def _joined(data: Any, what: str) -> tuple[Any, tuple[int, ...], Form]:
    if isinstance(data, list | tuple) and data and (isinstance(data[0], list | tuple) or np.ndim(data[0])):
        sequences = [_table(as_numbers(item, what), f"{what} of sequence {i}") for i, item in enumerate(data)]
        for index, sequence in enumerate(sequences):
            if (other := sequence.shape[1]) != (first := sequences[0].shape[1]):
                raise ValueError(f"columns differ between sequences: {first} in the first, {other} in sequence {index}")
        xp = namespace(sequences)
        return xp.concatenate(sequences), tuple(map(len, sequences)), "list"
    array = as_numbers(data, what)
    if array.ndim == 3:
        batch, time, columns = array.shape
        return _table(array.reshape(batch * time, columns), what), (time,) * batch, "batch"
    return _table(array, what), (len(array),), "one"


def _table(array: Any, what: str) -> Any:
    if array.ndim not in (1, 2):
        raise ValueError(f"the {what} must have the shape (time, columns) or (time,), not {array.shape}")
    if not array.size:
        raise ValueError(f"the {what} have no {'columns' if len(array) else 'rows'}")
    return array.reshape(len(array), -1)


def as_numbers(data: Any, what: str) -> Any:
    if type(data) is np.ndarray and data.dtype == float:
        return data
    if is_traced(data):
        return jnp.asarray(data, float)
    if hasattr(data, "columns") and len(data.columns):
        columns = data.items() if hasattr(data, "items") else ((name, data[name]) for name in data.columns)
        return np.column_stack([as_numbers(column, f"column `{name}`") for name, column in columns])
    if hasattr(data, "isna") and getattr(data.dtype, "kind", "") in "biuf":  # pandas' NA is not a float
        data = data.to_numpy(dtype=float, na_value=np.nan)
    subject = what if what.startswith("column") else f"something in the {what}"
    try:
        array = np.asanyarray(data)
        if array.dtype.kind == "O" and not any(isinstance(cell, str | bytes) for cell in array.flat):
            from pandas import isna

            array = np.where(isna(array), np.nan, array).astype(float)
    except (TypeError, ValueError) as error:
        hint = "; several sequences go in a list" if what == "data" else ""
        raise ValueError(f"{subject} is not numeric, or its rows differ in length{hint}") from error
    if array.dtype.kind not in "biuf" and not jax.dtypes.issubdtype(array.dtype, np.floating):
        raise ValueError(f"{subject} is not numeric")
    return np.ma.filled(array.astype(float, copy=False), np.nan)
