"""Which columns of a table a model should see: not its clock, its row numbers or its notes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vidstate.video.table_names import is_unnamed, name_key, time_kind
from vidstate.video.table_rows import listing
from vidstate.video.table_times import is_date_or_time
from vidstate.video.tables import Table
from vidstate.video.time_column import TimeColumn

# These also name observations (`t` for temperature, `hours slept`), so the values must run like a clock too.
CLOCK_WORDS = re.compile(
    r"time|date|elapsed|epoch|(?<![a-z])(?:year|yr|quarter|month|week|day|doy|hour|minute|min|second|sec|ms|ts|t"
    r"|frame|step|tick|sample|trial|period|index|idx|row|id|no|nr)s?(?![a-z])"
)
CLOCK_SHARE = 0.7  # of a clock's steps go one way; quarters, which wrap most often, have 0.75
CHANCE_ROWS = 12  # fewer rows than this may rise throughout by chance


@dataclass(frozen=True)
class Observations:
    frame: pd.DataFrame  # indexed by the table's time, if it has one
    notes: tuple[str, ...]  # what was left out or rearranged
    source: str
    lines: np.ndarray  # each row's line in the source

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Make an error about the frame name the file, and a line of it in place of a row."""
        try:
            yield
        except ValueError as error:
            message = re.sub(r"row (\d+)(?=, column `)", lambda row: f"line {self.lines[int(row[1])]}", str(error))
            raise ValueError(f"{self.source}: {message}") from error


def choose_observations(table: Table, columns: Sequence[str] = ()) -> Observations:
    """The named columns, or else every column of numbers that is not a time or an index. Oldest row first."""
    reasons = {name: _reason_to_leave_out(table, name) for name in table.columns}
    chosen = [table.columns[table.position(name)] for name in columns]
    notes = [] if chosen else _left_out(reasons)
    chosen = chosen or [name for name in table.columns if not reasons[name]]
    if not chosen:
        raise ValueError(f"{table.rows.source} has no column of observations. {' '.join(notes)}")
    if not any(table.rows.layout.names):
        notes.append("The table has no header, so its first line was read as data.")
    clocks = [name for name in table.columns if reasons[name] == "time" and name not in chosen]
    times = _ordering_times(table, clocks)
    frame, lines = pd.DataFrame({name: table.numbers(name) for name in chosen}, index=times), table.lines
    if not frame.index.is_monotonic_increasing:
        frame, lines = frame[::-1], lines[::-1]
        notes.append("The times run backwards, so the rows were read from last to first.")
    if clocks and times is None:
        notes.append("No time puts the rows in order, so they were read as they stand.")
    return Observations(frame, tuple(notes), table.rows.source, lines)


def _left_out(reasons: dict[str, str | None]) -> list[str]:
    explanations = {
        "time": "a time or an index is not an observation",
        "text": "not numbers",
        "empty": "no values",
    }
    groups = {reason: [name for name in reasons if reasons[name] == reason] for reason in explanations}
    return [f"Left out {listing(names)}: {explanations[reason]}." for reason, names in groups.items() if names]


def _reason_to_leave_out(table: Table, name: str) -> str | None:
    position, header = table.position(name), table.rows.layout.names
    if time_kind(name) or (position == 0 and is_unnamed(header[0]) and any(header)):
        return "time"
    clock_word = CLOCK_WORDS.search(name_key(name))
    if table.is_text(name):
        return "time" if is_date_or_time(table.cells(name)[0]) else "text"
    try:
        values = table.numbers(name)
    except ValueError:
        return None  # an error only if the column is wanted
    if np.isnan(values).all():
        return "empty"
    steps = np.diff(values[~np.isnan(values)])
    is_clock = _mostly_one_way(steps) if clock_word else _counts_rows(steps, is_first=position == 0)
    return "time" if is_clock else None


def _mostly_one_way(steps: np.ndarray) -> bool:
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(rises, falls) >= CLOCK_SHARE * (rises + falls))


def _counts_rows(steps: np.ndarray, is_first: bool) -> bool:
    """Whether a column is a clock whatever its name: it rises throughout, and stands first or rises evenly."""
    return len(steps) >= CHANCE_ROWS and bool((steps > 0).all()) and (is_first or np.allclose(steps, steps[0], atol=0))


def _ordering_times(table: Table, clocks: list[str]) -> pd.Index | None:
    """The first clock that only rises or only falls, preferring a time to a row number."""
    for name in sorted(clocks, key=lambda name: time_kind(name) != "time"):
        with suppress(ValueError):  # the fit does not need the times
            times = _read_clock(table, name)
            if times[0] != times[-1] and (times.is_monotonic_increasing or times.is_monotonic_decreasing):
                return times
    return None


def _read_clock(table: Table, name: str) -> pd.Index:
    if not table.is_text(name):
        return pd.Index(table.numbers(name, missing=False), name=name)
    seconds, start = TimeColumn(table.rows, name).read(table)
    return (start + pd.to_timedelta(seconds, unit="s")).rename(name) if start else pd.Index(seconds, name="seconds")
