"""Count tables: a `time` column, then one column for each kind of event. Read whole, or a row at a time."""

import math
import os
import statistics
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from vidstate.tables.names import is_unnamed, listing, time_kind
from vidstate.tables.numbers import customary_mark, is_text, parse_number, shown_mark
from vidstate.tables.reader import read_table
from vidstate.tables.rows import TableFile, says_total
from vidstate.tables.time_column import TIME_DECIMALS, TimeColumn
from vidstate.tables.times import ORDER_REMEDY
from vidstate.video.activities.counts import Counts

EXTENSIONS = (".csv", ".tsv", ".tab", ".txt")
GAP_STEPS = 10  # a step this many times the usual one is a gap, not jitter or a dropped row
RECENT_STEPS = 31  # those from which a stream's usual step is judged

NEGATIVE = "is a negative count"
NOT_LATER = "is not later than the row before; a time may not repeat or run backwards"


def is_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named like a table, as opposed to a video."""
    return Path(path).name.lower().removesuffix(".gz").endswith(EXTENSIONS)


def read_counts(path: str | os.PathLike[str]) -> Counts:
    """Read a count table. Rows keep their true times across gaps, of which a warning tells."""
    table = read_table(path)
    time = TimeColumn(table.rows)
    columns = _count_columns(table.rows, table.is_text)
    times, start = time.read(table)
    if time.has_dates and not start:
        doubt = "its date is ambiguous (day or month first?), so results have no clock times"
        warnings.warn(f"{table.rows.source}: {doubt}. For those, {ORDER_REMEDY}", stacklevel=2)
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
    stream = _Stream(TableFile(path))
    return stream.columns, iter(stream)


def _count_columns(rows: TableFile, holds_text: Callable[[str], bool]) -> tuple[str, ...]:
    others = [index for index, name in enumerate(rows.columns) if not time_kind(name)]
    unnamed = {index for index in others if is_unnamed(rows.layout.names[index])}
    text = {index for index in others if holds_text(rows.columns[index])}
    columns = tuple(rows.columns[index] for index in others if index not in unnamed and index not in text)
    if not columns:
        raise ValueError(f"{rows.source} has no column of counts; its columns are {listing(rows.columns)}")
    if left_out := [rows.columns[index] for index in sorted(unnamed | text)]:
        warnings.warn(f"{rows.source}: left out {listing(left_out)}: counts need a name and numbers", stacklevel=3)
    return columns


def _warn_of_gap(rows: TableFile, line: int, start: float, end: float, gaps: int = 1) -> None:
    gap = f"a gap of {round(end - start, 3):.12g} s, from {round(start, 3):.12g} s to {round(end, 3):.12g} s"
    among = f" (the longest of {gaps:,})" if gaps > 1 else ""
    warnings.warn(f"{rows.source}, line {line}: {gap}{among}; later rows keep their true times", stacklevel=3)


class _Stream:
    """A count table read with no look-ahead beyond its first lines, which show what each column holds."""

    def __init__(self, rows: TableFile) -> None:
        if not rows.sample:
            raise ValueError(f"{rows.source} has no rows")
        self._rows = rows
        self._time = TimeColumn(rows)
        position = {name: index for index, name in enumerate(rows.columns)}
        self.columns = _count_columns(rows, lambda name: is_text(rows.sample_of(position[name])))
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
