"""Columns of dates and times as people write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAY = 86_400
GAP = r"[\s\pZ]*"
TIME = (
    r"^(?P<before>(?:.*?[^\d.])??)(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)?)?(?:[.,](?P<fraction>\d+))?"
    rf"(?:{GAP}(?P<half>[ap])\.?m\b\.?)?{GAP}(?P<zone>(?:z\b|utc|gmt)?(?:[+-]\d\d?:?(?:\d\d)?)?)(?P<after>(?:\D.*)?)$"
)
ISO_HOUR = r"^(\d{4})-?(\d\d)-?(\d\d)\D(\d\d)"
IN_FULL = {  # ISO 8601's short forms: 2025-03-14T23, and 20250314T235950
    ISO_HOUR + "($|[z+-])": r"\1-\2-\3 \4:00\5",
    ISO_HOUR + r":?(\d\d):?": r"\1-\2-\3 \4:\5:",
}
FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|t)\b|(?<=\d)(?:st|nd|rd|th|t)\b|(?<=\bsep)t\b")
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
ORDERED_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
STATED_ORDER = re.compile(r"(d|m|y)\1*\W(d|m|y)\2*\W(d|m|y)")  # dd/mm/yyyy
ORDER_REMEDY = "write dates as 2025-03-04, or name the column `time (dd/mm/yyyy)` or `time (mm/dd/yyyy)`"

Refuse = Callable[[Any, str], None]  # given the faulty rows, and the end of a sentence that starts with a cell


class Calendar:
    """Turns one column's date-times into seconds since the first, keeping every order of day and month that fits."""

    def __init__(self, unit: str) -> None:
        stated = STATED_ORDER.match(unit)
        self._orders = np.array([not stated or order == "".join(stated.groups()) for order in ORDERED_DATES])
        self._first: tuple[np.ndarray, float] | None = None

    @property
    def start(self) -> datetime | None:
        """The first date-time, unless the order of day and month leaves it open."""
        if self._first is None or np.ptp(self._first[0][self._orders]):
            return None
        start, offset = datetime(1970, 1, 1) + timedelta(seconds=self._first[0][self._orders][0]), self._first[1]
        return start if np.isnan(offset) else start.replace(tzinfo=UTC).astimezone(timezone(timedelta(seconds=offset)))

    def seconds(self, cells: Any, refuse: Refuse) -> np.ndarray:
        readings, offsets = _moments(cells)
        refuse(np.isnan(readings).all(axis=0), "is not a date-time")
        fits = np.logical_and.accumulate(~np.isnan(readings) & self._orders[:, None], axis=1)
        refuse(~fits.any(axis=0), "has day and month in another order than the column")
        self._orders, self._first = fits[:, -1], self._first or (readings[:, 0], offsets[0])
        is_unlike = np.isnan(offsets) != np.isnan(self._first[1])
        refuse(is_unlike, "cannot be compared with the first row: only one of them has a UTC offset")
        elapsed = (readings - self._first[0][:, None])[self._orders]
        refuse(
            np.ptp(elapsed, axis=0) > 1, f"is ambiguous: is the day or the month first? To say which, {ORDER_REMEDY}"
        )
        return elapsed[0]


class Stopwatch:
    """Turns one column's times without a date into seconds since the first. They may pass midnight."""

    start = None

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._last: tuple[float, float] | None = None  # a reading, and its seconds

    def seconds(self, cells: Any, refuse: Refuse) -> np.ndarray:
        time = _Fields.of(cells)
        refuse(~time.is_bare, "is not a time")
        is_short = time.is_short & (not self._unit.startswith("h"))
        if not self._unit.startswith("m"):
            remedy = "add the seconds, or name the column `time (hh:mm)` or `time (mm:ss)`"
            refuse(is_short & np.isnan(time.fraction), f"is ambiguous: {remedy}")
        readings = np.where(is_short, time.clock / 60, time.clock - np.nan_to_num(time.offset))
        readings += np.nan_to_num(time.fraction)
        previous, elapsed = self._last or (readings[0], 0.0)
        falls = -np.diff(readings, prepend=previous)
        seconds = elapsed + readings - previous + DAY * np.cumsum((falls > DAY / 2) & (falls < DAY))
        self._last = readings[-1], seconds[-1]
        return seconds


def are_bare_times(cells: list[str]) -> np.ndarray:
    return _Fields.of(pa.array(cells, pa.string())).is_bare


def has_dates_or_times(cells: list[str]) -> bool:
    return bool(cells) and bool(are_bare_times(cells).any() or np.isfinite(_moments(pa.array(cells))[0]).any())


class _Fields(NamedTuple):
    """What the time in each cell says, with NaN for what it lacks, and the text around it."""

    clock: np.ndarray  # whole seconds since midnight
    fraction: np.ndarray
    offset: np.ndarray  # from UTC, in seconds
    is_short: np.ndarray  # as 10:05 is, which may be minutes and seconds
    is_bare: np.ndarray
    rest: Any

    @staticmethod
    def of(cells: Any) -> "_Fields":
        cells = pc.utf8_lower(cells)
        for short, full in IN_FULL.items():
            cells = pc.replace_substring_regex(cells, short, full)
        found = pc.extract_regex(cells, TIME)

        def read(name: str, convert: Callable[[str], float] = float) -> np.ndarray:
            return _each(pc.struct_field(found, name).fill_null(""), lambda text: convert(text) if text else np.nan)

        hour, second, half = read("hour"), read("second"), read("half", lambda half: 12 * (half == "p"))
        clock = 3600 * np.where(np.isnan(half), hour, hour % 12 + half) + 60 * read("minute") + np.nan_to_num(second)
        rest = pc.binary_join_element_wise(pc.struct_field(found, "before"), pc.struct_field(found, "after"), " ")
        is_bare = np.array(pc.match_substring_regex(rest, f"^{GAP}t?{GAP}$").fill_null(False))
        fraction, is_short = read("fraction", lambda digits: float(f"0.{digits}")), np.isnan(second) & np.isnan(half)
        return _Fields(clock, fraction, read("zone", _offset), is_short, is_bare, pc.coalesce(rest, cells))


def _moments(cells: Any) -> tuple[np.ndarray, np.ndarray]:
    """(orders, rows) seconds since 1970 under each order of day, month and year, or NaN; and each row's UTC offset."""
    for zone in (None, "UTC"):
        with suppress(ValueError):  # ISO 8601 throughout is far quicker
            offset = datetime.fromisoformat(cells[0].as_py()).utcoffset()
            cells[:1].cast(pa.timestamp("us", zone))  # the wrong zone fails here, without a pass over the column
            seconds = np.array(cells.cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6
            return np.tile(seconds, (3, 1)), np.full(len(cells), np.nan if offset is None else offset.total_seconds())
    time = _Fields.of(cells)
    clock = np.where((time.clock >= DAY) | (abs(time.offset) >= DAY), np.nan, np.nan_to_num(time.clock))
    return _each(time.rest, _dates).T + clock + np.nan_to_num(time.fraction) - np.nan_to_num(time.offset), time.offset


def _each(cells: Any, read: Callable[[str], Any]) -> np.ndarray:
    """`read` of every cell, called once for each distinct one."""
    distinct = cells.unique()
    return np.array([read(text) for text in distinct.to_pylist()], float)[np.array(pc.index_in(cells, distinct))]


@lru_cache(maxsize=64)
def _dates(text: str) -> list[float]:
    fields = " ".join(re.findall(r"\d+|[^\W\d]+", FILLER.sub("", text)))
    if not np.isnan(plain := _date(fields, PLAIN_DATES)):
        return [plain] * len(ORDERED_DATES)
    # Nobody writes the month first between points, nor a short year first between slashes.
    orders = ["dmy"] if "." in text else ["dmy", "mdy"] if "/" in text else list(ORDERED_DATES)
    return [_date(fields, own) if order in orders else np.nan for order, own in ORDERED_DATES.items()]


def _date(fields: str, spellings: tuple[str, ...]) -> float:
    for spelling in spellings:
        with suppress(ValueError):
            return datetime.strptime(fields, spelling).replace(tzinfo=UTC).timestamp()
    return np.nan


def _offset(zone: str) -> float:
    parts = re.search(r"([+-])(\d\d?):?(\d\d)?", zone)
    return int(f"{parts[1]}60") * (60 * int(parts[2]) + int(parts[3] or 0)) if parts else 0
