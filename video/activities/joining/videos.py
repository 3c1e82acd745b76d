"""Placing videos by the times in their names, and telling a repeated stretch from a second camera."""

import math
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from vidstate.video.activities.joining.parts import Part, clash, seconds_between
from vidstate.video.media.footage import CLOCK_SLACK
from vidstate.video.media.frames import TIME_SLACK, Outcome, Video, as_frames
from vidstate.video.media.schedule import Span

THUMBNAIL = (32, 24)
SAME_PICTURE = 32  # levels by which two encodings of one frame may differ, in any pixel of their thumbnails
SAME_VIEW = 8  # levels by which neighbouring frames may differ, in the median pixel
BEYOND_ANY_END = ((1e12, math.inf),)


def placed_videos(parts: Sequence[Part[Video]]) -> list[Part[Video]]:
    """The parts that add anything, each with the second at which it `begins`, if their clocks are known."""
    if parts[0].began is None:
        return list(parts)
    kept = [_beginning(parts[0], 0.0)]
    repeats, hurried = list[tuple[float, str]](), list[str]()
    for part in parts[1:]:
        later = _beginning(part, seconds_between(parts[0], part) or 0.0)
        if _needs_a_look(kept[-1], later):
            kept[-1], later = _measured(kept[-1]), _measured(later)
        earlier = kept[-1]
        if later.is_numbered_after(earlier) and _continues(earlier.content, later.content):
            later = _beginning(later, _span(earlier)[1])
        elif later.began == earlier.began and later.series != earlier.series:
            raise clash(earlier, later, "their names are not those of one camera")
        elif _overlap(earlier, later) > CLOCK_SLACK and _needs_a_look(earlier, later) and not _repeats(earlier, later):
            if earlier.content.is_timed or later.series != earlier.series:
                raise clash(earlier, later, "their pictures differ")
            hurried.append(f"{earlier.label}: at {earlier.content.rate:g} frames a second it runs into {later.label}")
            later = _beginning(later, _span(earlier)[1])
        if (overlap := _overlap(earlier, later)) > CLOCK_SLACK:
            repeats.append((min(overlap, later.content.duration or overlap), f"{earlier.label} and {later.label}"))
        if overlap <= CLOCK_SLACK or _span(later)[1] > _span(earlier)[1] + TIME_SLACK:
            kept.append(later)
    if repeats:
        seconds, pair = max(repeats)
        among = f" (the longest of {len(repeats):,} overlaps)" if len(repeats) > 1 else ""
        warnings.warn(f"{pair} overlap by {seconds:.0f} s{among}; that time is read once", stacklevel=2)
    if hurried:
        warnings.warn(f"{hurried[0]}, so the parts were laid end to end; set the fps", stacklevel=2)
    return kept


def _beginning(part: Part[Video], seconds: float) -> Part[Video]:
    return replace(part, content=replace(part.content, begins=seconds))


def _span(part: Part[Video]) -> Span:
    start = part.content.begins or 0.0
    return start, start + (part.content.duration or math.inf)


def _overlap(earlier: Part[Video], later: Part[Video]) -> float:
    return _span(earlier)[1] - _span(later)[0]


def _needs_a_look(earlier: Part[Video], later: Part[Video]) -> bool:
    """Headers and names are trusted as far as a recorder that repeats a little of each file in the next."""
    overlap, lengths = _overlap(earlier, later), (earlier.content.duration or 0, later.content.duration or 0)
    is_one_recorder = later.series == earlier.series and earlier.content.is_timed
    return overlap > max(CLOCK_SLACK, min(lengths) / 2 if is_one_recorder else 0)


def _measured(part: Part[Video]) -> Part[Video]:
    """With its true length, since a header may give none or outlast its file. Only the last frames are decoded."""
    outcome = Outcome()
    list(part.content.pictures(BEYOND_ANY_END, None, outcome))
    return replace(part, content=replace(part.content, duration=outcome.end))


def _repeats(earlier: Part[Video], later: Part[Video]) -> bool:
    """Whether frames from all through the later one's overlap are in the earlier, at about their times.

    Where times rest on a frame rate that may be wrong, a still scene must not pass: only the very same frame does.
    """
    shift = _span(later)[0] - _span(earlier)[0]
    length = min(_overlap(earlier, later) - CLOCK_SLACK, later.content.duration or math.inf)
    allowed = SAME_PICTURE if earlier.content.is_timed else 0
    for moment in (0.0, length / 3, 2 * length / 3):
        time, picture = _first_from(later.content, moment)
        around = (shift + time - CLOCK_SLACK, shift + time + CLOCK_SLACK)
        with closing(as_frames(earlier.content.pictures([around], None, Outcome()), THUMBNAIL)) as frames:
            differences = (np.abs(frame.image - picture).max() for frame in frames)
            if time < length and next(differences, 0) > allowed and all(each > allowed for each in differences):
                return False
    return True


def _continues(earlier: Video, later: Video) -> bool:
    """Whether one starts with the view with which the other ends."""
    ending, picture = ((earlier.duration or 0) - CLOCK_SLACK - 1 / earlier.rate, math.inf), _first_from(later, 0.0)[1]
    with closing(as_frames(earlier.pictures([ending], None, Outcome()), THUMBNAIL)) as frames:
        return any(np.median(np.abs(frame.image - picture)) <= SAME_VIEW for frame in frames)


def _first_from(video: Video, time: float) -> tuple[float, np.ndarray]:
    """The time and the signed thumbnail of the next frame. After the last, that time is infinite."""
    with closing(as_frames(video.pictures([(time, math.inf)], None, Outcome()), THUMBNAIL)) as frames:
        return next(((frame.time, frame.image.astype(int)) for frame in frames), (math.inf, np.zeros(3, int)))
