"""A recording as a reviewer goes through it: named entries in order of time, and which of them are unusual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from vidstate.video.activities.recording import Recording
from vidstate.video.activities.segmenters.segmentation import IDLE, NO_DATA

MOST_ALIKE = 3  # entries that are like each other can still be unusual
RARE = 0.2  # of all the entries, at most
LEAST_TO_RANK = 3
LEAST_APART = 0.15  # from the rest, as twice the length is; any nearer is the same thing again
TIMES_APART = 2  # as far as the usual entry is from its own neighbours
LENGTH_WEIGHT = 0.2  # ten times the length, or the rate, counts for about a third of a wholly different mix
NOTABLE_RATIO = 1.5
NOTABLE_SHARE = 0.1


@dataclass(frozen=True)
class Entry:
    name: str  # segment-001 for the first row of the segments, and burst-001 and dismissed-001 likewise
    start: float
    end: float
    state: int | None  # None for a burst
    active: bool
    confidence: float | None
    mean: np.ndarray  # of each column of the counts
    is_novel: bool = False  # unlike any activity that the scene has learnt
    label: str = ""  # the name of its kind, where a reviewer has taught one
    is_dismissed: bool = False  # found active, and left idle by labels; it lies within an idle segment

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
        return self.active or self.is_burst or self.is_dismissed

    @property
    def title(self) -> str:
        if self.is_dismissed:
            return "Taken as false"
        if self.active:
            return self.label or ("Unfamiliar activity" if self.is_novel else f"Activity {self.state}")
        return "Brief passer" if self.is_burst else "Idle" if self.has_data else "No data"


def list_entries(recording: Recording) -> list[Entry]:
    def mean(start: float, end: float) -> np.ndarray:
        rows = recording.counts.values[rows_within(recording, start, end)]
        return np.nansum(rows, axis=0) / max(len(rows), 1)

    segments, novel = recording.segments.to_dict("records"), recording.novel_state
    entries = [
        Entry(
            f"segment-{number:03}",
            row["start"],
            row["end"],
            row["state"],
            bool(row["active"]),
            row["confidence"],
            mean(row["start"], row["end"]),
            row["state"] == novel,
            row.get("label", "") if row["active"] else "",
        )
        for number, row in enumerate(segments, 1)
    ]
    entries += [
        Entry(f"burst-{number:03}", start, end, None, False, None, mean(start, end))
        for number, (start, end) in enumerate(recording.bursts[["start", "end"]].itertuples(index=False), 1)
    ]
    entries += [
        Entry(f"dismissed-{number:03}", start, end, IDLE, False, None, mean(start, end), is_dismissed=True)
        for number, (start, end) in enumerate(_dismissed(recording), 1)
    ]
    return sorted(entries, key=lambda entry: entry.start)


def _dismissed(recording: Recording) -> list[list[float]]:
    """Each within the idle segment at its middle, since a label may have kept one end of it."""
    if recording.dismissed is None or recording.dismissed.empty:
        return []
    spans, segments = recording.dismissed.to_numpy(), recording.segments[["start", "end"]].to_numpy()
    idle = segments[segments[:, 1].searchsorted(spans.mean(axis=1))]
    return spans.clip(idle[:, :1], idle[:, 1:]).tolist()


def rank_unusual(entries: Sequence[Entry], columns: Sequence[str]) -> list[tuple[int, str]]:
    """The indices of entries that stand apart from most, the least alike first, each with what sets it apart."""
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
    few = max(int(RARE * len(entries)), 1)
    distances, _ = KDTree(points).query(points, min(few, MOST_ALIKE) + 1)  # the nearest point is the entry itself
    apart = distances[:, -1]
    least = max(LEAST_APART, TIMES_APART * float(np.median(apart)))
    lengths, rates = lengths / np.median(lengths), rates / np.median(rates)
    present = np.count_nonzero(shares >= NOTABLE_SHARE, axis=0)
    return novel + [
        (index, _reason(shares[index], present, len(entries), columns, lengths[index], rates[index]))
        for index in np.argsort(-distances.sum(axis=1), kind="stable").tolist()
        if apart[index] >= least and not entries[index].is_novel
    ]


def _reason(
    shares: np.ndarray, present: np.ndarray, total: int, columns: Sequence[str], length: float, rate: float
) -> str:
    reasons = []
    rarest = int(np.argmax(np.where(shares >= NOTABLE_SHARE, shares / np.maximum(present, 1), 0)))
    if 0 < present[rarest] <= max(RARE * total, 1):
        reasons.append(f"{shares[rarest]:.0%} {columns[rarest]}, which marks {present[rarest]} of {total} segments")
    for ratio, more, less in ((length, "longer", "shorter"), (rate, "busier", "quieter")):
        if max(ratio, 1 / ratio) >= NOTABLE_RATIO:
            reasons.append(f"{max(ratio, 1 / ratio):.1f}× {more if ratio > 1 else less} than usual")
    return "; ".join(reasons) or "an uncommon mix of events"


def rows_within(recording: Recording, start: float, end: float) -> slice:
    edges = np.array([start, end]) - recording.offset - 1e-6
    return slice(*np.searchsorted(recording.counts.times, edges).tolist())
