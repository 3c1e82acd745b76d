"""Finding a table's times, and reading them as seconds from its first row."""

import math

import numpy as np
import pyarrow.compute as pc

from vidstate.tables.names import SECONDS_PER_UNIT, name_key, time_kind, time_unit
from vidstate.tables.numbers import is_number
from vidstate.tables.reader import Table
from vidstate.tables.rows import TableFile
from vidstate.tables.times import Calendar, Stopwatch, are_bare_times

TIME_DECIMALS = 6  # what float64 keeps of seconds since 1970
LARGEST_SECONDS = 1e11  # the year 5138 in seconds since 1970, but 1973 in milliseconds
SPREADSHEET_DAYS = (32_874, 54_789)  # 1990 to 2050, as spreadsheets number their days


class TimeColumn:
    """Where a table keeps its times: in one column, by default the one so named, or in a `date` and a `time`."""

    def __init__(self, file: TableFile, name: str | None = None) -> None:
        kinds = {column: kind for column in file.columns if (kind := time_kind(column))}
        if not (name or kinds):
            raise file.lacks("time")
        self.name = name or min(kinds, key=lambda column: (name_key(column) != "time", kinds[column] == "date"))
        sample = file.sample_of(self.name)
        self._is_numeric = 2 * sum(map(is_number, sample)) >= len(sample)
        is_bare = not self._is_numeric and are_bare_times(sample).mean() >= 0.5
        dates = [column for column in kinds if kinds[column] == "date" and column != self.name]
        self.parts = [dates[0], self.name] if is_bare and dates else [self.name]
        self.has_dates = len(self.parts) > 1 or not (self._is_numeric or is_bare)
        units = dict(zip(file.columns, file.layout.units, strict=True))
        self._unit = " ".join(time_unit(part) or name_key(units[part]).strip("()[]-") for part in self.parts).strip()
        self.clock = Calendar(self._unit) if self.has_dates else Stopwatch(self._unit)
        self._opening: list[float] = []  # the first two numbers

    def read(self, table: Table) -> np.ndarray:
        """Each row's seconds from the first. Later parts of the same table may follow."""
        if self._is_numeric:
            values = table.numbers(self.name, missing=False)
            self._opening = [*self._opening, *values[:2]][:2]
            self._check_unit(table.file.source, self._opening[0], self._opening[-1])
            return np.round((values - self._opening[0]) * SECONDS_PER_UNIT.get(self._unit, 1.0), TIME_DECIMALS)
        cells = pc.binary_join_element_wise(*map(table.cells, self.parts), " ")

        def refuse(faulty: np.ndarray, problem: str) -> None:
            for row in np.flatnonzero(faulty):
                raise table.file.error(table.lines[row], table.position(self.parts[0]), cells[row].as_py(), problem)

        return self.clock.seconds(cells, refuse).round(TIME_DECIMALS)

    def _check_unit(self, source: str, first: float, second: float) -> None:
        """Refuse numbers that are unlikely to be seconds, unless the header gives their unit."""
        if self._unit in SECONDS_PER_UNIT:
            return
        if self._unit not in ("", "utc", "local"):
            doubt = f"have the unknown unit `{self._unit}`"
        elif abs(first) > LARGEST_SECONDS:
            doubt = "are too large for seconds"
        elif time_kind(self.name) == "date" or _are_spreadsheet_days(first, second):
            doubt = "may be dates stored as numbers"
        else:
            return
        raise ValueError(
            f"{source}: the values of `{self.name}`, such as {first:.15g}, {doubt}. "
            "Save them as date-times, or name the column `time (s)`, `time (ms)` or `time (days)`"
        )


def _are_spreadsheet_days(first: float, second: float) -> bool:
    """Whether two times, taken as days, are recent dates that lie a whole fraction of an hour apart."""
    if not (SPREADSHEET_DAYS[0] < first < second < SPREADSHEET_DAYS[1]):
        return False
    per_hour = 1 / (24 * (second - first))
    return math.isclose(per_hour, round(per_hour), rel_tol=0.01)
