"""Level 1 of the segmenter: active or idle.

The chain has a row for each run of occupied or empty time, not for each frame. Its best path can only switch where
occupancy does, so this loses nothing, and a night costs a few hundred rows however uneven its frames.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vidstate.inference.queries.posteriors import decode, posterior
from vidstate.models.papers.activity_chains import presence_chain
from vidstate.video.activities.segmenters.segmentation import Runs, runs_of
from vidstate.video.activities.segmenters.timeline import Timeline, run_starts

IDLE, ACTIVE = 0, 1
VISIT_NATS = 10.0  # the evidence that pays for a visit's two switches; it shapes confidence, not the path
DECISIVE = 5 * VISIT_NATS  # more evidence in one row changes nothing


class TimeScales(NamedTuple):
    """The lengths, in seconds, that tell a visit from a passer-by and a rest from a pause."""

    least_visit: float
    least_rest: float
    bridge: float  # empty time shorter than this, between events, counts as occupied

    def evidence(self, empty: np.ndarray | float, occupied: np.ndarray | float) -> np.ndarray:
        """The chain's rows, from seconds of each kind."""
        shares = np.stack([np.divide(empty, self.least_rest), np.divide(occupied, self.least_visit)], axis=-1)
        return np.minimum(VISIT_NATS * shares, DECISIVE)


class Spells(NamedTuple):
    """Occupied and empty time, in turn."""

    edges: np.ndarray
    occupied: np.ndarray
    seconds: np.ndarray  # less than the spell's length where some of its time is unknown

    def spans(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.edges[:-1][chosen], self.edges[1:][chosen]

    def occupied_between(self, edges: np.ndarray) -> np.ndarray:
        """The occupied seconds between neighbouring `edges`."""
        return np.diff(np.interp(edges, self.edges, np.append(0, np.cumsum(self.seconds * self.occupied))))

    def joined(self) -> "Spells":
        starts = run_starts(self.occupied)
        edges = np.append(self.edges[starts], self.edges[-1])
        return Spells(edges, self.occupied[starts], np.add.reduceat(self.seconds, starts))


def spells_of(timeline: Timeline, bridge: float = 0.0) -> Spells:
    known = ~np.isnan(timeline.values).all(axis=1)
    spells = Spells(
        timeline.edges, np.fmax.reduce(timeline.values, axis=1) > 0, np.diff(timeline.edges) * known
    ).joined()
    bridged = spells.seconds < bridge
    bridged[[0, -1]] = False
    return spells._replace(occupied=spells.occupied | bridged).joined()


def decode_presence(timeline: Timeline, scales: TimeScales) -> Runs:
    spells = spells_of(timeline, scales.bridge)
    rows = scales.evidence(spells.seconds * ~spells.occupied, spells.seconds * spells.occupied)
    chain = presence_chain(VISIT_NATS / 2)
    return runs_of(np.asarray(decode(chain, rows)), np.asarray(posterior(chain, rows)), spells.edges)


def stretches_of(presence: Runs, state: int = ACTIVE) -> list[tuple[float, float]]:
    chosen = presence.state == state
    return list(zip(presence.start[chosen], presence.end[chosen], strict=True))


def bursts_in(idle: list[tuple[float, float]], spells: Spells) -> pd.DataFrame:
    """What happened in idle time."""
    starts, ends = spells.spans(spells.occupied)
    spans = [
        (max(starts[spell], start), min(ends[spell], end))
        for start, end in idle
        for spell in range(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end))
    ]
    return pd.DataFrame(spans, columns=["start", "end"], dtype=float)
