"""Segmenters that format version 1 stored, as today's. They keep their time scales, states and thresholds."""

from typing import Any

import numpy as np

from vidstate.models.papers.activity_chain import LEVELS
from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.default.starting_chain import starting_chain
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.own_model import ModelSegmenter
from vidstate.video.activities.segmenters.paper.methods import Dce, Fbr, Mohmm
from vidstate.video.activities.segmenters.protocol import Segmenter


def from_version_1(stored: dict[str, Any]) -> Segmenter:
    base, method, model = _chain(stored), stored["method"], stored["model"]
    if method in ("dce", "fbr"):
        return (Dce if method == "dce" else Fbr)(base, stored["paper"], stored["thresholds"])
    if stored["paper"]:
        return Mohmm(base, True, stored["thresholds"], model)
    if model is None:
        return base
    segmenter = ModelSegmenter(base, method, model, stored["orders"])
    return segmenter.with_lasting_phases() if method == "mohmm" else segmenter


def _chain(stored: dict[str, Any]) -> ChainSegmenter:
    """That version knew no background, and had the rates of the kinds but not how long they last."""
    timing, least, columns = Timing(novelty=1e-6), (stored["time_scale"], stored["least_rest"]), stored["columns"]
    step = stored["window"] if stored["window"] > timing.windows[1] else timing.windows[0]
    window, mean = timing.window(least[0], step), (timing.briefer * least[0], timing.briefer * least[1])
    background = Background(np.zeros(len(columns)), np.ones(len(columns)))
    gauge = Gauge(timing, window, timing.memory(mean[0], window), stored["unit"], background)
    overlap, kinds = window - step, stored["phases"].emission.rate
    if window < gauge.memory / 2:  # columns that shared one of its long windows take turns in these
        kinds = kinds**2 / np.linalg.norm(kinds, axis=1, keepdims=True)
    levels = np.eye(LEVELS)[[0, -1]] + timing.floor  # a window is either empty or not
    chain = starting_chain(kinds, levels, mean, (least[0] + overlap, least[1] - overlap), gauge)
    return ChainSegmenter(columns, stored["quiet"], *least, gauge, chain)
