"""Colour histograms as counts: how far each bin is from its value in the quiet scene."""

from collections.abc import Sequence

import numpy as np

from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.timeline import Timeline, row_step

STILLEST = 0.25  # the share of rows taken to show the quiet scene
STILL_FOR = 1.0  # seconds over which stillness is judged
SLACK_FACTOR = 4  # times a bin's usual departure among those rows, below which it is noise
LEAST_SLACK = 0.002  # of a frame's pixels: compression alone moves this many


def quiet_colours(recordings: Sequence[Counts]) -> np.ndarray:
    """(2, columns): each bin's quiet value, and its slack."""
    rows = np.concatenate([counts.values for counts in recordings])
    changes = np.concatenate([_changes(counts) for counts in recordings])
    still = rows[changes <= np.nanquantile(changes, STILLEST)]
    usual = np.median(still, axis=0)
    least = LEAST_SLACK * usual.sum() / 3  # each of the three channels counts every pixel
    return np.stack([usual, np.maximum(SLACK_FACTOR * np.median(abs(still - usual), axis=0), least)])


def departures(values: np.ndarray, quiet: np.ndarray | None) -> np.ndarray:
    """Counts of events, which have no `quiet`, stay as they are."""
    return values if quiet is None else np.maximum(abs(values - quiet[0]) - quiet[1], 0)


def _changes(counts: Counts) -> np.ndarray:
    earlier = np.arange(len(counts.times)) - max(round(STILL_FOR / row_step(counts)), 1)
    return abs(counts.values - counts.values[earlier.clip(0)]).sum(axis=1)


def timeline_of(counts: Counts, quiet: np.ndarray | None) -> Timeline:
    timeline = Timeline.of(counts)
    return Timeline(timeline.edges, departures(timeline.values, quiet))
