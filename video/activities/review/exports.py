"""Segments for other programs: an edit decision list for editors, and chapters for players."""

import math
import re
from collections.abc import Iterator, Sequence

from vidstate.video.activities.review.entries import Entry
from vidstate.video.media.footage import CLOCK_SLACK
from vidstate.video.media.frames import Video
from vidstate.video.media.schedule import Span

STANDARD_RATES = (24_000 / 1001, 24, 25, 30_000 / 1001, 30, 50, 60_000 / 1001, 60)
OTHER_RATES = 24  # the lowest, so that a list is valid at whichever an editor assumes


def edit_list(name: str, entries: Sequence[Entry], videos: Sequence[Video], starts: Sequence[float]) -> str:
    """A CMX 3600 list that plays everything that moved, back to back. `starts` places each video in the recording."""
    rate = _timecode_rate(videos[0].rate)
    lines, played, number = [f"TITLE: {_one_line(name)}", "FCM: NON-DROP FRAME"], 0, 0
    for entry in (entry for entry in entries if entry.active or entry.is_burst):
        for video, (start, end) in _pieces(entry, videos, starts):
            first = round(start * rate)
            length = max(round(end * rate) - first, 1)
            codes = " ".join(_timecode(frame, rate) for frame in (first, first + length, played, played + length))
            played, number = played + length, number + 1
            lines += ["", f"{number:03}  AX       V     C        {codes}"]
            lines += [f"* FROM CLIP NAME: {_one_line(video.path.name)}", f"* COMMENT: {entry.name}, {entry.title}"]
    return "\n".join(lines) + "\n"


def chapters(entries: Sequence[Entry]) -> str:
    """One chapter for each segment, as FFmpeg's metadata file."""
    blocks = [
        f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={round(entry.start * 1000)}\nEND={round(entry.end * 1000)}\n"
        f"title={entry.title}\n"
        for entry in entries
        if not (entry.is_burst or entry.is_dismissed)
    ]
    return "\n".join([";FFMETADATA1\n", *blocks])


def _pieces(entry: Entry, videos: Sequence[Video], starts: Sequence[float]) -> Iterator[tuple[Video, Span]]:
    for video, begins, ends in zip(videos, starts, [*starts[1:], math.inf], strict=False):
        if video.begins is not None and video.duration and begins + video.duration + CLOCK_SLACK < ends < math.inf:
            ends = begins + video.duration  # a gap follows
        start, end = max(entry.start, begins), min(entry.end, ends)
        if start < end:
            yield video, (start - begins, end - begins)


def _timecode_rate(own: float) -> float:
    """Editors know only the standard rates. At any other, timecodes give true times."""
    nearest = min(STANDARD_RATES, key=lambda rate: abs(rate - own))
    return nearest if math.isclose(nearest, own, rel_tol=1e-3) else OTHER_RATES


def _timecode(frame: int, rate: float) -> str:
    seconds, rest = divmod(frame, round(rate))
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{rest:02}"


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)
