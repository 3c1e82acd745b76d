"""Times as people give and read them: offsets such as 1:30:00, and the time of day at which a recording began."""

import bisect
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

# As recorders name their files: 20250301_220000, 2025-03-01T22-00-00, 2025-03-01 at 22.00.00...
NAMED_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?: at |[-_. Tt]{0,3})"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)(?:[ _]?([AP]M)\b)?"
)
OFFSET = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?|\.\d+)s?")
WITH_UNITS = re.compile(r"(?:([\d.]+)h)?\s*(?:([\d.]+)m(?:in)?)?\s*(?:([\d.]+)s)?")

Moment = float | str | datetime
TimeLimits = tuple[float | datetime, float | datetime]  # a start and an end


@dataclass(frozen=True)
class Clock:
    """The time of day at which each file of a recording starts, where there may be gaps between files."""

    offsets: tuple[float, ...]
    starts: tuple[datetime, ...]

    def at(self, seconds: float) -> datetime:
        index = max(bisect.bisect_right(self.offsets, seconds) - 1, 0)
        return self.starts[index] + timedelta(seconds=seconds - self.offsets[index])


def time_in_name(path: Path) -> datetime | None:
    match = NAMED_TIME.search(path.name)
    if not match:
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    if match[7]:
        hour = hour % 12 + (12 if match[7] == "PM" else 0)
    with suppress(ValueError):
        return datetime(year, month, day, hour, minute, second)
    return None


def read_date_time(given: str | datetime) -> datetime:
    try:
        return given if isinstance(given, datetime) else datetime.fromisoformat(given.strip())
    except ValueError:
        raise ValueError(f"{given!r} is not a date and time such as 2025-03-01 22:00:00") from None


def read_moment(given: Moment) -> float | datetime:
    """Seconds from a number, `[[h:]m:]s` or `1h30m`; or else a date and time."""
    if isinstance(given, datetime):
        return given
    if not isinstance(given, str):
        if math.isnan(given) or given < 0:
            raise ValueError(f"a start or an end cannot be {given}")
        return float(given)
    match = OFFSET.fullmatch(given.strip()) or WITH_UNITS.fullmatch(given.strip())
    try:
        if match and any(match.groups()):
            return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))
        return read_date_time(given)
    except ValueError:
        raise ValueError(f"{given!r} is not a time such as 90, 1:30, 1:30:00 or 2025-03-01 22:00") from None


def read_limits(start: Moment, end: Moment) -> TimeLimits:
    first, last = read_moment(start), read_moment(end)
    if isinstance(first, float) and isinstance(last, float) and first >= last:
        raise ValueError(f"the end, at {last:g} s, must come after the start, at {first:g} s")
    return first, last


def seconds_into(moment: float | datetime, clock: Clock | None) -> float:
    if not isinstance(moment, datetime):
        return moment
    if clock is None:
        raise ValueError("a date and time needs the recording's own, which is not known: give it as the clock")
    if moment.tzinfo is None or clock.starts[0].tzinfo is None:
        moment = moment.replace(tzinfo=clock.starts[0].tzinfo)
    index = max(bisect.bisect_right(clock.starts, moment) - 1, 0)
    seconds = clock.offsets[index] + max((moment - clock.starts[index]).total_seconds(), 0.0)
    return min([seconds, *clock.offsets[index + 1 :]])


def stopwatch(seconds: float) -> str:
    """As a player shows it: 4:05, or 1:04:05."""
    minutes, rest = divmod(int(seconds + 1e-6), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
