"""The results for one recording, and the step from an extraction to its counts and its table of events."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from vidstate.models.mixture import Mixture
from vidstate.video.blobs import EVENT_COLUMNS
from vidstate.video.clock import Clock
from vidstate.video.counts import Counts
from vidstate.video.event_classes import class_names, classify
from vidstate.video.extraction import Extraction, Job

TIME_DECIMALS = 6
ACROSS = ["x", "width", "moment_x", "left", "right"]
DOWN = ["y", "height", "moment_y", "top", "bottom"]


@dataclass(frozen=True)
class Recording:
    """One input's results. Times are seconds from its first frame or row, except that `counts` starts at `offset`."""

    name: str
    paths: tuple[Path, ...]
    counts: Counts = field(repr=False)
    offset: float
    segments: pd.DataFrame = field(repr=False)
    bursts: pd.DataFrame = field(repr=False)
    events: pd.DataFrame | None = field(repr=False)  # None for a count table and for colour histograms
    clock: Clock | None
    job: Job | None = field(repr=False)
    extraction: Extraction | None = field(repr=False)

    @property
    def end(self) -> float:
        return self.offset + self.counts.duration

    @property
    def active_seconds(self) -> float:
        return float(((self.segments["end"] - self.segments["start"]) * self.segments["active"]).sum())


def count_events(job: Job, extraction: Extraction, classes: Mixture | None) -> tuple[Counts, pd.DataFrame | None]:
    """A scene vector for each frame, timed from the first one read, and the events counted in them."""
    times = (extraction.times - extraction.times[0]).round(TIME_DECIMALS)
    duration = round(extraction.end - float(extraction.times[0]), TIME_DECIMALS)
    if job.front_end.features == "colour":
        return Counts(times, extraction.rows.astype(float).round(6), job.front_end.columns, duration), None
    names, labels = class_names(classes), classify(classes, extraction.rows)
    values = np.bincount(extraction.frame_of * len(names) + labels, minlength=len(times) * len(names))
    counts = Counts(times, values.reshape(len(times), len(names)).astype(float), names, duration)
    return counts, _event_table(job, extraction, labels)


def _event_table(job: Job, extraction: Extraction, labels: np.ndarray) -> pd.DataFrame:
    """In the video's own pixels."""
    events = pd.DataFrame(extraction.rows.astype(float), columns=EVENT_COLUMNS)
    for columns, side, analysed in zip((ACROSS, DOWN), job.videos[0].size, job.front_end.size, strict=True):
        events[columns] = (events[columns] * side / analysed).round(2) + 0.0  # adding zero makes -0.0 plain
    events["fill"] = events["fill"].round(3)
    events.insert(0, "time", extraction.times[extraction.frame_of])
    events.insert(1, "class", labels + 1)
    return events
