"""The clips and pictures that a recording's entries and unusual moments need."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidstate.video.activities.events.blobs import BOX, EVENT_COLUMNS
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.clip_options import ClipOptions
from vidstate.video.activities.review.clips import Review, Shot
from vidstate.video.activities.review.entries import Entry
from vidstate.video.activities.review.moments import Moment
from vidstate.video.activities.review.overlays import Boxes
from vidstate.video.activities.review.stills import still_times


def plan_review(
    recording: Recording, entries: Sequence[Entry], moments: Sequence[Moment], options: ClipOptions, folder: Path
) -> Review | None:
    job, extraction = recording.reading.job, recording.reading.extraction
    if job is None or extraction is None:
        return None
    padding, has_clips = options.padding, options.kind != "none"
    shots = [
        Shot(
            entry.name,
            tuple(still_times(recording, entry).tolist()),
            (max(entry.start - padding, 0.0), entry.end + padding) if entry.shows_motion and has_clips else None,
        )
        for entry in entries
        if entry.has_data
    ]
    shots += [Shot(moment.name, (moment.time,), None) for moment in moments if moment.recording == recording.name]
    boxes = Boxes(np.empty(0), np.empty((0, len(BOX))), job.front_end.size)
    if recording.events is not None and options.boxes is not False:
        corners = extraction.rows[:, EVENT_COLUMNS.index(BOX[0]) :]
        boxes = Boxes(extraction.times[extraction.frame_of], corners, job.front_end.size)
    starts = tuple(extraction.starts.tolist())
    return Review(job, tuple(shots), extraction.times, starts, boxes, recording.clock, options, folder)
