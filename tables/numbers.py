"""Numbers as people and spreadsheets write them. A ValueError here continues a sentence that starts with the cell."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "–", "—", "?", "."})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}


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


def is_text(cells: Iterable[str]) -> bool:
    """Whether a column holds something, but no number. One number makes its other cells mistakes."""
    filled = False
    for cell in cells:
        if is_number(cell):
            return False
        filled = filled or not is_missing(cell)
    return filled


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in one way only."""
    return next((marks[0] for marks in map(decimal_marks, cells) if len(marks) == 1), None)


def customary_mark(cell: str, separator: str) -> str | None:
    """The decimal mark of `1,234` or `1.234` where nothing else shows it. Semicolons go with decimal commas."""
    mark = "," if separator == ";" else "."
    return mark if mark in cell else None


def parse_number(cell: str, mark: str | None) -> float:
    """A cell's value, NaN if it is missing. With no decimal mark given, the cell must have one reading."""
    if cell.isdecimal():
        return _finite(float(cell))
    text = _tidy(cell)
    if text in MISSING:
        return math.nan
    if text in TRUTH_VALUES:
        return TRUTH_VALUES[text]
    if text.lstrip("+-") in ("inf", "infinity", "∞"):
        return _finite(math.inf)
    marks = decimal_marks(text)
    if not marks:
        raise ValueError("is not a number")
    if mark and mark not in marks:
        raise ValueError(f"does not have the decimal mark {mark!r} of the other numbers")
    readings = {_value(text, each) for each in ([mark] if mark else marks)}
    if len(readings) > 1:
        low, high = sorted(readings)
        raise ValueError(f"is ambiguous: {low:g} or {high:g}? Save with decimal points and no thousands separators")
    return _finite(readings.pop())


def _value(text: str, mark: str) -> float:
    return float(re.sub(rf"[^\de+{mark}-]", "", text).replace(mark, "."))


def _finite(value: float) -> float:
    if math.isinf(value):
        raise ValueError("is an infinite value")
    return value
