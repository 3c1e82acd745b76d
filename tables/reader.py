"""The one reader of tables. Cells stay text until a column is asked for as numbers; errors say where the cell lies."""

import os
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

import numpy as np

from vidstate.tables.names import as_typed, name_key
from vidstate.tables.numbers import customary_mark, is_text, parse_number, shown_mark
from vidstate.tables.rows import TableFile, says_total

BLOCK_CELLS = 16_384  # held as Python strings at one time
LARGEST_EXACT = 2**53  # whole numbers beyond it are rounded in float64
SIGNS = ".,_"  # those that decide how a number is read
TEXT = np.dtypes.StringDType()


class Table:
    """A table in memory. Columns are asked for by name, in any letter case."""

    def __init__(self, rows: TableFile) -> None:
        self.rows = rows
        self.columns = rows.columns
        self._positions = {name: index for index, name in enumerate(self.columns)}
        self.lines, self._cells, self._signs = _gather(rows)
        if self._ends_with_totals():
            rows.warn_of_totals(self.lines[-1])
            self.lines, self._cells = self.lines[:-1], self._cells[:-1]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.columns)

    def position(self, name: str) -> int:
        if name in self._positions:
            return self._positions[name]
        matches = [index for index, column in enumerate(self.columns) if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise ValueError(f"{self.rows.source} has {len(matches)} columns that could be `{name}`")
        if not matches:
            raise self.rows.lacks(name)
        return matches[0]

    def cells(self, name: str) -> np.ndarray:
        """A column as it is written."""
        return self._cells[:, self.position(name)]

    def text(self, name: str) -> list[str]:
        return [as_typed(cell) for cell in self.cells(name)]

    def is_text(self, name: str) -> bool:
        """Whether a column holds words or dates, and not one number."""
        return is_text(_distinct(self.cells(name)))

    def numbers(self, name: str, missing: bool = True) -> np.ndarray:
        """A column in float64. Missing cells are NaN, or an error if `missing` is false."""
        cells = self.cells(name)
        mark = self._decimal_mark(cells)
        values = self._convert_plain(cells, mark)
        unread = np.flatnonzero(~np.isfinite(values))
        known: dict[str, float] = {}
        for row, cell in zip(unread, cells[unread], strict=True):
            if cell not in known:
                try:
                    known[cell] = parse_number(cell, mark)
                except ValueError as problem:
                    raise self.error(int(row), name, problem) from None
            values[row] = known[cell]
        if not missing:
            self.refuse(np.isnan(values), name, "stands where a number is needed")
        return values

    def integers(self, name: str) -> np.ndarray:
        values = self.numbers(name, missing=False)
        self.refuse(values != np.round(values), name, "is not a whole number")
        self.refuse(np.abs(values) >= LARGEST_EXACT, name, f"is too large; the limit is {LARGEST_EXACT - 1:,}")
        return values.astype(np.int64)

    def error(self, row: int, name: str, problem: object) -> ValueError:
        """An error that shows a cell with its file, line and column. `problem` completes the sentence."""
        return self.rows.error(self.lines[row], self.position(name), self.cells(name)[row], problem)

    def refuse(self, faulty: np.ndarray, name: str, problem: str) -> None:
        """Raise the error of the first faulty row, if there is one."""
        if faulty.any():
            raise self.error(int(faulty.argmax()), name, problem)

    def _decimal_mark(self, cells: np.ndarray) -> str | None:
        """The mark that a column shows, else the table's, else the customary one. None if that leaves it open."""
        marked = self._has_mark(cells)
        if not marked.any():
            return "."
        first = cells[marked.argmax()]
        mark = shown_mark(_distinct(cells[marked])) or self._shared_mark
        if not mark and marked.all() and "." in first:
            return "."  # a fixed three decimals: with thousands points, small numbers would have none
        return mark or customary_mark(first, self.rows.layout.separator)

    @cached_property
    def _shared_mark(self) -> str | None:
        marks = {shown_mark(_distinct(cells[self._has_mark(cells)])) for cells in self._cells.T} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _contain(self, cells: np.ndarray, sign: str) -> np.ndarray:
        """Searching costs as much as converting, so it is spared for a sign that the table does not have."""
        return np.strings.find(cells, sign) >= 0 if sign in self._signs else np.zeros(len(cells), bool)

    def _has_mark(self, cells: np.ndarray) -> np.ndarray:
        return self._contain(cells, ".") | self._contain(cells, ",")

    def _convert_plain(self, cells: np.ndarray, mark: str | None) -> np.ndarray:
        """Convert in bulk the cells that are plain numbers, and leave NaN for those that need a closer look."""
        values = np.full(len(cells), np.nan)
        if not mark:
            return values
        plain = ~self._contain(cells, "_")  # which Python would skip
        if mark == ",":
            plain &= ~self._contain(cells, ".")
            cells = np.strings.replace(cells, ",", ".")
        with suppress(ValueError):
            return np.where(plain, cells.astype(np.float64), np.nan)
        plain &= np.strings.isdecimal(np.strings.replace(np.strings.lstrip(cells, "-"), ".", "", 1))
        with suppress(ValueError):
            values[plain] = cells[plain].astype(np.float64)
        return values

    def _ends_with_totals(self) -> bool:
        """Whether the last row is labelled as totals, with a word that no other row has there."""
        return len(self) > 1 and any(says_total(cells[-1]) and cells[-1] not in cells[:-1] for cells in self._cells.T)


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a CSV or the like, gzipped if its name ends in `.gz`. The path `-` is standard input."""
    return Table(TableFile(path))


def _gather(rows: TableFile) -> tuple[np.ndarray, np.ndarray, set[str]]:
    """Every row's line number and cells, packed as they are read, and which of the SIGNS occur."""
    lines = array("q")

    def numbered() -> Iterator[list[str]]:
        for line, cells in rows:
            lines.append(line)
            yield cells

    cells = chain.from_iterable(numbered())
    blocks, signs = [], set[str]()
    while block := list(islice(cells, BLOCK_CELLS)):
        blocks.append(np.array(block, dtype=TEXT))
        text = "".join(block)
        signs.update(sign for sign in SIGNS if sign in text)
    if not blocks:
        raise ValueError(f"{rows.source} has no rows")
    return np.asarray(lines), np.concatenate(blocks).reshape(len(lines), -1), signs


def _distinct(cells: np.ndarray) -> Iterator[str]:
    """Each block's distinct cells in order, so that a search can stop early and skips repeats."""
    for start in range(0, len(cells), BLOCK_CELLS):
        yield from dict.fromkeys(cells[start : start + BLOCK_CELLS].tolist())
