"""A table's file as a layout and a stream of rows, each with its line number."""

import csv
import gzip
import os
import re
import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from vidstate.tables.layout import find_layout, split_rows, take_head
from vidstate.tables.names import listing, name_key

MAX_COLUMNS = 10_000
STANDARD_INPUT = "-"
SHOWN_CHARACTERS = 40  # of a faulty cell, in a message
TOTALS = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?|mean:?")


class TableFile:
    """An open table. Iterate over it once, for the line number and cells of each row that holds anything."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = os.fspath(path)
        self.source = "standard input" if path == STANDARD_INPUT else path
        lines = self._read_lines(path)
        head = take_head(lines, live=path == STANDARD_INPUT or not Path(path).is_file())
        self._check_head(head)
        self.layout = find_layout(head)
        self.columns = tuple(name or f"column {index}" for index, name in enumerate(self.layout.names, 1))
        self._check_columns()
        self.sample = [row.cells for row in split_rows(head[self.layout.skipped :], self.layout.separator)]
        self._lines = islice(chain(head, lines), self.layout.skipped, None)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self._lines, delimiter=self.layout.separator, skipinitialspace=True, strict=True)
        width, skipped = len(self.columns), self.layout.skipped
        line = skipped
        try:
            for cells in reader:
                line = skipped + reader.line_num
                if len(cells) == width and any(cells):
                    yield line, cells
                elif "".join(cells).strip() and not cells[0].startswith(("#", "```")):
                    yield line, self._without_padding(line, cells)
        except csv.Error as error:
            raise ValueError(f"{self.source}, line {line + 1}: a quote is misplaced or left open ({error})") from None

    def sample_of(self, column: int) -> list[str]:
        """A column's cells in the first few rows."""
        return [cells[column] for cells in self.sample if column < len(cells)]

    def error(self, line: int, column: int, cell: str, problem: object) -> ValueError:
        """An error that shows a cell and where it lies. `problem` completes the sentence."""
        shown = cell if len(cell) <= SHOWN_CHARACTERS else cell[:SHOWN_CHARACTERS] + "..."
        name = self.layout.names[column] if column < len(self.columns) else ""
        place = f"{self.source}, line {line}, column {column + 1}" + (f" ({name})" if name else "")
        return ValueError(f"{place}: {repr(shown) if shown.strip() else 'an empty cell'} {problem}")

    def lacks(self, name: str) -> ValueError:
        """The error for a column that should be there."""
        found = f"its columns are {listing(self.columns)}" if any(self.layout.names) else "it has no header"
        return ValueError(f"{self.source} has no `{name}` column; {found}")

    def warn_of_totals(self, line: int) -> None:
        warnings.warn(f"{self.source}, line {line}: left out a row of totals", stacklevel=2)

    def _read_lines(self, path: str) -> Iterator[str]:
        opener: Callable[..., Any] = gzip.open if path.lower().endswith(".gz") else open
        file = os.dup(sys.stdin.fileno()) if path == STANDARD_INPUT else path
        try:
            with opener(file, "rt", encoding="utf-8-sig", newline="") as text:
                yield from text
        except UnicodeDecodeError:
            raise self._not_text() from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.source} is a damaged gzip file: {error}") from None

    def _not_text(self) -> ValueError:
        return ValueError(f"{self.source} is not a text table in UTF-8; save it as 'CSV UTF-8'")

    def _check_head(self, head: list[str]) -> None:
        if not any(map(str.strip, head)):
            raise ValueError(f"{self.source} is empty")
        if "\0" in head[0]:
            raise self._not_text()

    def _check_columns(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(f"{self.source} has {len(self.columns):,} columns; the limit is {MAX_COLUMNS:,}")
        name, count = Counter(self.columns).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{self.source}: {count} columns of the header are named `{name}`")

    def _without_padding(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.columns)
        if len(cells) < width:
            problem = f"ends the row after {len(cells)} of its {width} cells"
            raise self.error(line, len(cells) - 1, cells[-1], problem)
        for column in range(width, len(cells)):
            if cells[column].strip():
                raise self.error(line, column, cells[column], f"is an extra cell; the table has {width} columns")
        return cells[:width]


def says_total(cell: str) -> bool:
    return bool(TOTALS.fullmatch(name_key(cell)))
