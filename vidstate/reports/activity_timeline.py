"""The activity report's timeline: a long recording wraps onto several lanes, like lines of text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidstate.reports.activity_cards import Card, moment
from vidstate.video.activities.recording import Recording
from vidstate.video.activities.segmenters.segmentation import NO_DATA
from vidstate.video.activities.segmenters.timeline import bridged

HOUR = 3600
STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, *(hours * HOUR for hours in (1, 2, 3, 6, 12, 24)))
LANE_SECONDS = 2 * HOUR  # at which a visit of ten seconds is still a pixel wide
MOST_LANES = 12  # over all the recordings, unless there are more of those
MOST_TICKS = 12
BINS = 400


@dataclass(frozen=True)
class Lane:
    """Places are percentages of the lane's width."""

    width: float  # of the recording on this lane
    left: float
    blocks: list[tuple[Card, float, float]]
    ticks: list[tuple[float, str]]
    level: str  # an SVG path of how much was going on
    skipped: list[tuple[float, float]]  # the left and the width of what a quick pass left out


def lanes(recording: Recording, cards: Sequence[Card], recordings: int) -> list[Lane]:
    first, last = recording.offset, recording.end
    seconds = max(last - first, 1e-3)
    count = min(math.ceil(seconds / LANE_SECONDS), max(MOST_LANES // recordings, 1))
    if count > 1:  # whole hours, which start on the hour
        seconds = math.ceil(seconds / count / HOUR) * HOUR
        first -= _since_round_time(recording, first, HOUR)
    starts = first + seconds * np.arange(math.ceil((last - first) / seconds - 1e-9) or 1)
    levels = _levels(recording, np.linspace(first, starts[-1] + seconds, len(starts) * BINS + 1))
    return [
        _lane(recording, cards, start, seconds, level)
        for start, level in zip(starts.tolist(), levels.reshape(-1, BINS), strict=True)
    ]


def _lane(recording: Recording, cards: Sequence[Card], start: float, seconds: float, level: np.ndarray) -> Lane:
    def place(time: float) -> float:
        return round(min(max((time - start) / seconds, 0), 1) * 100, 3)

    shown = (
        card
        for card in cards
        if (card.entry.shows_motion or not card.entry.has_data)
        and start < card.entry.end
        and card.entry.start < start + seconds
    )
    blocks = [(card, place(card.entry.start), place(card.entry.end) - place(card.entry.start)) for card in shown]
    step = _step(seconds)
    times = np.arange(start + (-_since_round_time(recording, start, step)) % step, start + seconds * 0.96, step)
    ticks = [(place(time), _tick_label(recording, time + 1e-3, step)) for time in times]
    left = place(recording.offset)
    runs = [] if recording.skipped is None else bridged(recording.skipped.to_numpy(), 0).tolist()
    skipped = [(place(first), width) for first, last in runs if (width := place(last) - place(first))]
    return Lane(place(recording.end) - left, left, blocks, ticks, _path(level), skipped)


def _step(seconds: float) -> int:
    days = math.ceil(seconds / MOST_TICKS / STEPS[-1])
    return next((step for step in STEPS if seconds / step <= MOST_TICKS), days * STEPS[-1])


def _since_round_time(recording: Recording, time: float, step: float) -> float:
    if recording.clock:
        now = recording.clock.at(time)
        time = (now - now.replace(hour=0, minute=0, second=0, microsecond=0)).total_seconds()
    return time % step


def _tick_label(recording: Recording, time: float, step: float) -> str:
    if recording.clock is None or step < 60:
        return moment(recording, time)
    now = recording.clock.at(time)
    return f"{now:%d %b}" if (now.hour, now.minute) == (0, 0) else f"{now:%H:%M}"


def _levels(recording: Recording, edges: np.ndarray) -> np.ndarray:
    """The mean of all columns' sum in each bin, from 0 to 1. A bin with no row takes the row before it."""
    totals = np.nansum(recording.counts.values, axis=1)
    rows = np.searchsorted(recording.counts.times + recording.offset, edges)
    sums, counts = np.diff(np.append(0, np.cumsum(totals))[rows]), np.diff(rows)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), totals[np.maximum(rows[:-1] - 1, 0)])
    segments = recording.segments
    means[segments["state"].to_numpy()[segments["start"].searchsorted(edges[1:]) - 1] == NO_DATA] = 0
    means[(edges[1:] <= recording.offset) | (edges[:-1] >= recording.end)] = 0
    return means / means.max() if np.ptp(totals) > 1e-3 and means.max() > 0 else np.zeros_like(means)


def _path(level: np.ndarray) -> str:
    heights = np.ceil(np.sqrt(level) * 20).astype(int)
    changes = np.flatnonzero(np.diff(heights, prepend=0))
    return "M0 20" + "".join(f"H{index}V{20 - heights[index]}" for index in changes) + f"H{BINS}V20Z"
