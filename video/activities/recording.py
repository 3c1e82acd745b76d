"""One recording on its way through the pipeline, and its results."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.clock import Clock
from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.events.blobs import EVENT_COLUMNS
from vidstate.video.activities.events.classes import class_names, scene_vectors
from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.segmentation import NO_DATA
from vidstate.video.activities.sources import Source
from vidstate.video.activities.teaching.named_segmenter import NamedSegmenter

DECIMALS = 6  # of times
ACROSS = ["x", "width", "moment_x", "left", "right"]
DOWN = ["y", "height", "moment_y", "top", "bottom"]


@dataclass(frozen=True)
class Recording:
    """One input's results. Times are seconds from its first frame or row, except that `counts` starts at `offset`."""

    name: str
    paths: tuple[Path, ...]
    offset: float
    clock: Clock | None
    counts: Counts = field(repr=False)
    segments: pd.DataFrame = field(repr=False)
    bursts: pd.DataFrame = field(repr=False)
    events: pd.DataFrame | None = field(repr=False)  # None for a count table and for colour histograms
    novel_state: int | None  # that of activity unlike any in the scene
    reading: "Reading" = field(repr=False)  # internal: what clips and pictures are made from
    dismissed: pd.DataFrame | None = field(default=None, repr=False)  # the segments that labels have made idle

    @property
    def end(self) -> float:
        return round(self.offset + self.counts.duration, DECIMALS)

    @property
    def active_seconds(self) -> float:
        return float(((self.segments["end"] - self.segments["start"]) * self.segments["active"]).sum())

    @property
    def missing_seconds(self) -> float:
        """The time with no data."""
        return float((self.segments["end"] - self.segments["start"])[self.segments["state"] == NO_DATA].sum())

    @property
    def skipped(self) -> pd.DataFrame | None:
        """The start and end of each stretch between key frames that a quick pass left out. None after an exact one."""
        job, extraction = self.reading.job, self.reading.extraction
        return pd.DataFrame(extraction.skipped, columns=["start", "end"]) if job and job.quick and extraction else None


@dataclass(frozen=True)
class Reading:
    """A recording that has been read but not yet cut. A video's counts have no columns until it is `counted`."""

    source: Source
    counts: Counts
    offset: float  # of the first row read
    job: Job | None = None
    extraction: Extraction | None = None
    events: pd.DataFrame | None = None

    @classmethod
    def of_video(cls, source: Source, job: Job, extraction: Extraction) -> "Reading":
        offset = float(extraction.times[0])
        times, duration = (extraction.times - offset).round(DECIMALS), round(extraction.end - offset, DECIMALS)
        return cls(source, Counts(times, np.empty((len(times), 0)), (), duration), offset, job, extraction)

    @property
    def label(self) -> str:
        return self.source.label

    def counted(self, classes: Mixture | None) -> "Reading":
        """With a scene vector for each frame, and the table of the events counted in them."""
        if self.job is None or self.extraction is None:
            return self
        front_end, found = self.job.front_end, self.extraction
        values, labels = scene_vectors(front_end, classes, found.rows, found.frame_of, len(found.times))
        names = front_end.columns if labels is None else class_names(classes)
        events = None if labels is None else _event_table(self.job, found, labels)
        return replace(self, counts=replace(self.counts, values=values, columns=names), events=events)

    def in_columns_of(self, scene: Scene) -> "Reading":
        return replace(self, counts=reordered(self.counts, scene.segmenter.columns, "the scene"))

    def own_labels(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Those that touch what was read of this recording, timed as its counts are."""
        own = labels[labels["recording"] == self.source.name]
        own = own.assign(start=own["start"] - self.offset, end=own["end"] - self.offset)
        return own[(own["end"] > 0) & (own["start"] < self.counts.duration)]

    def cut(self, scene: Scene, labels: pd.DataFrame | None = None) -> Recording:
        if self.extraction:
            scene.check_camera(self.label, self.source.videos, self.extraction.view)
        counts = self.in_columns_of(scene).counts
        dismissed = None
        if isinstance(scene.segmenter, NamedSegmenter):
            cut, dismissed = scene.segmenter.reviewed(counts, None if labels is None else self.own_labels(labels))
            dismissed = self._shifted(dismissed)
        else:
            cut = scene.segmenter.cut(counts)
        clock = self.source.clock(self.extraction.starts.tolist() if self.extraction else (0.0,))
        counts = replace(counts, start=clock.at(self.offset) if clock else None)
        segments, bursts = self._shifted(cut.segments), self._shifted(cut.bursts)
        if scene.names:
            segments["label"] = segments["state"].map(scene.label)
        name, paths, novel = self.source.name, self.source.paths, scene.segmenter.novel_state
        return Recording(name, paths, self.offset, clock, counts, segments, bursts, self.events, novel, self, dismissed)

    def _shifted(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**{edge: (table[edge] + self.offset).round(DECIMALS) for edge in ("start", "end")})


def _event_table(job: Job, extraction: Extraction, labels: np.ndarray) -> pd.DataFrame:
    """In the video's own pixels."""
    events = pd.DataFrame(extraction.rows.astype(float), columns=EVENT_COLUMNS)
    for columns, side, analysed in zip((ACROSS, DOWN), job.videos[0].size, job.front_end.size, strict=True):
        events[columns] = (events[columns] * side / analysed).round(2) + 0.0  # adding zero makes -0.0 plain
    events["fill"] = events["fill"].round(3)
    events.insert(0, "time", extraction.times[extraction.frame_of])
    events.insert(1, "class", labels + 1)
    return events
