"""A run's start and end as people type them: offsets, times of day, or dates and times."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta

from vidstate.video.activities.clock import comparable, read_date_time, read_seconds
from vidstate.video.activities.sources import Source

TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(?:\.\d+)?)?")

Moment = float | str | datetime
TimeLimits = tuple[float | datetime, float | datetime]  # a start and an end


def read_limits(start: Moment, end: Moment, sources: Sequence[Source]) -> TimeLimits:
    first = _time_of_day(start, sources, None) or read_moment(start)
    last = _time_of_day(end, sources, first if isinstance(first, datetime) else None) or read_moment(end)
    if isinstance(first, float) and isinstance(last, float) and first >= last:
        raise ValueError(f"the end, at {last:g} s, must come after the start, at {first:g} s")
    return first, last


def read_moment(given: Moment) -> float | datetime:
    """Seconds, or else a date and time."""
    if isinstance(given, datetime):
        return given
    if not isinstance(given, str):
        if math.isnan(given) or given < 0:
            raise ValueError(f"a start or an end cannot be {given}")
        return float(given)
    try:
        return read_date_time(given) if (seconds := read_seconds(given)) is None else seconds
    except ValueError:
        raise ValueError(f"{given!r} is not a time such as 90, 1:30, 1:30:00 or 2025-03-01 22:00") from None


def _time_of_day(given: Moment, sources: Sequence[Source], after: datetime | None) -> datetime | None:
    """`22:00:20` is a time of day or an offset, whichever lies nearer the footage. If both are in it, its form tells.

    An end that follows a start by the clock is by the clock too.
    """
    if not (isinstance(given, str) and (match := TIME_OF_DAY.fullmatch(given.strip()))):
        return None
    extents = [(source.stated_clock, source.stated_seconds) for source in sources]
    shown = [clock.at(seconds) for clock, length in extents if clock for seconds in (0, length)]
    if not 0 < len(shown) == 2 * len(sources):
        return None
    known = sorted(filter(None, comparable(shown)))
    first, last = known[0].replace(tzinfo=None), known[-1].replace(tzinfo=None)
    origin = after.replace(tzinfo=None) if after else first
    that_day = datetime.combine(origin, time.fromisoformat(match[1].zfill(2) + match[0][len(match[1]) :]))
    following = that_day + timedelta(days=that_day < origin or that_day == after)
    if after:
        return following
    distance, moment = min(
        (max((first - moment).total_seconds(), (moment - last).total_seconds(), 0), moment)
        for moment in (following, following - timedelta(days=1))
    )
    overshoot = max((read_seconds(given) or 0) - max(length for _, length in extents), 0)
    is_as_on_a_clock = len(match[1]) == 2 and match[2]
    return moment if distance < overshoot or (distance == overshoot and is_as_on_a_clock) else None
