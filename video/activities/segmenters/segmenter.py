"""From counts to segments, with what a scene's recordings have taught."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from vidstate.models.structures.base import Model
from vidstate.models.structures.hmm import HMM
from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters import breakpoints
from vidstate.video.activities.segmenters.default.phases import (
    SWITCH_COST,
    PhasePath,
    decode_phases,
    rates_of,
    strengths,
    with_setting_up_joined,
)
from vidstate.video.activities.segmenters.default.presence import (
    IDLE,
    TimeScales,
    bursts_in,
    decode_presence,
    spells_of,
    stretches_of,
)
from vidstate.video.activities.segmenters.departures import departures
from vidstate.video.activities.segmenters.segmentation import Runs, as_table, recut, runs_of
from vidstate.video.activities.segmenters.timeline import Timeline, window_edges
from vidstate.video.activities.segmenters.trajectory import trajectory
from vidstate.video.activities.segmenters.variants import Orders, decode_variant


class Cut(NamedTuple):
    segments: pd.DataFrame  # start, end, state, active, confidence; state 0 is idle
    bursts: pd.DataFrame  # start, end


@dataclass(frozen=True)
class Segmenter:
    """Cuts any recording of the scene that it was learnt on, so that a state means the same in all of them."""

    method: str
    paper: bool
    columns: tuple[str, ...]
    quiet: np.ndarray | None  # for colour histograms: see `quiet_colours`
    time_scale: float  # seconds: the least visit; anything briefer is a burst
    least_rest: float
    bridge: float
    waits: tuple[float, float]  # on-line: seconds before a visit's start is reported, and before its end is
    window: float
    unit: float
    phases: HMM  # the Poisson chain of level 2
    model: Model | None = None  # a variant that takes its place or, under `paper`, the MOHMM of the trajectory
    orders: Orders = ()  # (order, BIC) for that model
    thresholds: tuple[float, float, float] | None = None  # for DCE and FBR: see `breakpoints.Thresholds`

    @property
    def scales(self) -> TimeScales:
        return TimeScales(self.time_scale, self.least_rest, self.bridge)

    def cut(self, counts: Counts) -> Cut:
        counts = reordered(counts, self.columns, "the scene")
        timeline = timeline_of(counts, self.quiet)
        runs = self._two_levels(timeline)
        if self.paper or self.method in ("dce", "fbr"):
            runs = recut(runs, self._breakpoints(self.polyline(counts)))
        bursts = bursts_in(stretches_of(runs, IDLE), spells_of(timeline, self.bridge))
        return Cut(as_table(runs, active=runs.state != IDLE), bursts)

    def polyline(self, counts: Counts) -> breakpoints.Polyline:
        if self.paper:
            return breakpoints.Polyline(counts.times, trajectory(counts, cumulative=self.quiet is None))
        return breakpoints.working_polyline(timeline_of(counts, self.quiet), self.time_scale, self.unit)

    def _two_levels(self, timeline: Timeline) -> Runs:
        presence = decode_presence(timeline, self.scales)
        edges = active_windows(presence, self.window)
        decoded = zip(self._decode([strengths(timeline.means(each), self.unit) for each in edges]), edges, strict=True)
        pieces = []
        for start, end, state, confidence in zip(*presence, strict=True):
            if state == IDLE:
                pieces.append(np.array([[start], [end], [IDLE], [confidence]]))
                continue
            (path, belief), bounds = next(decoded)
            phases = runs_of(path, belief, bounds)
            pieces.append(np.array([phases.start, phases.end, phases.state + 1, phases.confidence * confidence]))
        starts, ends, states, confidences = np.concatenate(pieces, axis=1)
        return Runs(starts, ends, states.astype(int), confidences)

    def _decode(self, stretches: list[np.ndarray]) -> list[PhasePath]:
        if not stretches:
            return []
        rates = rates_of(self.phases)
        if self.model is None or self.paper:
            decoded = decode_phases(rates, SWITCH_COST, stretches)
        else:
            decoded = decode_variant(self.model, stretches)
        return [with_setting_up_joined(each, rates) for each in decoded]

    def _breakpoints(self, polyline: breakpoints.Polyline) -> np.ndarray:
        if self.paper and self.model is not None:
            return breakpoints.mohmm_breakpoints(polyline, self.model)
        assert self.thresholds is not None
        if self.method == "dce":
            return breakpoints.dce_breakpoints(polyline, breakpoints.Thresholds(*self.thresholds))
        return breakpoints.fbr_breakpoints(polyline, breakpoints.Thresholds(*self.thresholds), self.paper)


def timeline_of(counts: Counts, quiet: np.ndarray | None) -> Timeline:
    return Timeline.of(dataclasses.replace(counts, values=departures(counts.values, quiet)))


def active_windows(presence: Runs, window: float) -> list[np.ndarray]:
    """The edges of the windows of each active stretch."""
    return [window_edges(start, end, window) for start, end in stretches_of(presence)]
