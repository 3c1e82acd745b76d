"""What joining videos and joining tables share: the parts' order, what their names tell, and the refusal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from vidstate.video.activities.clock import NAMED_TIME, comparable, times_in_names
from vidstate.video.media.frames import natural_order

COUNTER = re.compile(r"([-_. ]+(?:(?:part|seg|segment|chunk)[-_ ]?)?)\d+(?=(?:\.[a-z]\w*|\.26[45])*$)", re.IGNORECASE)

T = TypeVar("T")


@dataclass(frozen=True)
class Part(Generic[T]):
    content: T
    label: str  # for messages
    path: Path | None = None
    began: datetime | None = None

    @property
    def series(self) -> tuple[Path, str] | None:
        """The same for files of one folder whose names differ only in their times."""
        return (self.path.parent, NAMED_TIME.sub("*", self.path.name)) if self.path else None

    def is_numbered_after(self, other: "Part[T]") -> bool:
        """As `220000_002` is after `220000_001`, where a recorder gives every part the time of the first."""
        if not (self.series and other.series) or self.began != other.began or self.series == other.series:
            return False
        ours, theirs = ((folder, COUNTER.sub(r"\1#", name)) for folder, name in (self.series, other.series))
        return ours == theirs


def in_order(parts: Sequence[Part[T]]) -> list[Part[T]]:
    """By their clocks, or else as given and with no clocks. A shell's order, with 10 before 2, becomes numerical."""
    paths, labels = [part.path for part in parts if part.path], [part.label for part in parts]
    if labels == sorted(labels) and len(paths) == len(parts):
        keys = {part.label: (path.parent, natural_order(path)) for part, path in zip(parts, paths, strict=True)}
        parts = sorted(parts, key=lambda part: keys[part.label])
    named = dict(zip(paths, times_in_names(paths), strict=True))
    times = comparable([part.began or (named[part.path] if part.path else None) for part in parts])
    known = [time for time in times if time]
    if len(known) < len(parts):
        return [Part(part.content, part.label, part.path) for part in parts]
    order = sorted(range(len(parts)), key=known.__getitem__)
    return [Part(parts[index].content, parts[index].label, parts[index].path, known[index]) for index in order]


def seconds_between(first: Part[T], later: Part[T]) -> float | None:
    return (later.began - first.began).total_seconds() if first.began and later.began else None


def clash(earlier: Part[T], later: Part[T], evidence: str) -> ValueError:
    return ValueError(
        f"{earlier.label} and {later.label} cannot be joined: both cover the time from {later.began}, and {evidence}. "
        "Give each camera or logger a run of its own. If its clock was set back, add UTC offsets to the times"
    )
