"""From counts to segments: what a scene's recordings teach, and how a recording is then cut."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from vidstate.models.hmm import HMM
from vidstate.models.model import Model
from vidstate.models.papers import mohmm
from vidstate.video.counts import Counts
from vidstate.video.segmenting import corners
from vidstate.video.segmenting.departures import departures, quiet_colours
from vidstate.video.segmenting.pace import learn_pace, learn_waits
from vidstate.video.segmenting.phases import (
    SWITCH_COST,
    WINDOW,
    Decoded,
    chain_of,
    decode_phases,
    learn_phases,
    rates_of,
    strengths,
    usual_total,
    with_setting_up_joined,
)
from vidstate.video.segmenting.presence import IDLE, Pace, bursts_in, decode_presence, spells_of, stretches_of
from vidstate.video.segmenting.segmentation import Runs, as_table, recut, runs_of
from vidstate.video.segmenting.timeline import Timeline, row_step, window_edges
from vidstate.video.segmenting.trajectory import trajectory
from vidstate.video.segmenting.variants import Orders, decode_variant, learn_variant, state_rates
from vidstate.video.tables.names import name_key
from vidstate.video.tables.rows import listing

METHODS = ("auto", "mohmm", "dce", "fbr")
FEATURES = ("events", "colour")
LEAST_TIME_SCALE = 0.1  # seconds: one analysed frame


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
    thresholds: tuple[float, float, float] | None = None  # for DCE and FBR: see `corners.Thresholds`

    @property
    def pace(self) -> Pace:
        return Pace(self.time_scale, self.least_rest, self.bridge)

    def positions(self, columns: Sequence[str]) -> list[int]:
        """Where each of the scene's columns lies among these."""
        return _positions(self.columns, columns, "the scene")

    def cut(self, counts: Counts) -> Cut:
        counts = _reordered(counts, self.positions(counts.columns))
        timeline = _timeline(counts, self.quiet)
        runs = self._two_levels(timeline)
        if self.paper or self.method in ("dce", "fbr"):
            runs = recut(runs, self._corners(self.polyline(counts)))
        bursts = bursts_in(stretches_of(runs, IDLE), spells_of(timeline, self.bridge))
        return Cut(as_table(runs, active=runs.state != IDLE), bursts)

    def polyline(self, counts: Counts) -> corners.Polyline:
        if self.paper:
            return corners.Polyline(counts.times, trajectory(counts, cumulative=self.quiet is None))
        return corners.working_polyline(_timeline(counts, self.quiet), self.time_scale, self.unit)

    def _two_levels(self, timeline: Timeline) -> Runs:
        presence = decode_presence(timeline, self.pace)
        edges = _windows(presence, self.window)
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

    def _decode(self, stretches: list[np.ndarray]) -> list[Decoded]:
        if not stretches:
            return []
        rates = rates_of(self.phases)
        if self.model is None or self.paper:
            decoded = decode_phases(rates, SWITCH_COST, stretches)
        else:
            decoded = decode_variant(self.model, stretches)
        return [with_setting_up_joined(each, rates) for each in decoded]

    def _corners(self, polyline: corners.Polyline) -> np.ndarray:
        if self.paper and self.model is not None:
            return corners.mohmm_breakpoints(polyline, self.model)
        assert self.thresholds is not None
        if self.method == "dce":
            return corners.dce_breakpoints(polyline, corners.Thresholds(*self.thresholds))
        return corners.fbr_breakpoints(polyline, corners.Thresholds(*self.thresholds), self.paper)


def learn_segmenter(
    recordings: Sequence[Counts],
    *,
    method: str = "auto",
    features: str = "events",
    paper: bool = False,
    model: Model | None = None,
    time_scale: float | None = None,
    seed: int = 0,
) -> Segmenter:
    """Learn one scene from its recordings, with no labels.

    `model` is any mixture or chain, fitted to the windows of active time in place of the default. `paper` takes a
    method literally as published; with "auto" that is the MOHMM. `time_scale`, in seconds, is otherwise measured.
    """
    check_options(method=method, features=features, paper=paper, model=model, time_scale=time_scale)
    if not recordings:
        raise ValueError("a scene needs at least one recording")
    columns = recordings[0].columns
    recordings = [_reordered(each, _positions(columns, each.columns, "the first recording")) for each in recordings]
    method = "mohmm" if paper and method == "auto" else method
    if method == "mohmm" and not paper:
        model = model or mohmm()
    segmenter = _learn_levels(recordings, method, features, paper, model, time_scale, seed)
    return _with_corners(segmenter, recordings, seed) if paper or method in ("dce", "fbr") else segmenter


def check_options(*, method: str, features: str, paper: bool, model: Model | None, time_scale: float | None) -> None:
    """Refuse what `learn_segmenter` would, before any video is decoded for it."""
    for name, value, allowed in (("method", method, METHODS), ("features", features, FEATURES)):
        if value not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    if time_scale is not None and not LEAST_TIME_SCALE <= time_scale < math.inf:
        raise ValueError(f"the time scale must be at least {LEAST_TIME_SCALE} s, not {time_scale}")
    if model is not None and not isinstance(model, Model):
        raise ValueError(f"model must be a model such as HMM(Gaussian()), not {model!r}")
    if model is not None and (paper or method in ("dce", "fbr")):
        raise ValueError(f"a model of your own cannot be used with {'the published recipe' if paper else method}")


def _learn_levels(
    recordings: Sequence[Counts],
    method: str,
    features: str,
    paper: bool,
    model: Model | None,
    time_scale: float | None,
    seed: int,
) -> Segmenter:
    columns, quiet = recordings[0].columns, quiet_colours(recordings) if features == "colour" else None
    timelines = [_timeline(counts, quiet) for counts in recordings]
    pace = learn_pace(timelines, time_scale)
    presences = [decode_presence(timeline, pace) for timeline in timelines]
    waits = learn_waits(timelines, presences, pace)
    window = max(WINDOW, float(np.median([row_step(counts) for counts in recordings])))
    means = [
        timeline.means(edges)
        for timeline, presence in zip(timelines, presences, strict=True)
        for edges in _windows(presence, window)
    ]
    unit = usual_total(means)
    stretches = [strengths(each, unit) for each in means]
    orders: Orders = ()
    if not stretches:
        phases, model = chain_of(np.ones((1, len(columns)))), None
    elif model is None:
        phases = learn_phases(stretches, pace.least_visit)
    else:
        model, orders = learn_variant(model, stretches, seed)
        phases = chain_of(state_rates(model, stretches))
    return Segmenter(method, paper, columns, quiet, *pace, waits, window, unit, phases, model, orders)


def _with_corners(segmenter: Segmenter, recordings: Sequence[Counts], seed: int) -> Segmenter:
    polylines = [segmenter.polyline(counts) for counts in recordings]
    if not segmenter.paper:
        return dataclasses.replace(
            segmenter, thresholds=(*corners.working_thresholds(polylines, segmenter.time_scale),)
        )
    model, orders = corners.learn_paper_mohmm(polylines, seed) if segmenter.method == "mohmm" else (None, ())
    return dataclasses.replace(
        segmenter, thresholds=(*corners.paper_thresholds(polylines),), model=model, orders=orders
    )


def _timeline(counts: Counts, quiet: np.ndarray | None) -> Timeline:
    return Timeline.of(dataclasses.replace(counts, values=departures(counts.values, quiet)))


def _windows(presence: Runs, window: float) -> list[np.ndarray]:
    return [window_edges(start, end, window) for start, end in stretches_of(presence)]


def _positions(wanted: Sequence[str], found: Sequence[str], owner: str) -> list[int]:
    key = str if set(wanted) == set(found) else name_key
    ours, theirs = {key(name): name for name in wanted}, {key(name): index for index, name in enumerate(found)}
    missing = [name for name in wanted if key(name) not in theirs]
    extra = [name for name in found if key(name) not in ours]
    if missing or extra:
        faults = [f"{kind}: {listing(names)}" for kind, names in (("missing", missing), ("unknown", extra)) if names]
        raise ValueError(f"the columns differ from those of {owner} ({'; '.join(faults)})")
    return [theirs[key(name)] for name in wanted]


def _reordered(counts: Counts, positions: list[int]) -> Counts:
    if positions == list(range(len(counts.columns))):
        return counts
    columns = tuple(counts.columns[position] for position in positions)
    return dataclasses.replace(counts, values=counts.values[:, positions], columns=columns)
