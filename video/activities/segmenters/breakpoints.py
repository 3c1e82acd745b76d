"""The paper's breakpoints: corners of a recording's trajectory, found by DCE, FBR or a MOHMM."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidstate.inference.queries.posteriors import decode
from vidstate.inference.sweep import sweep
from vidstate.models.papers.xiang_gong import mohmm
from vidstate.models.structures.base import Model
from vidstate.video.activities.segmenters.dce import relevance, survival
from vidstate.video.activities.segmenters.default.presence import spells_of
from vidstate.video.activities.segmenters.fbr import BACK_ARMS, PeakRelevance, Relevance, Vertex
from vidstate.video.activities.segmenters.timeline import Timeline, run_starts
from vidstate.video.activities.segmenters.variants import EFFORT, MOST_ORDER, Orders

PAPER_BREAKPOINTS = 8  # the paper's recordings average this many; it does not say when to stop DCE
VERTICES_PER_SCALE = 6
TIME_WEIGHT = 0.5  # the speed of the trajectory when nothing happens, against 1 in usual activity
LEAST_RELEVANCE = 0.7  # in time scales: a visit of about that length is a corner
FBR_QUANTILE = 0.3  # FBR's threshold is this share of the way up the relevances of DCE's breakpoints ...
FBR_SHARE = 0.5  # ... times this, since FBR must catch the weaker of them too


class Polyline(NamedTuple):
    times: np.ndarray
    points: np.ndarray


class Thresholds(NamedTuple):
    dce: float
    fbr: float
    fbr_length: float  # seconds


def strides(means: np.ndarray, unit: float) -> np.ndarray:
    """The trajectory's steps over windows. Time is a coordinate, or an idle stretch would be a single point."""
    speeds = np.sqrt(np.nan_to_num(means) / unit)
    return np.concatenate([speeds, np.full((*speeds.shape[:-1], 1), TIME_WEIGHT)], axis=-1) / VERTICES_PER_SCALE


def working_polyline(timeline: Timeline, time_scale: float, unit: float) -> Polyline:
    """Vertices at even steps. Empty time is a straight line, so it needs none beyond the reach of FBR's arms."""
    steps = max(round(timeline.end / time_scale * VERTICES_PER_SCALE), 1)
    spells, step, reach = spells_of(timeline), timeline.end / steps, BACK_ARMS * VERTICES_PER_SCALE
    starts, ends = ((times / step).astype(int) for times in spells.spans(spells.occupied))
    near = np.concatenate([[0, steps], *map(np.arange, starts - reach, ends + reach)])
    vertices = np.unique(near.clip(0, steps))
    edges = vertices / steps * timeline.end
    moves = strides(timeline.means(edges), unit) * np.diff(vertices)[:, None]
    return Polyline(edges, np.cumsum(np.pad(moves, [(1, 0), (0, 0)]), axis=0))


def paper_thresholds(polylines: Sequence[Polyline]) -> Thresholds:
    """FBR's length is half of DCE's shortest segment, and its threshold the mean relevance of DCE's breakpoints."""
    survivals = [survival(polyline.points) for polyline in polylines]
    inner = np.sort(np.concatenate([[0], *(lasting[1:-1] for lasting in survivals)]))[::-1]
    threshold = float(inner[min(PAPER_BREAKPOINTS * len(polylines), len(inner) - 1)])
    relevances, lengths = [], []
    for (times, points), lasting in zip(polylines, survivals, strict=True):
        kept = lasting > threshold
        relevances += [
            relevance(*three) for three in zip(points[kept], points[kept][1:], points[kept][2:], strict=False)
        ]
        lengths += list(np.diff(times[kept]))
    return Thresholds(
        threshold, float(np.mean(relevances)) if relevances else math.inf, float(min(lengths, default=2.0)) / 2
    )


def working_thresholds(polylines: Sequence[Polyline], time_scale: float) -> Thresholds:
    """DCE's breakpoints are measured with FBR's own arms. With DCE's long ones the threshold is out of FBR's reach."""
    relevances = []
    for _, points in polylines:
        kept = np.flatnonzero(survival(points) > LEAST_RELEVANCE)
        behind = np.maximum(kept[:-2], kept[1:-1] - BACK_ARMS * VERTICES_PER_SCALE)
        ahead = np.minimum(kept[1:-1] + VERTICES_PER_SCALE, len(points) - 1)
        relevances += [
            relevance(*three) for three in zip(points[behind], points[kept[1:-1]], points[ahead], strict=True)
        ]
    usual = float(np.quantile(relevances, FBR_QUANTILE)) if relevances else LEAST_RELEVANCE
    return Thresholds(LEAST_RELEVANCE, FBR_SHARE * usual, time_scale)


def dce_breakpoints(polyline: Polyline, thresholds: Thresholds) -> np.ndarray:
    return polyline.times[survival(polyline.points) > thresholds.dce][1:-1]


def start_fbr(thresholds: Thresholds, paper: bool) -> Relevance:
    return (Relevance if paper else PeakRelevance)(thresholds.fbr_length, thresholds.fbr)


def fbr_breakpoints(polyline: Polyline, thresholds: Thresholds, paper: bool) -> np.ndarray:
    fbr = start_fbr(thresholds, paper)
    vertices = map(Vertex, polyline.times.tolist(), polyline.points.tolist())
    return np.array([time for vertex in vertices for time in fbr.update(vertex)])


def learn_paper_mohmm(polylines: Sequence[Polyline], seed: int) -> tuple[Model, Orders]:
    """The order with the lowest BIC by the paper's count, which has one more parameter for each state."""
    data = [polyline.points for polyline in polylines]
    most = min(MOST_ORDER, len(np.unique(np.concatenate(data), axis=0)))
    fits = sweep(mohmm(), data, orders=range(1, most + 1), seed=seed, **EFFORT).fits
    bics = [float(each.bic + each.order * np.log(each.n_rows)) for each in fits]
    return fits[int(np.argmin(bics))].model, tuple(zip(range(1, most + 1), bics, strict=True))


def mohmm_breakpoints(polyline: Polyline, model: Model) -> np.ndarray:
    return polyline.times[run_starts(np.asarray(decode(model, polyline.points)))[1:]]
