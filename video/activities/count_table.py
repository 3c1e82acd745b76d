"""Count tables: a `time` column, then one column for each kind of event. Read whole, or a row at a time."""

import copy
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from vidstate.tables.columns import NOT_OBSERVED
from vidstate.tables.names import is_unnamed, listing, name_key, time_kind
from vidstate.tables.reader import Table, read_table
from vidstate.tables.rows import TableFile
from vidstate.tables.time_column import TIME_DECIMALS, TimeColumn
from vidstate.tables.times import ORDER_REMEDY
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.index_columns import is_named_index, is_row_counter

GAP_STEPS = 10  # a step this many times the usual one is a gap, not jitter or a dropped row
RECENT_ROWS = 32  # with those that have just come, they show a stream's usual step
NOT_LATER = "is not later than the row before; a time may not repeat or run backwards"
NOT_A_COUNTER = "shows that this column does not number the rows, and it is not one of the scene's"


def read_counts(path: str | os.PathLike[str], expected: Sequence[str] = ()) -> Counts:
    """Read a count table. Rows keep their true times across gaps, of which a warning tells.

    Row counters and ids are left out, unless they are among the `expected` columns, such as a scene's.
    """
    table = read_table(path)
    reader = _CountReader(table, expected)
    times, values = reader.read(table)
    start = reader.time.clock.start
    if reader.time.has_dates and not start:
        doubt = "its date is ambiguous (day or month first?), so results have no clock times"
        warnings.warn(f"{table.file.source}: {doubt}. For those, {ORDER_REMEDY}", stacklevel=2)
    return Counts(times, values, reader.columns, round(float(times[-1]) + reader.usual_step, TIME_DECIMALS), start)


def stream_counts(
    path: str | os.PathLike[str], expected: Sequence[str] = ()
) -> tuple[tuple[str, ...], Iterator[tuple[float, np.ndarray]]]:
    """A count table's columns, and each row's seconds and counts as soon as its line arrives. `-` is standard input."""
    file = TableFile(path)
    parts = (Table(file, *block) for block in file)
    if (first := next(parts, None)) is None:
        raise ValueError(f"{file.source} has no rows")
    reader = _CountReader(first, expected)
    return reader.columns, (row for part in chain([first], parts) for row in reader.rows(part))


class _CountReader:
    """Takes a table whole or in parts. The first shows what each column holds."""

    def __init__(self, first: Table, expected: Sequence[str]) -> None:
        file, self.time = first.file, TimeColumn(first.file)
        others = {
            name: header for name, header in zip(file.columns, file.layout.names, strict=True) if not time_kind(name)
        }
        left_out = [name for name, header in others.items() if is_unnamed(header) or first.is_text(name)]
        numeric = [name for name in others if name not in left_out]
        indexes, self._counters = self._indexes(first, numeric, expected)
        self.columns = tuple(name for name in numeric if name not in indexes)
        if not self.columns:
            raise ValueError(f"{file.source} has no column of counts; its columns are {listing(file.columns)}")
        if left_out:
            warnings.warn(f"{file.source}: left out {listing(left_out)}: counts need a name and numbers", stacklevel=3)
        if indexes:
            warnings.warn(f"{file.source}: left out {listing(indexes)}: {NOT_OBSERVED}", stacklevel=3)
        self.usual_step, self._recent, self._rows_read = 1.0, np.empty(0), 0

    def _indexes(self, first: Table, names: list[str], expected: Sequence[str]) -> tuple[list[str], dict[str, float]]:
        """The columns that count no events, and the first number of each that only its values show to be one."""
        keys, named, counters = set(map(name_key, expected)), list[str](), dict[str, float]()
        rows = slice(None) if first.is_whole else ~first.says_total(self.time.parts[0])
        for name in (name for name in names if name_key(name) not in keys):
            values = np.empty(0)
            with suppress(ValueError):  # an error only if the column is kept
                values = first.numbers(name)[rows]
            if is_named_index(name, values):
                named.append(name)
            elif is_row_counter(values, is_expected=bool(expected)):
                counters[name] = values[0]
        if len(named) + len(counters) == len(names):
            counters = {}
        return [name for name in names if name in named or name in counters], counters

    def read(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        times = self.time.read(table)
        known = np.append(self._recent, times)
        steps = np.diff(known, prepend=np.nan)
        table.refuse(steps[-len(table) :] <= 0, self.time.name, NOT_LATER)
        for name in self.columns:
            table.refuse(table.numbers(name) < 0, name, "is a negative count")
        for name, first in self._counters.items():
            table.refuse(table.numbers(name) != first + self._rows_read + np.arange(len(table)), name, NOT_A_COUNTER)
        self._rows_read += len(table)
        self.usual_step = float(np.sort(steps[1:])[len(steps) // 2 - 1]) if len(known) > 1 else 1.0  # the lower median
        self._recent, steps = known[-RECENT_ROWS:], steps[-len(table) :]
        if gaps := np.count_nonzero(steps > GAP_STEPS * self.usual_step):
            row = np.nanargmax(steps)
            length, end = round(steps[row] - self.usual_step, 3), round(times[row], 3)
            gap = f"a gap of {length:.12g} s, from {end - length:.12g} s to {end:.12g} s"
            gap += f" (the longest of {gaps:,})" if gaps > 1 else ""
            place = f"{table.file.source}, line {table.lines[row]}"
            warnings.warn(f"{place}: {gap}; later rows keep their true times", stacklevel=3)
        return times, np.array([table.numbers(name) for name in self.columns]).T

    def rows(self, part: Table) -> Iterator[tuple[float, np.ndarray]]:
        """Those before a faulty one come before its error."""
        part, before = part.without_totals(part.says_total(self.time.parts[0])), copy.deepcopy(self.time)
        try:
            yield from zip(*self.read(part), strict=True) if len(part) else ()
        except ValueError:
            self.time = before
            with suppress(ValueError):
                for half in (part[: len(part) // 2], part[len(part) // 2 :]) if len(part) > 1 else ():
                    yield from self.rows(half)
            raise
