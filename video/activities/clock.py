"""Times as people give and read them: offsets such as 1:30:00, and the time of day at which a recording began."""

import bisect
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

# As recorders name their files: 20250301_220000, 2025-03-01T22-00-00, 2025-03-01 at 22.00.00...
NAMED_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?: at |[-_. Tt]{0,3})"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)(?:[ _]?([AP]M)\b)?"
    r"(?:(?:[.,]\d{1,6})?(?P<zone>(?:Z|[ _]?(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?)?"
    r"|[ _]?\+\d\d(?:[-_.:]?(?:00|30|45))?|-\d\d:?\d\d)(?![A-Za-z\d:])))?"
)
ZONE = re.compile(r"([+-])(\d\d?)\D?(\d\d)?$")
DOUBTFUL_ZONE = re.compile(r"-\d{4}")  # it may also be a counter, or the time at which the file ends
HOUR = timedelta(hours=1)
OFFSET = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:\.\d*)?|\.\d+)s?")
WITH_UNITS = re.compile(r"(?:([\d.]+)h)?\s*(?:([\d.]+)m(?:in)?)?\s*(?:([\d.]+)s)?")


@dataclass(frozen=True)
class Clock:
    """The time of day at which each file of a recording starts, each with its own UTC offset or all without."""

    offsets: tuple[float, ...]
    starts: tuple[datetime, ...]

    def at(self, seconds: float) -> datetime:
        index = max(bisect.bisect_right(self.offsets, seconds) - 1, 0)
        return self.starts[index] + timedelta(seconds=seconds - self.offsets[index])

    def seconds_to(self, moment: datetime) -> float:
        index = max(bisect.bisect_right(self.starts, moment) - 1, 0)
        seconds = self.offsets[index] + max((moment - self.starts[index]).total_seconds(), 0.0)
        return min([seconds, *self.offsets[index + 1 :]])


def times_in_names(paths: Sequence[Path]) -> list[datetime | None]:
    """Aware where a name has a UTC offset. The names of one recording show together whether `-0500` is one."""
    matches = [NAMED_TIME.search(path.name) for path in paths]
    times = [_local_time(match) if match else None for match in matches]
    zones = [(match and match["zone"]) or "" for match in matches]
    doubtful = [(time, zone) for time, zone in zip(times, zones, strict=True) if time and DOUBTFUL_ZONE.fullmatch(zone)]
    if doubtful and not _are_utc_offsets(doubtful):
        zones = ["" if DOUBTFUL_ZONE.fullmatch(zone) else zone for zone in zones]
    return [time and time.replace(tzinfo=_zone(zone)) for time, zone in zip(times, zones, strict=True)]


def comparable(times: Sequence[datetime | None]) -> list[datetime | None]:
    """Among times with UTC offsets, one without takes the offset of the nearest."""
    aware = [time for time in times if time and time.tzinfo]

    def like_nearest(time: datetime) -> datetime:
        return time.replace(tzinfo=min(aware, key=lambda other: abs(other.replace(tzinfo=None) - time)).tzinfo)

    # Two times of one named zone would be subtracted as the wall clock shows them, so each gets a fixed offset.
    times = [like_nearest(time) if time and aware and not time.tzinfo else time for time in times]
    return [
        time.replace(tzinfo=timezone(time.utcoffset() or timedelta())) if time and aware else time for time in times
    ]


def _are_utc_offsets(endings: list[tuple[datetime, str]]) -> bool:
    """A camera's offsets differ by an hour at most, and do not all read as times soon after their files start."""
    offsets = [zone.utcoffset(None) for _, ending in endings if (zone := _zone(ending))]
    if len(offsets) < len(endings) or max(offsets) - min(offsets) > HOUR:
        return False
    starts = [timedelta(hours=time.hour, minutes=time.minute) for time, _ in endings]
    return not all(timedelta() < -offset - start <= HOUR for offset, start in zip(offsets, starts, strict=True))


def _zone(text: str) -> timezone | None:
    """None unless it is an offset that some place has."""
    if not (match := ZONE.search(text)):
        return UTC if text else None
    hours, minutes = int(match[2]), int(match[3] or 0)
    if match[1] == "+":
        exists = hours <= 14 and minutes in (0, 30, 45)
    else:
        exists = (1 <= hours <= 12 and not minutes) or (hours in (2, 3, 9) and minutes == 30)
    return timezone(timedelta(hours=hours, minutes=minutes) * int(f"{match[1]}1")) if exists else None


def _local_time(match: re.Match[str]) -> datetime | None:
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


def read_seconds(text: str) -> float | None:
    """From `90`, `[[h:]m:]s` or `1h30m`, or None if it is none of these."""
    match = OFFSET.fullmatch(text.strip()) or WITH_UNITS.fullmatch(text.strip())
    if not (match and any(match.groups())):
        return None
    return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))


def seconds_into(moment: float | datetime, clock: Clock | None) -> float:
    if not isinstance(moment, datetime):
        return moment
    if clock is None:
        raise ValueError("a date and time needs the recording's own, which is not known: give it as the clock")
    if moment.tzinfo and clock.starts[0].tzinfo:
        return clock.seconds_to(moment)
    # A time of day is the first that the recording's clock shows, whichever UTC offset it has by then.
    readings = [moment.replace(tzinfo=zone) for zone in dict.fromkeys(start.tzinfo for start in clock.starts)]
    shown = (
        time for time in readings if time >= clock.starts[0] and clock.at(clock.seconds_to(time)).tzinfo == time.tzinfo
    )
    return clock.seconds_to(next(shown, readings[0]))


def stopwatch(seconds: float) -> str:
    """As a player shows it: 4:05, or 1:04:05."""
    minutes, rest = divmod(int(seconds + 1e-6), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
