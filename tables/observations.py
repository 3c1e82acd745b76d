"""Which columns of a table a model should see: not its clock, its row numbers or its notes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vidstate.tables.names import is_unnamed, listing, name_key, time_kind
from vidstate.tables.numbers import is_number
from vidstate.tables.reader import Table
from vidstate.tables.time_column import TimeColumn
from vidstate.tables.times import has_dates_or_times

# These also name observations (`t` for temperature, `hours slept`), so the values must run like a clock too.
CLOCK_WORDS = re.compile(
    r"(?<![a-z])(?<!per.)(?:(?:date|elapsed)?time(?:stamp|step)?|date|elapsed|epoch|year|yr|quarter|month|week|day|doy"
    r"|hour|minute|min|second|sec|ms|t|frame|step|tick|sample|trial|period|index|idx|row|id|no|nr"
    r"|zeit|datum|jahr|temps|heure|année|tiempo|fecha|hora|año)s?(?![a-z])"
)
ONE_WAY_SHARE = 0.95  # of an uneven clock's steps; it may start again with each run
EVEN_SHARE = 0.7  # of an even clock's steps are equal; quarters, which wrap most often, have 0.75
JITTER = 0.1  # of a step, in a clock that stands first
CHANCE_ROWS = 12  # fewer rows than this may rise evenly, or add up to the next, by chance
SUM_ROUNDING = 1e-5  # a sum may be saved with fewer digits than it has
NOT_OBSERVED = "a time or an index is not an observation"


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
        raise ValueError(f"{table.file.source} has no column of observations. {' '.join(notes)} See --columns.")
    if not any(table.file.layout.names):
        notes.append("The table has no header, so its first line was read as data.")
    clocks = [name for name in table.columns if reasons[name] == "time" and name not in chosen]
    times = _ordering_times(table, clocks)
    frame, lines = pd.DataFrame({name: table.numbers(name) for name in chosen}, index=times, copy=False), table.lines
    if _ends_with_sums([table.numbers(name) for name in chosen]):
        raise table.error(-1, chosen[0], "is the sum of the cells above, as is the rest of its row; delete that row")
    if not frame.index.is_monotonic_increasing:
        frame, lines = frame[::-1], lines[::-1]
        notes.append("The times run backwards, so the rows were read from last to first.")
    if clocks and times is None:
        notes.append("No time puts the rows in order, so they were read as they stand.")
    return Observations(frame, tuple(notes), table.file.source, lines)


def _left_out(reasons: dict[str, str | None]) -> list[str]:
    explanations = {
        "time": NOT_OBSERVED,
        "text": "not numbers",
        "empty": "no values",
    }
    groups = {reason: [name for name in reasons if reasons[name] == reason] for reason in explanations}
    return [f"Left out {listing(names)}: {explanations[reason]}." for reason, names in groups.items() if names]


def _ends_with_sums(columns: list[np.ndarray]) -> bool:
    """Whether the last row is a spreadsheet's totals without a label: the sums, and larger than any cell above."""
    are_sums = (np.isclose(np.nansum(cells[:-1]), cells[-1], rtol=SUM_ROUNDING, atol=0) for cells in columns)
    are_largest = (abs(cells[-1]) > np.nan_to_num(abs(cells[:-1])).max() for cells in columns)
    return len(columns[0]) > CHANCE_ROWS and all(are_sums) and any(are_largest)


def _reason_to_leave_out(table: Table, name: str) -> str | None:
    position, header = table.position(name), table.file.layout.names
    is_declared = time_kind(name) or (position == 0 and is_unnamed(header[0]) and any(header))
    if _holds_dates(table, name):
        return "time"
    if table.is_text(name):
        return "time" if is_declared else "text"
    try:
        values = table.numbers(name)
    except ValueError:
        return None  # an error only if the column is wanted
    if (missing := np.isnan(values)).all():
        return "empty"
    known = values[~missing] if missing.any() else values
    return "time" if is_declared or (len(header) > 1 and _is_clock(name, known, position)) else None


def _holds_dates(table: Table, name: str) -> bool:
    sample = table.file.sample_of(name)
    return not any(map(is_number, sample)) and has_dates_or_times(sample)


def _is_clock(name: str, values: np.ndarray, position: int) -> bool:
    """A clock's name needs only to be borne out. Under any other name, a clock must rise evenly in every row."""
    if CLOCK_WORDS.search(name_key(name)):
        return runs_like_a_clock(values)
    rises = len(values) > CHANCE_ROWS and bool((values[1:] > values[:-1]).all())
    return rises and _are_even(np.diff(values), 0 if position else JITTER)


def runs_like_a_clock(values: np.ndarray) -> bool:
    """Whether values stand still, go one way, or go round in even steps."""
    moves = np.diff(values)[values[1:] != values[:-1]]
    return bool(not len(moves) or max(np.mean(moves > 0), np.mean(moves < 0)) >= ONE_WAY_SHARE or _are_even(moves))


def _are_even(steps: np.ndarray, jitter: float = 0) -> bool:
    usual = np.quantile(steps, 0.5, method="lower")
    return bool(np.isclose(steps, usual, rtol=max(jitter, 1e-6), atol=0).mean() >= EVEN_SHARE)


def _ordering_times(table: Table, clocks: list[str]) -> pd.Index | None:
    """The first clock that orders the rows, preferring a time to a row number. Only a true time may run backwards."""
    for name in sorted(clocks, key=lambda name: time_kind(name) != "time"):
        with suppress(ValueError):  # the fit does not need the times
            times = _read_clock(table, name)
            may_fall = time_kind(name) or name_key(name) == "year" or _holds_dates(table, name)
            if times[0] != times[-1] and (
                times.is_monotonic_increasing or (may_fall and times.is_monotonic_decreasing)
            ):
                return times
    return None


def _read_clock(table: Table, name: str) -> pd.Index:
    if not _holds_dates(table, name):
        return pd.Index(table.numbers(name, missing=False), name=name)
    column = TimeColumn(table.file, name)
    seconds, start = column.read(table), column.clock.start
    return (start + pd.to_timedelta(seconds, unit="s")).rename(name) if start else pd.Index(seconds, name="seconds")
