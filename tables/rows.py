"""A table's file as a layout and blocks of rows. Arrow splits them; `csv` takes irregular ones, and finds faults."""

import csv
import gzip
import io
import os
import sys
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import chain, repeat, takewhile, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from vidstate.tables.layout import find_layout, split_rows, take_head
from vidstate.tables.names import listing

MAX_COLUMNS = 10_000
SMALL_BLOCK = 2**16  # bytes
STANDARD_INPUT = "-"
SHOWN_CHARACTERS = 40  # of a faulty cell, in a message

Block = tuple[np.ndarray, pa.Table]  # the line and the cells of each row that holds anything


class TableFile:
    """An open table. Iterate over it once, for blocks of about `block_bytes`, or of as much as a pipe has."""

    def __init__(self, path: str | os.PathLike[str], block_bytes: int = SMALL_BLOCK) -> None:
        path = os.fspath(path)
        self.source = "standard input" if path == STANDARD_INPUT else path
        self.is_live = path == STANDARD_INPUT or not Path(path).is_file()
        self._texts, self._pending = self._read(path, block_bytes), deque[str]()
        head = take_head(self._lines(), self.is_live)
        if not any(map(str.strip, head)):
            raise ValueError(f"{self.source} is empty")
        if "\0" in head[0]:
            raise self._not_text()
        self.layout = find_layout(head)
        self.columns = tuple(name or f"column {index}" for index, name in enumerate(self.layout.names, 1))
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(f"{self.source} has {len(self.columns):,} columns; the limit is {MAX_COLUMNS:,}")
        name, count = Counter(self.columns).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{self.source}: {count} columns of the header are named `{name}`")
        self._line = self.layout.skipped  # the last that has been split
        self.sample = [row.cells for row in split_rows(head[self._line :], self.layout.separator)]
        self._samples = dict(zip(self.columns, zip_longest(*self.sample), strict=False))
        self._pending.extendleft(reversed(head[self._line :]))
        self.types = dict.fromkeys(self.columns, pa.string())  # what the columns of a regular block are read as
        self.marks: dict[str, str] = {}  # the decimal marks that columns have shown so far

    def __iter__(self) -> Iterator[Block]:
        while text := "".join(self._pending).encode() or next(self._texts, b""):
            self._pending.clear()
            lines, cells = self._split_regular(text) or self._split_any(text)
            if len(lines):
                yield lines, cells

    def sample_of(self, name: str) -> list[str]:
        """A column's cells in the first few rows."""
        return [cell for cell in self._samples.get(name, ()) if cell is not None]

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

    def _read(self, path: str, size: int) -> Iterator[bytes]:
        """Whole lines at a time."""
        opener: Callable[..., Any] = gzip.open if path.lower().endswith(".gz") else open
        try:
            with opener(os.dup(sys.stdin.fileno()) if path == STANDARD_INPUT else path, "rb") as file:
                rest, chunks = b"", map(file.read1 if self.is_live else file.read, chain([SMALL_BLOCK], repeat(size)))
                for chunk in takewhile(len, chunks):
                    if end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1:
                        yield _checked(rest + memoryview(chunk)[:end])
                    rest = chunk[end:] if end else rest + chunk
                yield _checked(rest)
        except UnicodeDecodeError:
            raise self._not_text() from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{self.source} is a damaged gzip file: {error}") from None

    def _not_text(self) -> ValueError:
        return ValueError(f"{self.source} is not a text table in UTF-8; save it as 'CSV UTF-8'")

    def _lines(self, text: bytes = b"") -> Iterator[str]:
        while text or self._pending or (text := next(self._texts, b"")):
            self._pending.extend(io.StringIO(text.decode(), newline=""))
            text = b""
            yield self._pending.popleft()

    def _split_regular(self, text: bytes) -> Block | None:
        """If each line is empty or a whole row, and quotes only enclose whole cells."""
        separator = self.layout.separator
        well_quoted = rf'^(?:(?:(?:"[^"\r\n]*")+|[^"{separator}\r\n]*)(?:[{separator}\r\n]|$))*$'
        if separator == " " or (b'"' in text and not pc.match_substring_regex(text, well_quoted).as_py()):
            return None
        try:
            cells = read_csv(
                pa.py_buffer(text),
                ReadOptions(column_names=self.columns),
                ParseOptions(delimiter=separator, ignore_empty_lines=False),
                ConvertOptions(column_types=self.types, null_values=[""], check_utf8=False),
            )
        except pa.ArrowInvalid:
            if pa.float64() in self.types.values():
                raise
            return None
        lines, self._line = self._line + 1 + np.arange(len(cells)), self._line + len(cells)
        is_blank = np.ones(len(cells), bool)
        for column in cells.columns:
            is_blank &= np.asarray(_is_blank(column))
            if not is_blank.any():
                return lines, cells
        return lines[~is_blank], cells.filter(~is_blank)

    def _split_any(self, text: bytes) -> Block:
        """A quote that is open at its end draws in further lines."""
        reader = csv.reader(self._lines(text), delimiter=self.layout.separator, skipinitialspace=True, strict=True)
        before, width, rows = self._line, len(self.columns), dict[int, list[str]]()
        try:
            for cells in reader:
                self._line = before + reader.line_num
                if len(cells) == width and any(cells):
                    rows[self._line] = cells
                elif "".join(cells).strip() and not cells[0].startswith(("#", "```")):
                    rows[self._line] = self._without_padding(cells)
                if not self._pending:
                    break
        except csv.Error as error:
            fault = f"a quote is misplaced or left open ({error})"
            raise ValueError(f"{self.source}, line {self._line + 1}: {fault}") from None
        return np.array(list(rows)), pa.table(dict(zip(self.columns, zip(*rows.values(), strict=True), strict=False)))

    def _without_padding(self, cells: list[str]) -> list[str]:
        line, width = self._line, len(self.columns)
        if len(cells) < width:
            raise self.error(line, len(cells) - 1, cells[-1], f"ends the row after {len(cells)} of its {width} cells")
        for column in range(width, len(cells)):
            if cells[column].strip():
                raise self.error(line, column, cells[column], f"is an extra cell; the table has {width} columns")
        return cells[:width]


def _checked(text: bytes) -> bytes:
    return text if text.isascii() else text.decode("utf-8-sig").encode()


def _is_blank(cells: Any) -> Any:
    return pc.or_(pc.equal(cells, ""), pc.ascii_is_space(cells)) if cells.type == pa.string() else cells.is_null()
