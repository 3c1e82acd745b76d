"""Finding a table's separator and header from its first lines, below whatever title or notes it has."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import NamedTuple

from vidstate.tables.names import as_typed, time_kind
from vidstate.tables.numbers import decimal_marks, is_missing

SEPARATORS = ",;\t|"
HEAD_LINES = 200  # room for an instrument's preamble
HEAD_CHARACTERS = 2_000_000  # several rows of the widest table
SAMPLE_ROWS = 12  # enough to outvote a few faulty rows

DATE_OR_TIME = re.compile(
    r"(?:[a-z]{3,9},? ){0,2}(?:\d+[-/.:]\d|\d\d?[ -][a-z]{3}|\d\d?,? \d|\d{8}t)(?:[\w +\-/.:]|, )*", re.I
)
UNIT = re.compile(r"[(\[].*[)\]]|[kcmµn]?(?:[mgsva]|hz|pa)(?:/\w+)?|°.?|[%-]|px|deg|rad|sec|min|h|counts?|units?", re.I)


class Row(NamedTuple):
    line: int  # where the row ends, counted from 1
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]  # "" where a column has none
    units: tuple[str, ...]  # from a row below the header, or ""
    skipped: int  # the lines above the first row of data


def take_head(lines: Iterator[str], live: bool) -> list[str]:
    """The lines that show the layout. From a live source, none after the first that is plainly data."""
    head, size = [], 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > HEAD_CHARACTERS or (live and _is_plainly_data(line)):
            break
    return head


def find_layout(head: Sequence[str]) -> Layout:
    """The layout under the separator that makes most sense of the lines."""
    last = next(line for line in reversed(head) if line.strip())
    separators = SEPARATORS if any(each in last for each in SEPARATORS) else SEPARATORS + " "
    return max((_Split(head, separator) for separator in separators), key=_Split.merit).layout()


def is_value(cell: str) -> bool:
    return bool(decimal_marks(cell) or DATE_OR_TIME.fullmatch(cell.strip()))


def split_rows(head: Sequence[str], separator: str) -> list[Row]:
    """The rows that hold anything, as far as they can be split."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # reported with its line when the table itself is read
        for cells in reader:
            if _filled_width(cells):
                rows.append(Row(reader.line_num, cells[1:] if separator == " " and cells[0] == "#" else cells))
    return rows


class _Split:
    """The first lines as one separator splits them. The last rows show what data looks like; the header is above."""

    def __init__(self, head: Sequence[str], separator: str) -> None:
        self.separator = separator
        self.rows = split_rows(head, separator)
        valued = (row.cells for row in reversed(self.rows) if any(map(is_value, row.cells)))
        sample = list(islice(valued, SAMPLE_ROWS))
        self.width = mode(map(len, sample)) if sample else 0
        sample = [cells for cells in sample if len(cells) == self.width]
        self.filled_width = max(map(_filled_width, sample), default=0)
        values = [sum(map(is_value, column)) for column in zip(*sample, strict=True)]
        self.value_count = sum(values)
        self.value_columns = [index for index, count in enumerate(values) if 2 * count >= len(sample)]
        self.header = self._find_header()

    def merit(self) -> tuple[bool, bool, int, int]:
        names = self.header.cells if self.header else []
        unsplit = self.width == 1 and any(each in "".join(names) for each in SEPARATORS.replace(self.separator, ""))
        fits = self._fits(names) if self.header else all(len(row.cells) == self.width for row in self.rows[:1])
        return self.value_count > 0, fits and not unsplit, 0 if unsplit else self.value_count, len(names)

    def layout(self) -> Layout:
        if not self.header:
            blanks = ("",) * max(self.filled_width, 1)
            return Layout(self.separator, blanks, blanks, skipped=0)
        names = tuple(map(as_typed, self.header.cells[: _filled_width(self.header.cells)]))
        below = next((row for row in self.rows if row.line > self.header.line), None)
        if below and self._gives_units(below):
            units = [*map(as_typed, below.cells), *[""] * len(names)]
            return Layout(self.separator, names, tuple(units[: len(names)]), below.line)
        return Layout(self.separator, names, ("",) * len(names), self.header.line)

    def _find_header(self) -> Row | None:
        if not self.value_columns:
            return max(self.rows, key=lambda row: _filled_width(row.cells), default=None)
        if _are_positions(self.rows):
            return self.rows[0]
        start = next((index for index, row in enumerate(self.rows) if self._is_complete(row)), len(self.rows))
        candidates = [row for row in self.rows[:start] if self._has_names(row)]
        return max(candidates, key=self._header_merit, default=None)

    def _header_merit(self, row: Row) -> tuple[bool, bool, bool, int, int]:
        """A header spans the table, and has more distinct names than a title, a row of groups or a row of units."""
        names = {cell.strip() for cell in row.cells} - {""}
        are_units = 2 * sum(bool(UNIT.fullmatch(name)) for name in names) > len(names)
        has_time = any(map(time_kind, names))
        return self._fits(row.cells), _is_wordy(row), has_time, 0 if are_units else len(names), row.line

    def _gives_units(self, row: Row) -> bool:
        return len(row.cells) == self.width and _is_wordy(row) and (self._has_names(row) or "-" in row.cells)

    def _fits(self, cells: list[str]) -> bool:
        return self.filled_width <= _filled_width(cells) <= self.width

    def _in_value_columns(self, row: Row) -> list[str]:
        return [row.cells[index] for index in self.value_columns if index < len(row.cells)]

    def _is_complete(self, row: Row) -> bool:
        return len(row.cells) == self.width and all(map(is_value, self._in_value_columns(row)))

    def _has_names(self, row: Row) -> bool:
        return not all(is_value(cell) or is_missing(cell) for cell in self._in_value_columns(row))


def _filled_width(cells: list[str]) -> int:
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1].strip()), 0)


def _is_wordy(row: Row) -> bool:
    """Whether no cell so much as starts like a number."""
    return not any(cell.lstrip("+-.")[:1].isdigit() for cell in row.cells)


def _are_positions(rows: list[Row]) -> bool:
    """Whether the first row is `0,1,2` or `,0,1,2`, the header of a data frame whose columns have no names."""
    first = rows[0].cells
    names = first if first[0] else first[1:]
    stands_out = len(first) > 2 or not first[0] or any("." in cell for row in rows[1:2] for cell in row.cells)
    return stands_out and names == [str(position) for position in range(len(names))]


def _is_plainly_data(line: str) -> bool:
    rows = [row.cells for separator in SEPARATORS + " " for row in split_rows([line], separator)]
    return any(
        sum(map(is_value, cells)) > 1 and all(is_value(cell) or is_missing(cell) for cell in cells) for cells in rows
    )
