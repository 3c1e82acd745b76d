"""What people call tables and their columns."""

import os
import re
import unicodedata
from collections.abc import Iterable

SHOWN_NAMES = 12
SECONDS_PER_UNIT = {
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
TIME_NAME = re.compile(
    r"(?:# ?)?(?P<kind>time[ _]?stamp|date[ _/-]?time|time|date)"
    rf"(?:[ _/]*(?:in[ _])?(?P<suffix>{'|'.join(SECONDS_PER_UNIT)}|utc|local)| ?[(\[](?P<bracketed>.*)[)\]])?"
)
# What stands before text that a spreadsheet would otherwise run as a formula.
PROTECTION = re.compile(r"^'(?=[=+\-@\t\r])")


def as_typed(cell: str) -> str:
    """A cell's text without its padding, or the apostrophe that kept it from being a formula."""
    return PROTECTION.sub("", unicodedata.normalize("NFC", cell.strip()))


def name_key(name: str) -> str:
    """Names with the same key differ only in letter case, spacing or the width of their letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_unnamed(name: str) -> bool:
    """Whether a header's cell is blank, or is what pandas calls a blank one."""
    return not name or name.startswith("Unnamed: ")


def time_kind(name: str) -> str | None:
    """What a name such as `Time (ms)` promises: "time", "date" or nothing."""
    match = TIME_NAME.fullmatch(name_key(name))
    if not match:
        return None
    return "date" if match["kind"] == "date" else "time"


def time_unit(name: str) -> str:
    """The `ms` of `Time (ms)` or `time_ms`, or nothing."""
    match = TIME_NAME.fullmatch(name_key(name))
    return (match["suffix"] or match["bracketed"] or "") if match else ""


def is_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named like a table, as opposed to a video."""
    return os.fspath(path).lower().removesuffix(".gz").endswith((".csv", ".tsv", ".tab", ".txt"))


def listing(names: Iterable[str]) -> str:
    """Names for a message: the first few, and how many more there are."""
    quoted = [f"`{name}`" for name in names]
    more = f" and {len(quoted) - SHOWN_NAMES:,} more" if len(quoted) > SHOWN_NAMES else ""
    return ", ".join(quoted[:SHOWN_NAMES]) + more
