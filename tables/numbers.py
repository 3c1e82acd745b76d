"""Numbers as people and spreadsheets write them. A ValueError here continues a sentence that starts with the cell."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "–", "—", "?", "."})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
# For Arrow, which sifts whole columns so that few cells need `parse_number`.
PLAIN = r"^-?\d+(\.\d*)?([eE][+-]?\d+)?$"
MAYBE_NUMBER = r"(?i)^([^\pL:]|e)+$|true|false"
TWO_READINGS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}  # by decimal mark


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")


def is_missing(cell: str) -> bool:
    return _tidy(cell) in MISSING


def decimal_marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number: both for `12` and `1,234`, one for `1,5`, none for text."""
    text = _tidy(cell)
    return [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(text)]


def is_number(cell: str) -> bool:
    return bool(decimal_marks(cell)) or _tidy(cell) in TRUTH_VALUES


def parse_number(cell: str, mark: str | None) -> float:
    """A cell's value, NaN if it is missing. With no decimal mark given, the cell must have one reading."""
    text = _tidy(cell)
    if text in MISSING:
        return math.nan
    if text in TRUTH_VALUES:
        return TRUTH_VALUES[text]
    marks = decimal_marks(text)
    if not marks:
        raise ValueError("is an infinite value" if text.lstrip("+-") in ("inf", "infinity", "∞") else "is not a number")
    if mark and mark not in marks:
        raise ValueError(f"does not have the decimal mark {mark!r} of the other numbers")
    readings = {_value(text, each) for each in ([mark] if mark else marks)}
    if len(readings) > 1:
        low, high = sorted(readings)
        raise ValueError(f"is ambiguous: {low:g} or {high:g}? Save with decimal points and no thousands separators")
    if math.isinf(value := readings.pop()):
        raise ValueError("is an infinite value")
    return value


def _value(text: str, mark: str) -> float:
    return float(re.sub(rf"[^\de+{mark}-]", "", text).replace(mark, "."))


def plain_numbers(cells: Any, mark: str | None) -> np.ndarray:
    """NaN for the cells that need a closer look."""
    if mark != ".":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", "." if mark else "?")
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy().copy()
    cells = pc.ascii_trim_whitespace(cells)
    return pc.if_else(pc.match_substring_regex(cells, PLAIN), cells, None).cast(pa.float64()).to_numpy().copy()


def distinct(cells: Any, like: str, unless: str | None = None) -> Iterator[str]:
    """The cells that match, in order and with few repeats. Blocks grow, so that a search can stop early."""
    start = 0
    while len(block := cells[start : (start := 4 * start + 16)]):
        block = (block.filter(pc.invert(pc.match_substring_regex(block, unless))) if unless else block).unique()
        yield from (cell.as_py() for cell in block.filter(pc.match_substring_regex(block, like)))
