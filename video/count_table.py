"""Count tables: a `time` column, then one column for each kind of event. Read whole, or a row at a time."""

import math
import os
import statistics
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

import numpy as np

from vidstate.video.counts import Counts
from vidstate.video.table_names import SECONDS_PER_UNIT, is_unnamed, name_key, time_kind, time_unit
from vidstate.video.table_numbers import customary_mark, is_number, is_text, parse_number, shown_mark
from vidstate.video.table_rows import Rows, listing, says_total
from vidstate.video.table_times import ORDER_REMEDY, Calendar, Stopwatch, is_bare_time
from vidstate.video.tables import Table, read_table

EXTENSIONS = (".csv", ".tsv", ".tab", ".txt")
GAP_STEPS = 10  # a step this many times the usual one is a gap, not jitter or a dropped row
RECENT_STEPS = 31  # those from which a stream's usual step is judged
TIME_DECIMALS = 6  # what float64 keeps of seconds since 1970
LARGEST_SECONDS = 1e11  # the year 5138 in seconds since 1970, but 1973 in milliseconds
SPREADSHEET_DAYS = (32_874, 54_789)  # 1990 to 2050, as spreadsheets number their days

NEGATIVE = "is a negative count"
NOT_LATER = "is not later than the row before; a time may not repeat or run backwards"


def is_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named like a table, as opposed to a video."""
    return Path(path).name.lower().removesuffix(".gz").endswith(EXTENSIONS)


def read_counts(path: str | os.PathLike[str]) -> Counts:
    """Read a count table. Rows keep their true times across gaps, of which a warning tells."""
    table = read_table(path)
    time = _TimeColumn(table.rows)
    columns = _count_columns(table.rows, time, table.is_text)
    times, start = _read_times(table, time)
    steps = np.diff(times)
    table.refuse(np.append(False, steps <= 0), time.name, NOT_LATER)
    values = np.empty((len(table), len(columns)))
    for index, name in enumerate(columns):
        values[:, index] = table.numbers(name)
        table.refuse(values[:, index] < 0, name, NEGATIVE)
    usual = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0
    if gaps := np.count_nonzero(steps > GAP_STEPS * usual):
        row = steps.argmax()
        _warn_of_gap(table.rows, table.lines[row + 1], times[row] + usual, times[row + 1], int(gaps))
    return Counts(times, values, columns, round(float(times[-1]) + usual, TIME_DECIMALS), start)


def stream_counts(path: str | os.PathLike[str]) -> tuple[tuple[str, ...], Iterator[tuple[float, np.ndarray]]]:
    """A count table's columns, and each row's seconds and counts as soon as its line arrives. `-` is standard input."""
    stream = _Stream(Rows(path))
    return stream.columns, iter(stream)


class _TimeColumn:
    """Where a table keeps its times: in one column, or in a `date` and a `time`."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        kinds = [time_kind(name) for name in rows.columns]
        self.positions = [index for index, kind in enumerate(kinds) if kind]
        if not self.positions:
            raise rows.lacks("time")
        self.position = min(self.positions, key=lambda i: (name_key(rows.columns[i]) != "time", kinds[i] == "date"))
        self.name = rows.columns[self.position]
        sample = rows.sample_of(self.position)
        self.is_numeric = _mostly(is_number, sample)
        self._lacks_dates = _mostly(is_bare_time, sample)
        self.parts = [self.position]
        if "date" in kinds and kinds[self.position] == "time" and self._lacks_dates:
            self.parts.insert(0, kinds.index("date"))
        units = (time_unit(rows.columns[i]) or name_key(rows.layout.units[i]).strip("()[]-") for i in self.parts)
        self.unit = " ".join(units).strip()

    def clock(self, cells: Iterable[str]) -> Calendar | Stopwatch:
        return Stopwatch(self.unit) if self._lacks_dates and len(self.parts) == 1 else Calendar(self.unit, cells)

    def elapsed(self, value: np.ndarray | float, first: float) -> np.ndarray:
        """Seconds from one number of this column to others."""
        return np.round((value - first) * SECONDS_PER_UNIT.get(self.unit, 1.0), TIME_DECIMALS)

    def check_unit(self, first: float, second: float) -> None:
        """Refuse numbers that are unlikely to be seconds, unless the header gives their unit."""
        if self.unit in SECONDS_PER_UNIT:
            return
        if self.unit not in ("", "utc", "local"):
            doubt = f"have the unknown unit `{self.unit}`"
        elif abs(first) > LARGEST_SECONDS:
            doubt = "are too large for seconds"
        elif time_kind(self.name) == "date" or _are_spreadsheet_days(first, second):
            doubt = "may be dates stored as numbers"
        else:
            return
        raise ValueError(
            f"{self._rows.source}: the values of `{self.name}`, such as {first:.15g}, {doubt}. "
            "Save them as date-times, or name the column `time (s)`, `time (ms)` or `time (days)`"
        )


def _mostly(holds: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(holds, cells)) >= len(cells)


def _are_spreadsheet_days(first: float, second: float) -> bool:
    """Whether two times, taken as days, are recent dates that lie a whole fraction of an hour apart."""
    if not (SPREADSHEET_DAYS[0] < first < second < SPREADSHEET_DAYS[1]):
        return False
    per_hour = 1 / (24 * (second - first))
    return math.isclose(per_hour, round(per_hour), rel_tol=0.01)


def _count_columns(rows: Rows, time: _TimeColumn, holds_text: Callable[[str], bool]) -> tuple[str, ...]:
    others = [index for index in range(len(rows.columns)) if index not in time.positions]
    unnamed = {index for index in others if is_unnamed(rows.layout.names[index])}
    text = {index for index in others if holds_text(rows.columns[index])}
    columns = tuple(rows.columns[index] for index in others if index not in unnamed and index not in text)
    if not columns:
        raise ValueError(f"{rows.source} has no column of counts; its columns are {listing(rows.columns)}")
    if left_out := [rows.columns[index] for index in sorted(unnamed | text)]:
        warnings.warn(f"{rows.source}: left out {listing(left_out)}: counts need a name and numbers", stacklevel=3)
    return columns


def _read_times(table: Table, time: _TimeColumn) -> tuple[np.ndarray, datetime | None]:
    if time.is_numeric:
        values = table.numbers(time.name, missing=False)
        time.check_unit(values[0], values[:2][-1])
        return time.elapsed(values, values[0]), None
    parts = [table.cells(table.columns[position]) for position in time.parts]
    cells = parts[0] if len(parts) == 1 else parts[0] + " " + parts[1]
    clock = time.clock(cells)
    times = np.empty(len(table))
    for row, cell in enumerate(cells):
        try:
            times[row] = clock.seconds(cell)
        except ValueError as problem:
            raise table.rows.error(table.lines[row], time.parts[0], cell, problem) from None
    if isinstance(clock, Calendar) and not clock.start:
        doubt = f"{cells[0]!r} is ambiguous (day or month first?), so results have no clock times"
        warnings.warn(f"{table.rows.source}: {doubt}. For those, {ORDER_REMEDY}", stacklevel=3)
    return times.round(TIME_DECIMALS), clock.start


def _warn_of_gap(rows: Rows, line: int, start: float, end: float, gaps: int = 1) -> None:
    gap = f"a gap of {round(end - start, 3):.12g} s, from {round(start, 3):.12g} s to {round(end, 3):.12g} s"
    among = f" (the longest of {gaps:,})" if gaps > 1 else ""
    warnings.warn(f"{rows.source}, line {line}: {gap}{among}; later rows keep their true times", stacklevel=3)


class _Stream:
    """A count table read with no look-ahead beyond its first lines, which show what each column holds."""

    def __init__(self, rows: Rows) -> None:
        if not rows.sample:
            raise ValueError(f"{rows.source} has no rows")
        self._rows = rows
        self._time = _TimeColumn(rows)
        position = {name: index for index, name in enumerate(rows.columns)}
        self.columns = _count_columns(rows, self._time, lambda name: is_text(rows.sample_of(position[name])))
        self._positions = [position[name] for name in self.columns]
        self._mark = shown_mark(chain.from_iterable(rows.sample))
        self._clock = self._time.clock(rows.sample_of(self._time.parts[0]))
        self._first: float | None = None
        self._steps: deque[float] = deque(maxlen=RECENT_STEPS)

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        previous = None
        for line, cells in self._rows:
            if says_total(cells[self._time.parts[0]]):
                self._rows.warn_of_totals(line)
                continue
            seconds = self._seconds(line, cells)
            if previous is not None:
                self._check_step(line, cells, previous, seconds)
            previous = seconds
            yield seconds, np.array([self._count(line, cells, position) for position in self._positions])

    def _number(self, line: int, cells: Sequence[str], position: int) -> float:
        cell = cells[position]
        if not self._mark and not cell.isdecimal():
            self._mark = shown_mark([cell])
        try:
            return parse_number(cell, self._mark or customary_mark(cell, self._rows.layout.separator))
        except ValueError as problem:
            raise self._rows.error(line, position, cell, problem) from None

    def _count(self, line: int, cells: Sequence[str], position: int) -> float:
        count = self._number(line, cells, position)
        if count < 0:
            raise self._rows.error(line, position, cells[position], NEGATIVE)
        return count

    def _seconds(self, line: int, cells: Sequence[str]) -> float:
        if self._time.is_numeric:
            return self._elapsed(line, cells)
        cell = " ".join(cells[position] for position in self._time.parts)
        try:
            return round(self._clock.seconds(cell), TIME_DECIMALS)
        except ValueError as problem:
            raise self._rows.error(line, self._time.parts[0], cell, problem) from None

    def _elapsed(self, line: int, cells: Sequence[str]) -> float:
        position = self._time.position
        value = self._number(line, cells, position)
        if math.isnan(value):
            raise self._rows.error(line, position, cells[position], "stands where a number is needed")
        if self._first is None:
            self._first = value
        if not self._steps:
            self._time.check_unit(self._first, value)
        return float(self._time.elapsed(value, self._first))

    def _check_step(self, line: int, cells: Sequence[str], previous: float, seconds: float) -> None:
        step = seconds - previous
        if step <= 0:
            raise self._rows.error(line, self._time.position, cells[self._time.position], NOT_LATER)
        if self._steps and step > GAP_STEPS * (usual := statistics.median_low(self._steps)):
            _warn_of_gap(self._rows, line, previous + usual, seconds)
        self._steps.append(step)
