"""Dates and times as people write them. A ValueError here continues a sentence that starts with the cell."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

import numpy as np

DAY = 86_400
TIME = re.compile(
    r"t?(?<![\d.])(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?P<fraction>[.,]\d+)?(?!\d)"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)? ?(?P<utc>z\b|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=\d)(?:st|nd|rd|th)\b|(?<=\bsep)t\b")
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
ORDERED_DATES = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
STATED_ORDER = re.compile(r"(d|m|y)\1*\W(d|m|y)\2*\W(d|m|y)")  # dd/mm/yyyy
ORDER_REMEDY = "write dates as 2025-03-04, or name the column `time (dd/mm/yyyy)` or `time (mm/dd/yyyy)`"


class Calendar:
    """Turns one column's date-times into seconds since the first, keeping every order of day and month that fits."""

    def __init__(self, unit: str, cells: Iterable[str]) -> None:
        stated = STATED_ORDER.match(unit)
        self._orders = ["".join(stated.groups())] if stated else _orders_that_fit(cells)
        self._origins: dict[str, datetime] = {}

    @property
    def start(self) -> datetime | None:
        """The first date-time, unless the order of day and month leaves it open."""
        starts = {self._origins[order] for order in self._orders}
        return starts.pop() if len(starts) == 1 else None

    def seconds(self, cell: str) -> float:
        moments = _moments(cell)
        self._orders = [order for order in self._orders if order in moments]
        if not self._orders:
            raise ValueError("has day and month in another order than the column" if moments else "is not a date-time")
        self._origins = self._origins or moments
        try:
            elapsed = {moments[order] - self._origins[order] for order in self._orders}
        except TypeError:
            raise ValueError("cannot be compared with the first row: only one of them has a UTC offset") from None
        if len(elapsed) > 1:
            raise ValueError(f"is ambiguous: is the day or the month first? To say which, {ORDER_REMEDY}")
        return elapsed.pop().total_seconds()


class Stopwatch:
    """Turns one column's times without a date into seconds since the first. They may pass midnight."""

    start = None

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._previous: float | None = None
        self._offset = 0.0

    def seconds(self, cell: str) -> float:
        reading = self._reading(cell)
        if self._previous is None:
            self._offset = -reading
        elif DAY / 2 < self._previous - reading < DAY:
            self._offset += DAY
        self._previous = reading
        return reading + self._offset

    def _reading(self, cell: str) -> float:
        time = TIME.fullmatch(_tidy(cell))
        if not time:
            raise ValueError("is not a time")
        if not (time["second"] or time["half"] or self._unit.startswith("h")):
            if not (time["fraction"] or self._unit.startswith("m")):
                raise ValueError("is ambiguous: add the seconds, or name the column `time (hh:mm)` or `time (mm:ss)`")
            return 60 * int(time["hour"]) + int(time["minute"]) + _fraction(time)
        zone = _zone(time)
        return _since_midnight(time) - (zone.utcoffset(None).total_seconds() if zone else 0)


def read_iso(cells: Sequence[str]) -> tuple[np.ndarray, datetime] | None:
    """Seconds since the first cell, and its date-time, if all are plain ISO 8601. It is far quicker than a Calendar."""
    if not all(map(ISO_DATE.match, cells)):
        return None
    try:
        start = datetime.fromisoformat(cells[0])
        return np.array([(datetime.fromisoformat(cell) - start).total_seconds() for cell in cells]), start
    except (ValueError, TypeError):  # a Calendar will name the cell at fault
        return None


def is_bare_time(cell: str) -> bool:
    return bool(TIME.fullmatch(_tidy(cell)))


def is_date_or_time(cell: str) -> bool:
    return is_bare_time(cell) or bool(_moments(cell))


def _tidy(cell: str) -> str:
    return " ".join(cell.lower().split())


def _orders_that_fit(cells: Iterable[str]) -> list[str]:
    orders = list(ORDERED_DATES)
    for cell in cells:
        if len(orders) == 1 or cell[:4].isdecimal():
            break
        moments = _moments(cell)
        orders = [order for order in orders if order in moments] or orders
    return orders


def _moments(cell: str) -> dict[str, datetime]:
    """What a cell means under each order of day, month and year that can read it."""
    if ISO_DATE.match(cell):
        with suppress(ValueError):
            return dict.fromkeys(ORDERED_DATES, datetime.fromisoformat(cell))
    text = _tidy(cell)
    time = TIME.search(text)
    if not time:
        return _dates(text)
    dates = _dates(f"{text[: time.start()]} {text[time.end() :]}")
    try:
        clock, zone = timedelta(seconds=_since_midnight(time)), _zone(time)
        return {order: (date + clock).replace(tzinfo=zone) for order, date in dates.items() if clock.days < 1}
    except (ValueError, OverflowError):
        return {}


@lru_cache(maxsize=64)
def _dates(text: str) -> dict[str, datetime]:
    fields = " ".join(re.findall(r"\d+|[^\W\d]+", FILLER.sub("", text)))
    if date := _first_reading(fields, PLAIN_DATES):
        return dict.fromkeys(ORDERED_DATES, date)
    # Nobody writes the month first between points, nor a short year first between slashes.
    orders = ["dmy"] if "." in text else ["dmy", "mdy"] if "/" in text else list(ORDERED_DATES)
    return {order: date for order in orders if (date := _first_reading(fields, ORDERED_DATES[order]))}


def _first_reading(fields: str, formats: Iterable[str]) -> datetime | None:
    for spelling in formats:
        with suppress(ValueError):
            return datetime.strptime(fields, spelling)
    return None


def _fraction(time: re.Match[str]) -> float:
    return float((time["fraction"] or "0").replace(",", "."))


def _since_midnight(time: re.Match[str]) -> float:
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    return 3600 * hour + 60 * int(time["minute"]) + int(time["second"] or 0) + _fraction(time)


def _zone(time: re.Match[str]) -> timezone | None:
    if not time["sign"]:
        return UTC if time["utc"] else None
    offset = timedelta(hours=int(time["hours"]), minutes=int(time["minutes"] or 0))
    return timezone(-offset if time["sign"] == "-" else offset)
