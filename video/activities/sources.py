"""From the paths that a user gives to named recordings, each of one or more videos or count tables."""

import hashlib
import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidstate.tables.names import is_table
from vidstate.video.activities.clock import Clock, comparable, read_date_time, seconds_into, times_in_names
from vidstate.video.activities.count_table import read_counts
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.folders import recordings_in
from vidstate.video.activities.joining.parts import Part, in_order
from vidstate.video.activities.joining.tables import joined_tables
from vidstate.video.activities.joining.videos import placed_videos
from vidstate.video.media.footage import Coverage
from vidstate.video.media.frames import Video, image_files, open_video
from vidstate.video.media.schedule import Span

RESERVED_NAMES = (
    "report.html",
    "scene.vidstate",
    "summary.csv",
    "labels.csv",
)  # these lie beside the recordings' folders
OPENING_BYTES = 2**18  # of a video, which with its size tell it from any other

Input = str | os.PathLike[str] | Counts


@dataclass(frozen=True)
class Source:
    """A recording before it is analysed. It has either videos or a table."""

    name: str
    paths: tuple[Path, ...]
    videos: tuple[Video, ...] = ()
    table: Counts | None = None
    began: datetime | None = None  # as the user gave it, or the table does
    table_clock: Clock | None = None  # of joined tables

    @property
    def label(self) -> str:
        return str(self.paths[0]) if self.paths else self.name

    @cached_property
    def identity(self) -> str:
        """The same wherever it lies and whatever part is read, also once later parts of a video have been joined."""
        if self.table:
            return hashlib.sha256(self.table.times.tobytes() + self.table.values.tobytes()).hexdigest()
        first = self.paths[0] if not self.paths[0].is_dir() else image_files(self.paths[0])[0]
        with first.open("rb") as file:
            return hashlib.sha256(file.read(OPENING_BYTES) + str(first.stat().st_size).encode()).hexdigest()

    @property
    def aliases(self) -> list[str]:
        """Its name; then its file's, and those that it would have among namesakes in other folders."""
        paths = [path.absolute() for path in self.paths[:1]]
        return [self.name, *(name for path in paths for name in (path.name, *_longer_names(path)))]

    def clock(self, offsets: Sequence[float] = (0.0,)) -> Clock | None:
        """From what is known of the beginning or else from the files' names, given where each file starts."""
        if self.began or self.table_clock:
            return Clock((0.0,), (self.began,)) if self.began else self.table_clock
        named = comparable(times_in_names(self.paths))
        marks: dict[datetime, float] = {}
        for time, offset in zip(named if all(named) else named[:1], offsets, strict=False):
            if time:
                marks.setdefault(time, offset)  # numbered parts may all bear the time of the first
        return Clock(tuple(marks.values()), tuple(marks)) if marks else None

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self.videos)

    @cached_property
    def stated_clock(self) -> Clock | None:
        """With its files placed by their headers, before they are read."""
        return self.clock(self._coverage.starts) if self.videos else self.clock()

    @property
    def stated_seconds(self) -> float:
        return self.table.duration if self.table else self._coverage.reached(0, math.inf)

    def span(self, start: float | datetime, end: float | datetime) -> Span:
        span = seconds_into(start, self.stated_clock), seconds_into(end, self.stated_clock)
        if len(self.videos) > 1 and (gap := self._coverage.gap_around(span)):
            raise ValueError(
                f"the start and the end lie in a gap, with no frames from {gap[0]:.0f} s to {gap[1]:.0f} s"
            )
        return span


class Opened(NamedTuple):
    sources: list[Source]
    failures: list[Exception]  # of the inputs that do not open


def open_sources(inputs: Input | Iterable[Input], fps: float | None, join: bool, columns: Sequence[str] = ()) -> Opened:
    """Tables are expected to have `columns`, such as a scene's, or else those of the first."""
    listed = [inputs] if isinstance(inputs, str | os.PathLike | Counts) else inputs
    groups: list[Sequence[Path | Counts]] = [
        [each] if isinstance(each, Counts) else recordings_in(Path(each)) for each in listed
    ]
    items = [item for group in groups for item in group]
    sources, failures = [], list[Exception]()
    for item, name in zip(items, _unique_names([stem for group in groups for stem in _stems(group)]), strict=True):
        try:
            sources.append(_open(item, name, fps, columns))
            columns = columns or (table.columns if (table := sources[0].table) else ())
        except (ValueError, OSError) as error:
            failures.append(error)
    return Opened([_joined(sources)] if join and len(sources) > 1 else sources, failures)


def with_clock(sources: list[Source], clock: str | datetime | None) -> list[Source]:
    if clock is None:
        return sources
    if len(sources) > 1:
        raise ValueError("one clock cannot start several recordings: join them, or put the times in their names")
    return [replace(source, began=read_date_time(clock)) for source in sources]


def excerpt(source: Source, span: Span) -> tuple[Counts, float]:
    """The rows of a table within a span, timed from the first of them, and that row's own time."""
    table = source.table
    assert table is not None
    first, last = np.searchsorted(table.times, span)
    if first >= last:
        raise ValueError(f"it has no rows between the start and the end; it lasts {table.duration:g} s")
    offset = float(table.times[first])
    duration = min(table.duration, span[1]) - offset
    return Counts(table.times[first:last] - offset, table.values[first:last], table.columns, duration), offset


def _stems(group: Sequence[Path | Counts]) -> list[str]:
    """Namesakes at different places within one folder are told apart by their subfolders, not by their order."""
    stems = [_stem(item) if isinstance(item, Path) else "counts" for item in group]
    longer = [iter(_longer_names(item) if isinstance(item, Path) else []) for item in group]
    while True:
        places = {(stem.casefold(), getattr(item, "parent", None)) for stem, item in zip(stems, group, strict=True)}
        folders = Counter(stem for stem, _ in places)
        renamed = [
            next(own, stem) if folders[stem.casefold()] > 1 else stem for stem, own in zip(stems, longer, strict=True)
        ]
        if renamed == stems:
            return stems
        stems = renamed


def _longer_names(path: Path) -> list[str]:
    """`100_cam`, `DCIM_100_cam` and so on."""
    folders = [folder.name for folder in path.absolute().parents if folder.name]
    return ["_".join([*folders[depth::-1], _stem(path)]).lstrip(".") for depth in range(len(folders))]


def _unique_names(stems: Sequence[str]) -> list[str]:
    """Names that differ in more than letter case, since many file systems ignore it."""
    plain, taken = {stem.casefold() for stem in stems}, set(RESERVED_NAMES)
    numbers: dict[str, int] = {}
    names = []
    for stem in stems:
        name = stem
        while name.casefold() in taken or (name != stem and name.casefold() in plain):
            numbers[stem] = numbers.get(stem, 1) + 1
            name = f"{stem}-{numbers[stem]}"
        taken.add(name.casefold())
        names.append(name)
    return names


def _stem(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name.lstrip(".") or "images"
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem.lstrip(".") or "recording"


def _open(item: Path | Counts, name: str, fps: float | None, columns: Sequence[str]) -> Source:
    if isinstance(item, Counts):
        if not item.columns:
            raise ValueError(f"{name}: there is no column of counts")
        return Source(name, (), table=item, began=item.start)
    if is_table(item):
        table = read_counts(item, columns)
        return Source(name, (item,), table=table, began=table.start)
    video = open_video(item, fps)
    if fps is None and item.is_dir():
        warnings.warn(f"{item}: images have no times, so {video.rate} a second is assumed; set the fps", stacklevel=2)
    # A cluster's workers have working folders of their own.
    return Source(name, (item,), videos=(replace(video, path=item.absolute()),))


def _joined(sources: list[Source]) -> Source:
    videos = [Part(source.videos[0], source.label, source.paths[0]) for source in sources if source.videos]
    tables = [
        Part(source.table, source.label, next(iter(source.paths), None), source.began)
        for source in sources
        if source.table
    ]
    if videos and tables:
        raise ValueError("videos and count tables cannot be joined")
    names = {source.label: source.name for source in reversed(sources)}
    if videos:
        videos = placed_videos(in_order(videos))
        paths = tuple(part.path for part in videos if part.path)
        return Source(names[videos[0].label], paths, tuple(part.content for part in videos))
    tables = in_order(tables)
    table, clock = joined_tables(tables)
    paths = tuple(part.path for part in tables if part.path)
    return Source(names[tables[0].label], paths, (), table, None if clock else table.start, clock)
