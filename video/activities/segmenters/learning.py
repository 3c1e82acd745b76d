"""Learning a Segmenter from the recordings of one scene, with no labels."""

import math
from collections.abc import Sequence
from dataclasses import replace

from vidstate.models.papers.xiang_gong import mohmm
from vidstate.models.structures.base import Model
from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.learning import learn_chain
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.departures import quiet_colours
from vidstate.video.activities.segmenters.own_model import ModelSegmenter
from vidstate.video.activities.segmenters.paper.methods import Dce, Fbr, Mohmm
from vidstate.video.activities.segmenters.protocol import Segmenter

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
    steady: bool = True,
    seed: int = 0,
) -> Segmenter:
    """Learn one scene from its recordings, with no labels.

    `model` is any mixture or chain, fitted to the windows of active time in place of the default. `paper` takes a
    method literally as published; with "auto" that is the MOHMM. `time_scale`, in seconds, is otherwise measured.
    Without `steady`, a column that never falls silent is activity and not background, as a video's events are.
    """
    check_options(method=method, features=features, paper=paper, model=model, time_scale=time_scale)
    if not recordings:
        raise ValueError("a scene needs at least one recording")
    columns = recordings[0].columns
    recordings = [reordered(each, columns, "the first recording") for each in recordings]
    quiet = quiet_colours(recordings) if features == "colour" else None
    base = learn_chain(recordings, quiet, time_scale, steady, Timing())
    if method in ("dce", "fbr"):
        return (Dce if method == "dce" else Fbr).learn(base, paper, recordings)
    if paper:
        return replace(Mohmm.learn(base, paper, recordings), seed=seed)
    if model is not None:
        return ModelSegmenter.learn(base, method, model, recordings, seed)
    if method == "mohmm":
        return ModelSegmenter.learn(base, method, mohmm(), recordings, seed).with_lasting_phases()
    return base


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
