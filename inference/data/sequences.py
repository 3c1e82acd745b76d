"""Users' data in any accepted form, checked and joined into one table of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from vidstate.inference.wording import counted
from vidstate.models.parameters import is_traced, namespace

Form = Literal["one", "batch", "list"]
LARGEST = 1e150  # squares of anything larger overflow


@dataclass(frozen=True)
class Data:
    """All sequences end to end. The arrays are NumPy float64 unless they are being traced."""

    x: Any  # (rows, columns)
    lengths: tuple[int, ...]
    form: Form
    inputs: Any  # (rows, inputs)
    labels: Any = None  # (rows,) known states, -1 where unknown
    names: tuple[str, ...] | None = None

    @cached_property
    def time(self) -> np.ndarray:
        """Each row's number within its sequence."""
        return np.arange(len(self.x)) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    @cached_property
    def seen(self) -> Any:
        """Whether each row has any observed cell."""
        if is_traced(self.x):
            return ~jnp.isnan(self.x).all(1)
        missing = np.isnan(self.x)
        return ~missing.all(1) if missing.any() else np.ones(len(missing), bool)

    @cached_property
    def n_rows(self) -> int:
        return int(np.count_nonzero(self.seen))

    @cached_property
    def largest(self) -> list[float]:
        """Of each column, and at least zero."""
        return [np.fmax.reduce(column, initial=0) for column in self.x.T]

    @property
    def has_partial_rows(self) -> bool:
        return int(np.count_nonzero(~np.isnan(self.x))) < self.n_rows * self.x.shape[1]

    def unpack(self, values: Any) -> Any:
        """A result with one entry for each row, back in the form that the data came in."""
        values = values[: len(self.x)]
        if self.form == "batch":
            return values.reshape(len(self.lengths), -1, *values.shape[1:])
        if self.form == "list":
            return [
                values[end - length : end] for end, length in zip(np.cumsum(self.lengths), self.lengths, strict=True)
            ]
        return values

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message."""
        sequence = int(np.searchsorted(np.cumsum(self.lengths), row, side="right"))
        where = f"row {self.time[row]}" if self.form == "one" else f"sequence {sequence}, row {self.time[row]}"
        return where if column is None else f"{where}, {self.column(column)}"

    def column(self, index: int) -> str:
        return f"column `{self.names[index]}`" if self.names else f"column {index}"


def read_data(data: Any, inputs: Any = None, labels: Any = None) -> Data:
    _refuse_nested_rows(data)
    x, lengths, form, names = _joined(data, "data")
    result = Data(x, lengths, form, read_inputs(inputs, lengths, form), _labels(labels, lengths, form), names)
    if not is_traced(x) and (too_large := (x > LARGEST) | (x < -LARGEST)).any():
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
    if not is_traced(data.x) and not data.n_rows:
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
        values = _as_numbers(values, what)
    if form == "batch" and getattr(values, "ndim", None) == 2:
        values = values[..., None]
    joined, found, _, _ = _joined(values, what)
    if len(found) != len(lengths):
        raise ValueError(f"the {what} hold {len(found)} sequences where {len(lengths)} are needed")
    for length, needed in zip(found, lengths, strict=True):
        if length != needed:
            raise ValueError(f"the {what} hold {length} rows where {needed} are needed")
    return joined


def _joined(data: Any, what: str) -> tuple[Any, tuple[int, ...], Form, tuple[str, ...] | None]:
    if isinstance(data, list | tuple) and data and (isinstance(data[0], list | tuple) or np.ndim(data[0])):
        sequences = [_table(_as_numbers(item, what), f"{what} of sequence {i}") for i, item in enumerate(data)]
        names = [_names(item) for item in data]
        for index, (sequence, own) in enumerate(zip(sequences, names, strict=True)):
            if sequence.shape[1] != sequences[0].shape[1] or (own and names[0] and own != names[0]):
                first, other = names[0] or sequences[0].shape[1], own or sequence.shape[1]
                raise ValueError(f"columns differ between sequences: {first} in the first, {other} in sequence {index}")
        xp = namespace(sequences)
        return xp.concatenate(sequences), tuple(map(len, sequences)), "list", names[0]
    array = _as_numbers(data, what)
    if array.ndim == 3:
        batch, time, columns = array.shape
        return _table(array.reshape(batch * time, columns), what), (time,) * batch, "batch", None
    return _table(array, what), (len(array),), "one", _names(data)


def _table(array: Any, what: str) -> Any:
    if array.ndim not in (1, 2):
        raise ValueError(f"the {what} must have the shape (time, columns) or (time,), not {array.shape}")
    if not array.size:
        raise ValueError(f"the {what} have no {'columns' if len(array) else 'rows'}")
    return array.reshape(len(array), -1)


def _names(data: Any) -> tuple[str, ...] | None:
    return tuple(map(str, data.columns)) if hasattr(data, "columns") else None


def _as_numbers(data: Any, what: str) -> Any:
    if is_traced(data):
        return jnp.asarray(data, float)
    if hasattr(data, "columns") and len(data.columns):
        columns = data.items() if hasattr(data, "items") else ((name, data[name]) for name in data.columns)
        return np.column_stack([_as_numbers(column, f"column `{name}`") for name, column in columns])
    if hasattr(data, "isna") and getattr(data.dtype, "kind", "") in "biuf":  # pandas' NA is not a float
        data = data.to_numpy(dtype=float, na_value=np.nan)
    subject = what if what.startswith("column") else f"something in the {what}"
    try:
        array = np.asanyarray(data)
        if array.dtype.kind == "O" and not any(isinstance(cell, str | bytes) for cell in array.flat):
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        hint = "; several sequences go in a list" if what == "data" else ""
        raise ValueError(f"{subject} is not numeric, or its rows differ in length{hint}") from error
    if array.dtype.kind not in "biuf" and not jax.dtypes.issubdtype(array.dtype, np.floating):
        raise ValueError(f"{subject} is not numeric")
    return np.ma.filled(array.astype(float, copy=False), np.nan)
