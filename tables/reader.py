"""The one reader of tables. Columns are asked for as numbers or as text, and errors say where the cell lies."""

import os
import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidstate.tables import numbers
from vidstate.tables.names import as_typed, name_key
from vidstate.tables.rows import TableFile

WHOLE_BLOCK = 2**22  # bytes
LARGEST_EXACT = 2**53  # whole numbers beyond it are rounded in float64
TOTALS = r"(?i)^[\s\pZ]*((grand[\s\pZ]+|sub)?totals?|sum|average|mean):?[\s\pZ]*$"


@dataclass(frozen=True)
class Table:
    """Rows of a table in memory. Columns are asked for by name, in any letter case."""

    file: TableFile
    lines: np.ndarray
    _cells: pa.Table
    is_whole: bool = False
    _numbers: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.columns)

    def __getitem__(self, rows: slice) -> "Table":
        return Table(self.file, self.lines[rows], self._cells[rows], self.is_whole)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.file.columns

    def position(self, name: str) -> int:
        if (exact := self._cells.schema.get_field_index(name)) >= 0:
            return exact
        matches = [index for index, column in enumerate(self.columns) if name_key(column) == name_key(name)]
        if len(matches) > 1:
            raise ValueError(f"{self.file.source} has {len(matches)} columns that could be `{name}`")
        if not matches:
            raise self.file.lacks(name)
        return matches[0]

    def cells(self, name: str) -> pa.ChunkedArray:
        """A column as it is written."""
        cells = self._cells[self.position(name)]
        return cells if cells.type == pa.string() else self._as_written.cells(name)[: len(self)]

    @cached_property
    def _as_written(self) -> "Table":
        return _whole(TableFile(self.file.source, WHOLE_BLOCK))

    def text(self, name: str) -> list[str]:
        encoded = self.cells(name).combine_chunks().dictionary_encode()
        return np.array([as_typed(cell) for cell in encoded.dictionary.to_pylist()], object)[encoded.indices].tolist()

    def is_text(self, name: str) -> bool:
        """Whether a column holds something, but no number. One number makes its other cells mistakes."""
        if (cells := self._cells[self.position(name)]).type != pa.string():
            return False
        has_number = any(map(numbers.is_number, numbers.distinct(cells, numbers.MAYBE_NUMBER)))
        return not has_number and not all(map(numbers.is_missing, numbers.distinct(cells, ".")))

    def numbers(self, name: str, missing: bool = True) -> np.ndarray:
        """A column in float64. Missing cells are NaN, or an error if `missing` is false."""
        if name not in self._numbers:
            self._numbers[name] = self._convert(name)
        if not missing:
            self.refuse(np.isnan(self._numbers[name]), name, "stands where a number is needed")
        return self._numbers[name]

    def integers(self, name: str) -> np.ndarray:
        values = self.numbers(name, missing=False)
        self.refuse(values != np.round(values), name, "is not a whole number")
        self.refuse(np.abs(values) >= LARGEST_EXACT, name, f"is too large; the limit is {LARGEST_EXACT - 1:,}")
        return values.astype(np.int64)

    def error(self, row: int, name: str, problem: object) -> ValueError:
        """An error that shows a cell with its file, line and column. `problem` completes the sentence."""
        return self.file.error(self.lines[row], self.position(name), self.cells(name)[row].as_py(), problem)

    def refuse(self, faulty: np.ndarray, name: str, problem: str) -> None:
        """Raise the error of the first faulty row, if there is one."""
        if faulty.any():
            raise self.error(int(faulty.argmax()), name, problem)

    def says_total(self, name: str) -> np.ndarray:
        return np.array(pc.match_substring_regex(self.cells(name), TOTALS))

    def without_totals(self, totals: np.ndarray) -> "Table":
        for line in self.lines[totals]:
            warnings.warn(f"{self.file.source}, line {line}: left out a row of totals", stacklevel=2)
        kept = self._cells.filter(~totals) if totals.any() else self._cells
        return Table(self.file, self.lines[~totals], kept, self.is_whole)

    def _convert(self, name: str) -> np.ndarray:
        """Plain numbers in bulk, and each other spelling once."""
        cells = self._cells[self.position(name)]
        if cells.type != pa.string() and not np.isinf(values := cells.to_numpy()).any():
            return values
        cells = self.cells(name)
        mark = "." if pc.all(pc.ascii_is_decimal(cells)).as_py() else self._decimal_mark(name)
        values = numbers.plain_numbers(cells, mark)
        if len(unread := np.flatnonzero(~np.isfinite(values))):
            others, readings = cells.take(unread).combine_chunks().dictionary_encode(), list[float]()
            try:
                readings.extend(numbers.parse_number(cell, mark) for cell in others.dictionary.to_pylist())
            except ValueError as problem:
                raise self.error(unread[pc.index(others.indices, len(readings)).as_py()], name, problem) from None
            values[unread] = np.array(readings)[others.indices]
        return values

    def _decimal_mark(self, name: str) -> str | None:
        """The mark that a column shows, else the table's, else the customary one. None if that leaves it open."""
        if mark := self._shown_mark(name):
            return mark
        if not len(marked := self._marked(name)):
            return "."
        if self._shared_mark:
            return self._shared_mark
        first, customary = marked[0].as_py(), "," if self.file.layout.separator == ";" else "."
        if self.is_whole and len(marked) == len(self) and "." in first:
            return "."  # a fixed three decimals: with thousands points, small numbers would have none
        return customary if customary in first else None

    def _shown_mark(self, name: str) -> str | None:
        """That of the first cell that can be read in one way only."""
        if name not in self.file.marks:
            cells = numbers.distinct(self._marked(name), numbers.MAYBE_NUMBER, unless=numbers.TWO_READINGS)
            if mark := next((marks[0] for marks in map(numbers.decimal_marks, cells) if len(marks) == 1), None):
                self.file.marks[name] = mark
        return self.file.marks.get(name)

    @cached_property
    def _shared_mark(self) -> str | None:
        marks = set(map(self._shown_mark, self.columns)) - {None}
        return marks.pop() if len(marks) == 1 else None

    def _marked(self, name: str) -> pa.ChunkedArray:
        cells = self.cells(name)
        return cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a CSV or the like, gzipped if its name ends in `.gz`. The path `-` is standard input."""
    file = TableFile(path, WHOLE_BLOCK)
    file.types |= dict.fromkeys(_plain_columns(file), pa.float64())
    try:
        table = _whole(file)
    except pa.ArrowInvalid:  # some block is not so plain
        table = _whole(TableFile(path, WHOLE_BLOCK))
    # The last row is totals if it is labelled so, with a word that no other row has there.
    is_label = pc.match_substring_regex([str(column[-1]) for column in table._cells.columns], TOTALS).to_pylist()
    labelled = compress(table._cells.columns, is_label)
    has_totals = any(0 < pc.index(column, column[-1]).as_py() == len(table) - 1 for column in labelled)
    return table.without_totals(table.lines == table.lines[-1]) if has_totals else table


def _whole(file: TableFile) -> Table:
    if not (blocks := list(file)):
        raise ValueError(f"{file.source} has no rows")
    lines, cells = zip(*blocks, strict=True)
    return Table(file, np.concatenate(lines), pa.concat_tables(cells), is_whole=True)


def _plain_columns(file: TableFile) -> list[str]:
    """Those that begin with plain numbers, in a file that can be read again and shows no sign of decimal commas."""
    marked = (cell for row in file.sample for cell in row if "," in cell or cell.count(".") > 1)
    if file.is_live or file.layout.separator == ";" or any(map(numbers.is_number, marked)):
        return []
    is_plain = re.compile(f"^$|{numbers.PLAIN}").match
    return [name for name in file.columns if all(map(is_plain, file.sample_of(name)))]
