"""A recording as a reviewer goes through it: named entries in order of time, and which of them are unusual."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from vidstate.video.activities.events.blobs import BOX, EVENT_COLUMNS
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.review.clips import Review, Shot
from vidstate.video.activities.segmenters.segmentation import NO_DATA

STILLS = 3  # in an active segment's thumbnail
NEIGHBOURS = 3  # an entry is unusual if even the few most like it are unlike it
LEAST_TO_RANK = 3
LEAST_APART = 0.1  # from them; any nearer is the same thing again
LENGTH_WEIGHT = 0.2  # ten times the length, or the rate, counts for about a third of a wholly different mix
NOTABLE_RATIO = 1.5
NOTABLE_SHARE = 0.1


@dataclass(frozen=True)
class Entry:
    name: str  # segment-001 for the first row of the segments, burst-001 for that of the bursts
    start: float
    end: float
    state: int | None  # None for a burst
    active: bool
    confidence: float | None
    mean: np.ndarray  # of each column of the counts
    is_novel: bool = False  # unlike any activity that the scene has learnt

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def is_burst(self) -> bool:
        return self.state is None

    @property
    def has_data(self) -> bool:
        return self.state != NO_DATA

    @property
    def shows_motion(self) -> bool:
        return self.active or self.is_burst

    @property
    def title(self) -> str:
        if self.active:
            return "Unfamiliar activity" if self.is_novel else f"Activity {self.state}"
        return "Brief passer" if self.is_burst else "Idle" if self.has_data else "No data"


def list_entries(recording: Recording) -> list[Entry]:
    def mean(start: float, end: float) -> np.ndarray:
        rows = recording.counts.values[_rows(recording, start, end)]
        return np.nansum(rows, axis=0) / max(len(rows), 1)

    segments = recording.segments[["start", "end", "state", "active", "confidence"]].itertuples(index=False)
    novel = recording.novel_state
    entries = [
        Entry(
            f"segment-{number:03}", start, end, int(state), bool(active), confidence, mean(start, end), state == novel
        )
        for number, (start, end, state, active, confidence) in enumerate(segments, 1)
    ]
    entries += [
        Entry(f"burst-{number:03}", start, end, None, False, None, mean(start, end))
        for number, (start, end) in enumerate(recording.bursts[["start", "end"]].itertuples(index=False), 1)
    ]
    return sorted(entries, key=lambda entry: entry.start)


def plan_review(
    recording: Recording, entries: Sequence[Entry], clips: str, padding: float, folder: Path
) -> Review | None:
    """The clips and thumbnails that a video's entries need. `clips` is "preview", "full" or "none"."""
    job, extraction = recording.reading.job, recording.reading.extraction
    if job is None or extraction is None:
        return None
    shots = tuple(
        Shot(
            entry.name,
            tuple(extraction.times[_telling_rows(recording, entry, extraction.key_frames)].tolist()),
            (max(entry.start - padding, 0.0), entry.end + padding) if entry.shows_motion and clips != "none" else None,
        )
        for entry in entries
        if entry.has_data
    )
    box_times, boxes = np.empty(0), np.empty((0, len(BOX)))
    if recording.events is not None:
        box_times, boxes = extraction.times[extraction.frame_of], extraction.rows[:, EVENT_COLUMNS.index(BOX[0]) :]
    return Review(job, shots, extraction.times, box_times, boxes, clips == "full", folder)


def rank_unusual(entries: Sequence[Entry], columns: Sequence[str]) -> list[tuple[int, str]]:
    """The indices of entries that are unlike the others, the least alike first, each with what sets it apart."""
    novel = [
        (index, "unlike any activity that the scene has learnt")
        for index, entry in enumerate(entries)
        if entry.is_novel
    ]
    if len(entries) < LEAST_TO_RANK:
        return novel
    means = np.array([entry.mean for entry in entries]) + 1e-9
    rates, lengths = means.sum(axis=1), np.array([max(entry.seconds, 0.1) for entry in entries])
    shares = means / rates[:, None]
    points = np.column_stack([np.sqrt(shares), LENGTH_WEIGHT * np.log(np.column_stack([lengths, rates]))])
    distances, _ = KDTree(points).query(points, min(NEIGHBOURS + 1, len(entries)))
    apart = distances[:, 1:].mean(axis=1)  # the nearest point is the entry itself
    lengths, rates = lengths / np.median(lengths), rates / np.median(rates)
    present = np.count_nonzero(shares >= NOTABLE_SHARE, axis=0)
    return novel + [
        (index, _reason(shares[index], present, len(entries), columns, lengths[index], rates[index]))
        for index in np.argsort(-apart, kind="stable").tolist()
        if apart[index] >= LEAST_APART and not entries[index].is_novel
    ]


def _reason(
    shares: np.ndarray, present: np.ndarray, total: int, columns: Sequence[str], length: float, rate: float
) -> str:
    reasons = []
    rarest = int(np.argmax(np.where(shares >= NOTABLE_SHARE, shares / np.maximum(present, 1), 0)))
    if 0 < present[rarest] <= total / 2:
        reasons.append(f"{shares[rarest]:.0%} {columns[rarest]}, which marks {present[rarest]} of {total} segments")
    for ratio, more, less in ((length, "longer", "shorter"), (rate, "busier", "quieter")):
        if max(ratio, 1 / ratio) >= NOTABLE_RATIO:
            reasons.append(f"{max(ratio, 1 / ratio):.1f}× {more if ratio > 1 else less} than usual")
    return "; ".join(reasons) or "an uncommon mix of events"


def _rows(recording: Recording, start: float, end: float) -> slice:
    edges = np.array([start, end]) - recording.offset - 1e-6
    return slice(*np.searchsorted(recording.counts.times, edges).tolist())


def _telling_rows(recording: Recording, entry: Entry, key_frames: np.ndarray) -> np.ndarray:
    """Frames spread over those in which something moves or, for idle time, those in which nothing does.

    Each is from the middle half of its share of them, and is a key frame if there is one there.
    """
    window = _rows(recording, entry.start, entry.end)
    rows = np.arange(window.start, window.stop)
    typical = recording.counts.values[window].any(axis=1) == entry.shows_motion
    rows = rows[typical] if typical.any() else rows
    count = (STILLS if entry.active else 1) if len(rows) else 0
    shares = (np.arange(len(rows)) + 0.5) * count / max(len(rows), 1)
    is_key = np.isin(rows, key_frames)
    offsets = (np.abs(shares - number - 1 / 2) for number in range(count))
    return rows[[int(np.argmin(offset - (is_key & (offset < 1 / 4)))) for offset in offsets]]
