"""The two curves whose corners are breakpoints: the paper's trajectory, and one that suits its methods better."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.departures import departures
from vidstate.video.activities.segmenters.paper.dce import relevance, survival
from vidstate.video.activities.segmenters.paper.fbr import BACK_ARMS, PeakRelevance, Relevance, Vertex
from vidstate.video.activities.segmenters.paper.trajectory import trajectory
from vidstate.video.activities.segmenters.spans import Interval, Windows
from vidstate.video.activities.segmenters.timeline import bridged, spans_of

PAPER_BREAKPOINTS = 8  # the paper's recordings average this many; it does not say when to stop DCE
VERTICES_PER_SCALE = 6
TIME_WEIGHT = 0.5  # the speed of the trajectory when nothing happens, against 1 in usual activity
LEAST_RELEVANCE = 0.7  # in time scales: a visit of about that length is a corner
FBR_QUANTILE = 0.3  # FBR's threshold is this share of the way up the relevances of DCE's breakpoints ...
FBR_SHARE = 0.5  # ... times this, since FBR must catch the weaker of them too


class Polyline(NamedTuple):
    times: np.ndarray
    points: np.ndarray

    def relevances(self, kept: np.ndarray, ahead: float, behind: float = math.inf) -> list[float]:
        """Those of the inner kept vertices, with FBR's arms: back to the one before, and `ahead` seconds on."""
        times, corners = self.times, np.flatnonzero(kept)
        slack = 1e-6 * ahead
        backs = np.maximum(corners[:-2], times.searchsorted(times[corners[1:-1]] - behind - slack))
        fronts = times.searchsorted(times[corners[1:-1]] + ahead - slack).clip(max=len(times) - 1)
        return [relevance(*self.points[list(three)]) for three in zip(backs, corners[1:-1], fronts, strict=True)]


class Thresholds(NamedTuple):
    dce: float
    fbr: float
    fbr_length: float  # seconds


class Totals:
    """As published: the running total of each kind of event, or the colour histogram itself, with a vertex a row."""

    fbr = Relevance

    def __init__(self, base: ChainSegmenter) -> None:
        self._columns, self._cumulative = base.columns, base.quiet is None
        self._point = np.zeros(len(base.columns))

    def polyline(self, counts: Counts) -> Polyline:
        return Polyline(counts.times, trajectory(reordered(counts, self._columns, "the scene"), self._cumulative))

    def extend(self, span: Interval) -> Iterator[Vertex]:
        if span.known:
            self._point = self._point * self._cumulative + np.nan_to_num(span.values)
            yield Vertex(span.start, self._point.tolist())

    def thresholds(self, polylines: Sequence[Polyline]) -> Thresholds:
        """FBR's length is half of DCE's shortest segment, and its threshold the mean relevance at DCE's breakpoints."""
        survivals = [survival(polyline.points) for polyline in polylines]
        inner = np.sort(np.concatenate([[0], *(lasting[1:-1] for lasting in survivals)]))[::-1]
        dce = float(inner[min(PAPER_BREAKPOINTS * len(polylines), len(inner) - 1)])
        kept = [(polyline, lasting > dce) for polyline, lasting in zip(polylines, survivals, strict=True)]
        length = float(min((each for line, own in kept for each in np.diff(line.times[own])), default=2.0)) / 2
        relevances = [each for line, own in kept for each in line.relevances(own, length)]
        return Thresholds(dce, float(np.mean(relevances)) if relevances else math.inf, length)


class Strides:
    """Square-rooted rates added up at even steps, with time as a coordinate, or idle time would be a single point."""

    fbr = PeakRelevance

    def __init__(self, base: ChainSegmenter) -> None:
        self._base, self._windows = base, Windows(base.time_scale / VERTICES_PER_SCALE)
        self._point = np.zeros(len(base.columns) + 1)

    def polyline(self, counts: Counts) -> Polyline:
        """Empty time is a straight line, so it needs no vertices beyond the reach of FBR's arms."""
        timeline, scale = self._base.timeline(counts), self._base.time_scale
        (start, end), reach = timeline.span, BACK_ARMS * VERTICES_PER_SCALE
        steps = max(round((end - start) / scale * VERTICES_PER_SCALE), 1)
        busy = bridged(spans_of(np.nansum(timeline.values, axis=1) > 0, timeline.edges), scale)
        firsts, lasts = ((busy - start) / (end - start) * steps).astype(int).T
        vertices = np.unique(
            np.concatenate([[0, steps], *map(np.arange, firsts - reach, lasts + reach)]).clip(0, steps)
        )
        edges = np.interp(vertices, [0, steps], timeline.span)
        moves = self._strides(timeline.means(edges)) * np.diff(vertices)[:, None]
        return Polyline(edges, np.cumsum(np.pad(moves, [(1, 0), (0, 0)]), axis=0))

    def extend(self, span: Interval) -> Iterator[Vertex]:
        for window in self._windows.update(span._replace(values=departures(span.values, self._base.quiet))):
            self._point += self._strides(window.values)
            yield Vertex(window.end, self._point.tolist())

    def thresholds(self, polylines: Sequence[Polyline]) -> Thresholds:
        scale = self._base.time_scale
        relevances = [
            each
            for line in polylines
            for each in line.relevances(survival(line.points) > LEAST_RELEVANCE, scale, BACK_ARMS * scale)
        ]
        usual = float(np.quantile(relevances, FBR_QUANTILE)) if relevances else LEAST_RELEVANCE
        return Thresholds(LEAST_RELEVANCE, FBR_SHARE * usual, scale)

    def _strides(self, means: np.ndarray) -> np.ndarray:
        speeds = np.nan_to_num(self._base.gauge.roots(means))
        return np.concatenate([speeds, np.full((*speeds.shape[:-1], 1), TIME_WEIGHT)], axis=-1) / VERTICES_PER_SCALE
