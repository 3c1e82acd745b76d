"""Finding a data frame's clock: a datetime index, or a column of times."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from vidstate.tables.columns import SAMPLE, Columns, holds_times
from vidstate.tables.names import name_key, time_kind, time_unit
from vidstate.tables.times import Calendar, Stopwatch, are_bare_times

PERIOD = re.compile(r"\d{4}(?:-\d\d|-?Q[1-4])", re.IGNORECASE)  # 2025-03, 2025Q1
DATE_DIGITS = {8: "%Y%m%d", 6: "%Y%m"}


class Clock(NamedTuple):
    name: str | None  # None for an index that has none
    times: pd.Index  # date-times, or numbers
    values: np.ndarray  # the same numbers, or seconds from the first
    # "named" by the user; "declared" by its name or by being the index; or "possible", as any column of dates is.
    claim: Literal["named", "declared", "possible"]


def clocks(columns: Columns, taken: Collection[str], named: str | None) -> Iterator[Clock]:
    """The `named` one, or else every candidate whose column is not `taken`, the likeliest first."""
    index = columns.frame.index
    levels = [pd.Series(index.get_level_values(level), name=name) for level, name in enumerate(index.names)]
    levels = [cells for cells in levels if str(cells.name) not in taken]
    found = levels + sorted((columns[name] for name in columns.names if name not in taken), key=_rank)
    dates = next((cells for cells in found if _kind(cells) == "date"), None)
    for place, cells in enumerate(found if named is None else [columns[named]]):
        has_times = bool(named or _kind(cells) or holds_times(cells) or cells.dtype.kind == "m")
        if not (has_times or name_key(str(cells.name)) == "year"):
            continue
        name, is_declared = None if cells.name is None else str(cells.name), _kind(cells) or place < len(levels)
        if (times := _times(cells, dates, has_times)) is not None:
            claim: Any = "named" if named else "declared" if is_declared and has_times else "possible"
            yield Clock(name, times, _numbers(times), claim)
        elif named:
            raise ValueError(f"column `{name}` holds neither numbers nor dates, so it cannot be the time")


def _numbers(times: pd.Index) -> np.ndarray:
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(float)
    moments = (times.tz_convert(None) if times.tz else times).as_unit("us").to_numpy()
    return (moments - moments[0]) / np.timedelta64(1, "s")


def _kind(cells: pd.Series) -> str | None:
    return None if cells.name is None else time_kind(str(cells.name))


def _rank(cells: pd.Series) -> int:
    return {"time": 0, "date": 1, None: 2}[_kind(cells)]


def _times(cells: pd.Series, dates: pd.Series | None, has_times: bool) -> pd.Index | None:
    """None if the cells are no times."""

    def refuse(faulty: np.ndarray, problem: str) -> None:
        for row in np.flatnonzero(faulty):
            place = "the index" if cells.name is None else f"column `{cells.name}`"
            raise ValueError(f"row {row}, {place}: {str(cells.iloc[row])!r} {problem}")

    if (missing := cells.isna().to_numpy()).all() or (missing.any() and not _kind(cells) and cells.name is not None):
        return None
    refuse(missing, "stands where a time is needed")
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pd.PeriodIndex(cells).to_timestamp()
    if cells.dtype.kind in "Mm":
        return pd.DatetimeIndex(cells) if cells.dtype.kind == "M" else pd.Index(cells.dt.total_seconds())
    if cells.dtype.kind in "iuf":
        return _from_numbers(cells.to_numpy(float))
    text = cells.astype(str).str.strip()
    if all(map(PERIOD.fullmatch, text.iloc[:SAMPLE])):
        return pd.PeriodIndex(text, freq="Q" if "q" in text.iloc[0].lower() else "M").to_timestamp()
    if not (has_times and holds_times(cells)):
        return None
    unit = time_unit(str(cells.name))
    if are_bare_times(list(text.iloc[:SAMPLE])).mean() >= 0.5:
        if dates is None or dates.name == cells.name or not holds_times(dates):
            return pd.Index(Stopwatch(unit or "hh:mm").seconds(pa.array(text, pa.string()), refuse))
        text, unit = dates.astype(str).to_numpy(object) + " " + text.to_numpy(object), time_unit(str(dates.name))
    calendar = Calendar(unit)
    seconds = calendar.seconds(pa.array(np.asarray(text, object), pa.string()), refuse)
    if (start := calendar.start) is None:
        return pd.Index(seconds)
    elapsed = np.round(seconds * 1e6).astype("m8[us]")  # nanoseconds would overflow within 300 years
    return pd.DatetimeIndex(np.datetime64(start.replace(tzinfo=None), "us") + elapsed).tz_localize(start.tzinfo)


def _from_numbers(values: np.ndarray) -> pd.Index:
    """Whole numbers that all spell dates, such as 20250314, are those dates."""
    digits = len(f"{values[0]:.0f}")
    if digits in DATE_DIGITS and 1700 <= values[0] // 10 ** (digits - 4) < 2200 and not (values % 1).any():
        with suppress(ValueError):
            return pd.to_datetime(values.astype(int).astype(str), format=DATE_DIGITS[digits])
    return pd.Index(values)
