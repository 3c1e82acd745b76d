"""A table's file as a data frame, from which a model takes its observations as from any other."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vidstate.tables.columns import CHANCE_ROWS, is_id, is_time_or_index
from vidstate.tables.names import listing, name_key, time_kind, time_unit
from vidstate.tables.numbers import is_missing, is_number
from vidstate.tables.reader import Table
from vidstate.tables.times import has_dates_or_times

SUM_ROUNDING = 1e-5  # a sum may be saved with fewer digits than it has


@dataclass(frozen=True)
class Observations:
    frame: pd.DataFrame
    notes: tuple[str, ...]  # what was left out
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


def read_observations(
    table: Table,
    needed: Collection[str] = (),
    levelled: Collection[str] = (),
    verbatim: Collection[str] = (),
    *,
    others: bool = True,
) -> Observations:
    """The `needed` columns, those that are times or ids, and with `others` any further ones that a model could take.

    Those in `levelled` may hold text. Those in `verbatim` are needed too, and are text even if they look like numbers.
    """
    needed, verbatim = ({table.columns[table.position(name)] for name in names} for names in (needed, verbatim))
    header, cells = table.file.layout.names, dict[str, Any]()
    left_out: dict[str, list[str]] = {"not numbers": [], "no values": [], "no two rows are alike": []}
    for position, name in enumerate(table.columns):
        is_wanted, is_dated, has_ids = name in needed | verbatim, _holds_dates(table, name), is_id(name, pd.Series([0]))
        is_marker = is_dated or has_ids or time_kind(name) or name_key(name) == "year"
        if not (is_wanted or is_marker or others):
            continue
        shown = name if is_wanted or not any(header) else _frame_name(table, position)
        may_mix = name in levelled or has_ids
        if not (name in verbatim or is_dated or table.is_text(name) or (may_mix and _is_mixed(table, name))):
            if is_wanted or not np.isnan(table.numbers(name)).all():
                cells[shown] = table.numbers(name)
            else:
                left_out["no values"].append(name)
        elif is_wanted or is_marker or (name in levelled and len(set(table.text(name))) < len(table)):
            cells[shown] = _text(table, name)
        else:
            left_out["no two rows are alike" if name in levelled else "not numbers"].append(name)
    frame = pd.DataFrame(cells, copy=False)
    _refuse_totals(table, frame)
    notes = [f"Left out {listing(names)}: {reason}." for reason, names in left_out.items() if names]
    if frame.empty:
        raise ValueError(f"{table.file.source} has no column of observations. {' '.join(notes)}")
    if not any(header):
        notes.append("The table has no header, so its first line was read as data.")
    return Observations(frame, tuple(notes), table.file.source, table.lines)


def _text(table: Table, name: str) -> pd.Series:
    """Among words, `none` is an answer and not a missing cell."""
    cells = pd.Series(table.text(name), dtype=object)
    return cells.mask(cells.isin([cell for cell in cells.unique() if is_missing(cell) and name_key(cell) != "none"]))


def _frame_name(table: Table, position: int) -> str:
    """A first column with no name is called as pandas calls it, and a time takes the unit from the row below."""
    name, unit = table.columns[position], table.file.layout.units[position].strip("()[]-")
    if position == 0 and not table.file.layout.names[0]:
        return "Unnamed: 0"
    return f"{name} ({unit})" if unit and time_kind(name) and not time_unit(name) else name


def _is_mixed(table: Table, name: str) -> bool:
    try:
        table.numbers(name)
    except ValueError:
        return True
    return False


def _holds_dates(table: Table, name: str) -> bool:
    sample = table.file.sample_of(name)
    return not any(map(is_number, sample)) and has_dates_or_times(sample)


def _refuse_totals(table: Table, frame: pd.DataFrame) -> None:
    """A spreadsheet's last row of totals without a label: the sums, and larger than any cell above."""
    columns = {
        name: cells.to_numpy()
        for position, (name, cells) in enumerate(frame.items())
        if cells.dtype.kind == "f" and name in table and not is_time_or_index(name, cells, position)
    }
    are_sums = (np.isclose(np.nansum(x[:-1]), x[-1], rtol=SUM_ROUNDING, atol=0) for x in columns.values())
    are_largest = (abs(x[-1]) > np.nan_to_num(abs(x[:-1])).max() for x in columns.values())
    if len(frame) > CHANCE_ROWS and all(are_sums) and any(are_largest):
        problem = "is the sum of the cells above, as is the rest of its row; delete that row"
        raise table.error(-1, next(iter(columns)), problem)
