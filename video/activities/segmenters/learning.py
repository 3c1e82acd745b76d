"""Learning a Segmenter from the recordings of one scene, with no labels."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from vidstate.models.papers.xiang_gong import mohmm
from vidstate.models.structures.base import Model
from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters import breakpoints
from vidstate.video.activities.segmenters.default.phases import WINDOW, chain_of, learn_phases, strengths, usual_total
from vidstate.video.activities.segmenters.default.presence import decode_presence
from vidstate.video.activities.segmenters.default.time_scales import learn_time_scales, learn_waits
from vidstate.video.activities.segmenters.departures import quiet_colours
from vidstate.video.activities.segmenters.segmenter import Segmenter, active_windows, timeline_of
from vidstate.video.activities.segmenters.timeline import row_step
from vidstate.video.activities.segmenters.variants import Orders, learn_variant, state_rates

METHODS = ("auto", "mohmm", "dce", "fbr")
FEATURES = ("events", "colour")
LEAST_TIME_SCALE = 0.1  # seconds: one analysed frame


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
    recordings = [reordered(each, columns, "the first recording") for each in recordings]
    method = "mohmm" if paper and method == "auto" else method
    if method == "mohmm" and not paper:
        model = model or mohmm()
    segmenter = _learn_levels(recordings, method, features, paper, model, time_scale, seed)
    return _with_breakpoints(segmenter, recordings, seed) if paper or method in ("dce", "fbr") else segmenter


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
    timelines = [timeline_of(counts, quiet) for counts in recordings]
    scales = learn_time_scales(timelines, time_scale)
    presences = [decode_presence(timeline, scales) for timeline in timelines]
    waits = learn_waits(timelines, presences, scales)
    window = max(WINDOW, float(np.median([row_step(counts) for counts in recordings])))
    means = [
        timeline.means(edges)
        for timeline, presence in zip(timelines, presences, strict=True)
        for edges in active_windows(presence, window)
    ]
    unit = usual_total(means)
    stretches = [strengths(each, unit) for each in means]
    orders: Orders = ()
    if not stretches:
        phases, model = chain_of(np.ones((1, len(columns)))), None
    elif model is None:
        phases = learn_phases(stretches, scales.least_visit)
    else:
        model, orders = learn_variant(model, stretches, seed)
        phases = chain_of(state_rates(model, stretches))
    return Segmenter(method, paper, columns, quiet, *scales, waits, window, unit, phases, model, orders)


def _with_breakpoints(segmenter: Segmenter, recordings: Sequence[Counts], seed: int) -> Segmenter:
    polylines = [segmenter.polyline(counts) for counts in recordings]
    if not segmenter.paper:
        return dataclasses.replace(
            segmenter, thresholds=(*breakpoints.working_thresholds(polylines, segmenter.time_scale),)
        )
    model, orders = breakpoints.learn_paper_mohmm(polylines, seed) if segmenter.method == "mohmm" else (None, ())
    return dataclasses.replace(
        segmenter, thresholds=(*breakpoints.paper_thresholds(polylines),), model=model, orders=orders
    )
