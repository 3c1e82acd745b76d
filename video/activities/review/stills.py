"""Which frames stand for an entry."""

import numpy as np

from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.entries import Entry, rows_within

STILLS = 3  # in an active segment's thumbnail


def still_times(recording: Recording, entry: Entry) -> np.ndarray:
    """Frames spread over those in which something moves or, for idle time, those in which nothing does.

    Each is from the middle half of its share of them, and is a key frame if there is one there.
    """
    extraction = recording.reading.extraction
    if extraction is None or not entry.has_data:
        return np.empty(0)
    window = rows_within(recording, entry.start, entry.end)
    rows = np.arange(window.start, window.stop)
    typical = recording.counts.values[window].any(axis=1) == entry.shows_motion
    rows = rows[typical] if typical.any() else rows
    count = (STILLS if entry.active else 1) if len(rows) else 0
    shares = (np.arange(len(rows)) + 0.5) * count / max(len(rows), 1)
    is_key = np.isin(rows, extraction.key_frames)
    offsets = (np.abs(shares - number - 1 / 2) for number in range(count))
    return extraction.times[rows[[int(np.argmin(offset - (is_key & (offset < 1 / 4)))) for offset in offsets]]]
