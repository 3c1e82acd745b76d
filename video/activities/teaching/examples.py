"""Segments as the rows from which names are learnt."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.timeline import Timeline, window_edges


@dataclass(frozen=True)
class Examples:
    """The active segments of one recording. A scene keeps them, so that later labels add to what it knows."""

    fingerprint: str  # of the recording's counts
    seconds: np.ndarray
    strengths: np.ndarray  # (segments, columns), each a mean over time
    kinds: np.ndarray  # the states that the scene gave them before it had any names
    labels: tuple[str, ...]  # "" where the reviewer said nothing

    @classmethod
    def of(cls, segments: pd.DataFrame, timeline: Timeline, base: ChainSegmenter, fingerprint: str = "") -> Self:
        spans = segments[["start", "end"]].to_numpy()
        windows = (timeline.means(window_edges(start, end, base.gauge.window)) for start, end in spans)
        strengths = np.reshape([mean_strength(each, base.gauge) for each in windows], (-1, len(base.columns)))
        labels = tuple(segments["label"]) if "label" in segments else ("",) * len(segments)
        return cls(fingerprint, np.diff(spans).ravel(), strengths, segments["state"].to_numpy(int), labels)


def fingerprint(counts: Counts) -> str:
    return hashlib.sha256(counts.times.tobytes() + counts.values.tobytes()).hexdigest()


def mean_strength(windows: np.ndarray, gauge: Gauge) -> np.ndarray:
    """Over the windows that show anything."""
    strengths = gauge.strengths(windows)
    return np.nansum(strengths, axis=0) / np.maximum(np.count_nonzero(~np.isnan(strengths), axis=0), 1)


def labelled(segments: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """The active segments. One gives way to its parts within labels, if they are most of it or of their labels."""
    active, edges = segments[segments["active"] == 1], labels[["start", "end"]].to_numpy()
    rows: list[tuple[float, float, int, str]] = []
    for start, end, state in active[["start", "end", "state"]].itertuples(index=False):
        near = slice(edges[:, 1].searchsorted(start, "right"), edges[:, 0].searchsorted(end))
        parts = [
            (max(start, first), min(end, last), state, label)
            for (first, last), label in zip(edges[near], labels["label"].iloc[near], strict=True)
            if 2 * (min(end, last) - max(start, first)) >= min(end - start, last - first)
        ]
        rows += parts or [(start, end, state, "")]
    return pd.DataFrame(rows, columns=["start", "end", "state", "label"])
