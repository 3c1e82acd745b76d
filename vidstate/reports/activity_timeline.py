"""The activity report's timeline: a long recording wraps onto several lanes, like lines of text."""

import math
from typing import Any

import numpy as np

from vidstate.video.activities.recording import Recording
from vidstate.video.activities.segmenters.segmentation import NO_DATA
from vidstate.video.activities.segmenters.timeline import bridged

LANE_SECONDS = 2 * 3600  # at which a visit of ten seconds is still a pixel wide
MOST_LANES = 12  # over all the recordings, unless there are more of those
BINS = 300  # of a lane


def timeline(recording: Recording, recordings: int) -> dict[str, Any]:
    """`level` is an SVG path of how much was going on, and `skipped` is what a quick pass left out."""
    lanes = max(min(math.ceil(recording.counts.duration / LANE_SECONDS), MOST_LANES // recordings), 1)
    level = _levels(recording, np.linspace(recording.offset, recording.end, lanes * BINS + 1))
    skipped = [] if recording.skipped is None else bridged(recording.skipped.to_numpy(), 0).round(2).tolist()
    return {"lanes": lanes, "bins": len(level), "level": _path(level), "skipped": skipped}


def _levels(recording: Recording, edges: np.ndarray) -> np.ndarray:
    """The mean of all columns' sum in each bin, from 0 to 1. A bin with no row takes the row before it."""
    totals = np.nansum(recording.counts.values, axis=1)
    rows = np.searchsorted(recording.counts.times + recording.offset, edges)
    sums, counts = np.diff(np.append(0, np.cumsum(totals))[rows]), np.diff(rows)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), totals[np.maximum(rows[:-1] - 1, 0)])
    segments = recording.segments
    means[segments["state"].to_numpy()[segments["start"].searchsorted(edges[1:]) - 1] == NO_DATA] = 0
    return means / means.max() if np.ptp(totals) > 1e-3 and means.max() > 0 else np.zeros_like(means)


def _path(level: np.ndarray) -> str:
    heights = np.ceil(np.sqrt(level) * 20).astype(int)
    changes = np.flatnonzero(np.diff(heights, prepend=0))
    return "M0 20" + "".join(f"H{index}V{20 - heights[index]}" for index in changes) + f"H{len(level)}V20Z"
