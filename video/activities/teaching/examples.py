"""Segments as the rows from which names are learnt."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.timeline import Timeline, window_edges
from vidstate.video.activities.teaching.labels import IDLE_LABEL


class Lesson(NamedTuple):
    identity: str  # of a recording
    counts: Counts
    labels: pd.DataFrame  # timed as the counts are


@dataclass(frozen=True)
class Examples:
    """The active segments of one recording. A scene keeps them, so that later labels add to what it knows."""

    identity: str
    seconds: np.ndarray
    strengths: np.ndarray  # (segments, columns), each a mean over time
    kinds: np.ndarray  # the states that the scene gave them before it had any names
    labels: tuple[str | None, ...]  # "" for a true visit of no stated kind, and None where the reviewer said nothing

    @classmethod
    def of(cls, segments: pd.DataFrame, timeline: Timeline, base: ChainSegmenter, identity: str = "") -> Self:
        spans = segments[["start", "end"]].to_numpy()
        windows = (timeline.means(window_edges(start, end, base.gauge.window)) for start, end in spans)
        strengths = np.reshape([mean_strength(each, base.gauge) for each in windows], (-1, len(base.columns)))
        labels = tuple(segments["label"]) if "label" in segments else (None,) * len(segments)
        return cls(identity, np.diff(spans).ravel(), strengths, segments["state"].to_numpy(int), labels)


def mean_strength(windows: np.ndarray, gauge: Gauge) -> np.ndarray:
    """Over the windows that show anything."""
    strengths = gauge.strengths(windows)
    return np.nansum(strengths, axis=0) / np.maximum(np.count_nonzero(~np.isnan(strengths), axis=0), 1)


def labelled(segments: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """The active segments. One gives way to its named parts, if they are most of it or of their labels.

    A segment is an example of what is false only if most of it is called so, and none of it is kept.
    """
    active, edges = segments[segments["active"] == 1], labels[["start", "end"]].to_numpy()
    rows: list[tuple[float, float, int, str | None]] = []
    for start, end, state in active[["start", "end", "state"]].itertuples(index=False):
        near = slice(edges[:, 1].searchsorted(start, "right"), edges[:, 0].searchsorted(end))
        parts = [
            (max(start, first), min(end, last), state, label)
            for (first, last), label in zip(edges[near], labels["label"].iloc[near], strict=True)
            if 2 * (min(end, last) - max(start, first)) >= min(end - start, last - first)
        ]
        if named := [part for part in parts if part[3] not in ("", IDLE_LABEL)]:
            rows += named
        elif any(label == "" for *_, label in parts):
            rows.append((start, end, state, ""))
        else:
            is_false = 2 * sum(last - first for first, last, *_ in parts) >= end - start
            rows.append((start, end, state, IDLE_LABEL if is_false else None))
    table = pd.DataFrame([row[:3] for row in rows], columns=["start", "end", "state"])
    return table.assign(label=pd.Series([row[3] for row in rows], dtype=object))
