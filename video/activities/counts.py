"""The scene vectors of one recording: how many events of each kind each row holds."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vidstate.tables.names import listing


@dataclass(frozen=True)
class Counts:
    """One row for each analysed frame, or for each line of a count table. NaN marks a missing cell.

    Lists, series and data frames are taken as arrays. What a count table may not hold raises a ValueError.
    """

    times: np.ndarray  # (rows,) seconds, rising, but not always evenly
    values: np.ndarray  # (rows, columns)
    columns: tuple[str, ...]
    duration: float  # where the last row ends
    start: datetime | None = None  # the clock time of second 0, where it is known

    def __post_init__(self) -> None:
        columns = _names(self.columns, self.values)
        times = _numbers(self.times, "the times must be numbers of seconds").astype(float, copy=False)
        values = _numbers(self.values, "the counts must be numbers, in rows of one length")
        _check_times(times, self.duration)
        _check_values(values, len(times), columns)
        if not isinstance(self.start, datetime | None):
            raise ValueError(f"the start must be a datetime or None, not {self.start!r}")
        checked = {"times": times, "values": values, "columns": columns, "duration": float(self.duration)}
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _names(given: Iterable[object], values: object) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"the columns must be a list of names, such as ['door'], not {given!r}")
    names = tuple(map(str, given))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"more than one column is named {listing(repeated)}")
    own = tuple(map(str, values.columns)) if isinstance(values, pd.DataFrame) else names
    if own != names and set(own) == set(names):
        raise ValueError(f"the columns are given as {listing(names)}, and the data frame has them as {listing(own)}")
    return names


def _numbers(given: ArrayLike, demand: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        array = np.asarray(given)
        if np.ma.is_masked(given) or array.dtype == object:
            array = np.where(np.ma.getmask(given) | pd.isna(array), np.nan, array).astype(float)
        if array.dtype.kind in "biuf":
            return array if array.dtype.kind == "f" else array.astype(float)
    raise ValueError(demand)


def _check_times(times: np.ndarray, duration: object) -> None:
    if times.ndim != 1:
        raise ValueError(f"the times must have one axis, and their shape is {times.shape}")
    if not len(times):
        raise ValueError("the counts have no rows")
    if not (finite := np.isfinite(times)).all():
        raise ValueError(f"the times must be finite, and that of row {finite.argmin()} is {times[finite.argmin()]}")
    if not (rising := times[1:] > times[:-1]).all():
        row = rising.argmin() + 1
        raise ValueError(f"the times must rise, and row {row} has {times[row]:.12g} after {times[row - 1]:.12g}")
    if times[0] < 0:
        raise ValueError(f"the times must start at 0 or later, not at {times[0]:.12g}: subtract that from them all")
    if not (isinstance(duration, Real) and times[0] < float(duration) < math.inf and float(duration) >= times[-1]):
        raise ValueError(
            f"the duration must be the seconds at which the last row ends; "
            f"it is {duration}, and that row starts at {times[-1]:.12g}"
        )


def _check_values(values: np.ndarray, rows: int, columns: tuple[str, ...]) -> None:
    if values.ndim != 2:
        remedy = "; for a single column, pass values[:, None]" if values.ndim == 1 else ""
        raise ValueError(f"the counts must have two axes, rows and columns, and their shape is {values.shape}{remedy}")
    if values.shape != (rows, len(columns)):
        raise ValueError(
            f"the counts have the shape {values.shape}, and the times and column names need {(rows, len(columns))}"
        )
    if (faulty := (values < 0) | (values == math.inf)).any():
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)
        fault = "a negative count" if values[row, column] < 0 else "not a finite count"
        raise ValueError(f"row {row}, column `{columns[column]}`: {values[row, column]:g} is {fault}")
