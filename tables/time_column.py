"""Finding a table's times, and reading them as seconds from its first row."""

import math
from collections.abc import Callable, Iterable
from datetime import datetime

import numpy as np

from vidstate.tables.names import SECONDS_PER_UNIT, name_key, time_kind, time_unit
from vidstate.tables.numbers import is_number
from vidstate.tables.reader import Table
from vidstate.tables.rows import TableFile
from vidstate.tables.times import Calendar, Stopwatch, is_bare_time, read_iso

TIME_DECIMALS = 6  # what float64 keeps of seconds since 1970
LARGEST_SECONDS = 1e11  # the year 5138 in seconds since 1970, but 1973 in milliseconds
SPREADSHEET_DAYS = (32_874, 54_789)  # 1990 to 2050, as spreadsheets number their days


class TimeColumn:
    """Where a table keeps its times: in one column, by default the one so named, or in a `date` and a `time`."""

    def __init__(self, rows: TableFile, name: str | None = None) -> None:
        self._rows = rows
        kinds = {column: kind for column in rows.columns if (kind := time_kind(column))}
        if not (name or kinds):
            raise rows.lacks("time")
        self.name = name or min(kinds, key=lambda column: (name_key(column) != "time", kinds[column] == "date"))
        self.position = rows.columns.index(self.name)
        sample = rows.sample_of(self.position)
        self.is_numeric = _mostly(is_number, sample)
        is_bare = _mostly(is_bare_time, sample)
        dates = [rows.columns.index(column) for column in kinds if kinds[column] == "date" and column != self.name]
        self.parts = [dates[0], self.position] if is_bare and dates else [self.position]
        self.has_dates = len(self.parts) > 1 or not (self.is_numeric or is_bare)
        units = (time_unit(rows.columns[i]) or name_key(rows.layout.units[i]).strip("()[]-") for i in self.parts)
        self.unit = " ".join(units).strip()

    def read(self, table: Table) -> tuple[np.ndarray, datetime | None]:
        """Each row's seconds from the first, and the first row's date-time where it is known."""
        if self.is_numeric:
            values = table.numbers(self.name, missing=False)
            self.check_unit(values[0], values[:2][-1])
            return self.elapsed(values, values[0]), None
        parts = [table.cells(table.columns[position]) for position in self.parts]
        cells = parts[0] if len(parts) == 1 else parts[0] + " " + parts[1]
        if iso := read_iso(cells.tolist()):
            return iso
        clock = self.clock(cells)
        times = np.empty(len(table))
        for row, cell in enumerate(cells):
            try:
                times[row] = clock.seconds(cell)
            except ValueError as problem:
                raise self._rows.error(table.lines[row], self.parts[0], cell, problem) from None
        return times.round(TIME_DECIMALS), clock.start

    def clock(self, cells: Iterable[str]) -> Calendar | Stopwatch:
        return Calendar(self.unit, cells) if self.has_dates else Stopwatch(self.unit)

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
