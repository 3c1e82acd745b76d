"""Segments as the reviewer left them, wherever there is a label."""

import numpy as np
import pandas as pd

from vidstate.video.activities.segmenters.protocol import Cut
from vidstate.video.activities.segmenters.segmentation import IDLE, NO_DATA, Runs, as_table

SAME_TIME = 0.01  # seconds by which a label's edge may miss a segment's through rounding


def corrected(cut: Cut, labels: pd.DataFrame, least: float) -> Cut:
    """`labels` have states. What they leave of a segment joins them, if it is of their kind or under `least` long."""
    segments, bursts = cut
    own = np.append(segments["start"], segments["end"].iloc[-1])
    said = _snapped(labels[["start", "end"]].to_numpy().clip(own[0], own[-1]), own)
    edges = np.union1d(own, said)
    middles = (edges[:-1] + edges[1:]) / 2
    of_segment = own.searchsorted(middles) - 1
    states, beliefs = (segments[name].to_numpy()[of_segment] for name in ("state", "confidence"))
    place = said.ravel().searchsorted(middles)
    of_label = np.where((place % 2 == 1) & (states != NO_DATA), place // 2, -1)

    is_left = (of_label < 0) & (states > IDLE)
    for piece in np.flatnonzero(is_left):
        for beside in (piece - 1, piece + 1):
            if 0 <= beside < len(states) and not is_left[beside] and of_segment[beside] == of_segment[piece]:
                is_alike = labels["state"].iloc[of_label[beside]] == states[piece]
                if is_alike or edges[piece + 1] - edges[piece] < least:
                    of_label[piece] = of_label[beside]
    is_said = of_label >= 0
    states = np.where(is_said, labels["state"].to_numpy()[of_label], states)
    pieces = as_table(Runs(edges[:-1], edges[1:], states, np.where(is_said, 1.0, beliefs)), states > IDLE)
    may_join = (states <= IDLE) | (is_said & (np.diff(of_label, prepend=-1) == 0))

    centres = (bursts["start"] + bursts["end"]) / 2
    is_kept = said.ravel().searchsorted(centres) % 2 == 0
    return Cut(joined(pieces, may_join), bursts[is_kept].reset_index(drop=True))


def joined(segments: pd.DataFrame, may_join: np.ndarray) -> pd.DataFrame:
    """Each segment that may, and has the state of the one before it, becomes part of that."""
    firsts = np.flatnonzero(~may_join | segments["state"].diff().ne(0).to_numpy())
    seconds = (segments["end"] - segments["start"]).to_numpy()
    beliefs = np.add.reduceat(seconds * segments["confidence"].to_numpy(), firsts) / np.add.reduceat(seconds, firsts)
    ends = segments["end"].to_numpy()[np.append(firsts[1:], len(segments)) - 1]
    return segments.iloc[firsts].assign(end=ends, confidence=beliefs.clip(0, 1)).reset_index(drop=True)


def _snapped(times: np.ndarray, edges: np.ndarray) -> np.ndarray:
    nearest = edges[((edges[:-1] + edges[1:]) / 2).searchsorted(times)]
    return np.where(abs(nearest - times) <= SAME_TIME, nearest, times)
