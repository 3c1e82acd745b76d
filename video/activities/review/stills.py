"""Which frames stand for an entry, and for the scene. Key frames are preferred, since they alone decode at once."""

import math
from contextlib import closing, suppress

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import BOX, EVENT_COLUMNS
from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.entries import Entry, rows_within
from vidstate.video.media.footage import Log, joined_pictures
from vidstate.video.media.frames import as_frames, fit_size
from vidstate.video.media.proxy import PREVIEW_PIXELS

STILLS = 3  # in a visit's thumbnail
FULL_ENOUGH = 0.75  # of the fullest frame, for a key frame to take its place
SHORT_REST = 10.0  # seconds; a filmstrip gains a still each time that this doubles
LONGEST_STRIP = 8
ALIKE = 12  # grey levels between a frame and the learnt scene, on average


def still_times(recording: Recording, entry: Entry) -> np.ndarray:
    """The times of an entry's stills: the fullest frame of each third of a visit, or a filmstrip of idle time."""
    extraction, window = recording.reading.extraction, rows_within(recording, entry.start, entry.end)
    if extraction is None or not entry.has_data or window.start == window.stop:
        return np.empty(0)
    rows, fullness = np.arange(window.start, window.stop), _fullness(recording, extraction, window)
    typical = (fullness > 0) == entry.shows_motion
    if typical.any():
        rows, fullness = rows[typical], fullness[typical]
    is_key = np.isin(rows, extraction.key_frames)
    if not entry.shows_motion:
        return _filmstrip(extraction.times[rows], is_key, entry)
    merit = np.where(is_key, fullness / FULL_ENOUGH, fullness)
    shares = np.array_split(np.arange(len(rows)), min(1 if entry.is_burst else STILLS, len(rows)))
    return extraction.times[rows[[_best(share, merit[share]) for share in shares]]]


def backdrop(job: Job, extraction: Extraction) -> np.ndarray:
    """A picture of the scene: the first frame if it looks like the learnt one, which is too small to show well."""
    start, size = float(extraction.times[0]), fit_size(job.videos[0].size, PREVIEW_PIXELS)
    pictures = joined_pictures(job.videos, [(start, start + 1)], None, Log())
    with suppress(OSError, ValueError, StopIteration), closing(as_frames(pictures, size)) as frames:
        image = next(frames).image
        small = cv2.resize(image, job.front_end.size, interpolation=cv2.INTER_AREA)
        if np.abs(small.astype(float) - extraction.picture).mean() < ALIKE:
            return image
    return extraction.picture


def _fullness(recording: Recording, extraction: Extraction, window: slice) -> np.ndarray:
    """The area of all the boxes in each frame. Colour histograms have none, so their frames are equal."""
    if recording.events is None:
        return np.ones(window.stop - window.start)
    first, last = np.searchsorted(extraction.frame_of, [window.start, window.stop])
    left, top, right, bottom = extraction.rows[first:last, EVENT_COLUMNS.index(BOX[0]) :].T
    frames = extraction.frame_of[first:last] - window.start
    return np.bincount(frames, (right - left) * (bottom - top), window.stop - window.start)


def _best(places: np.ndarray, merit: np.ndarray) -> int:
    """The middle one of equals."""
    best = places[merit == merit.max()]
    return int(best[len(best) // 2])


def _filmstrip(times: np.ndarray, is_key: np.ndarray, entry: Entry) -> np.ndarray:
    """Evenly spread key frames, or one other frame if there is none."""
    count = min(int(math.log2(max(entry.seconds / SHORT_REST, 1))) + 1, LONGEST_STRIP)
    times, count = (times[is_key], count) if is_key.any() else (times, 1)
    wanted = entry.start + entry.seconds * (np.arange(count) + 0.5) / count
    return np.unique(times[np.abs(times - wanted[:, None]).argmin(axis=1)])
