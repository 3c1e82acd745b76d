"""DCE, FBR and the MOHMM as segmenters. They only place breakpoints; each piece takes the chain's commonest state."""

import abc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from vidstate.inference.queries.posteriors import decode
from vidstate.inference.sweep import sweep
from vidstate.models.papers.xiang_gong import mohmm
from vidstate.models.structures.base import Model
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.built_on_chain import BuiltOnChain
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.own_model import MOST_ORDER
from vidstate.video.activities.segmenters.paper.curves import Polyline, Strides, Thresholds, Totals
from vidstate.video.activities.segmenters.paper.dce import survival
from vidstate.video.activities.segmenters.paper.fbr import Relevance, Vertex
from vidstate.video.activities.segmenters.protocol import EFFORT, Cut, Message, Orders
from vidstate.video.activities.segmenters.segmentation import recut
from vidstate.video.activities.segmenters.spans import Interval
from vidstate.video.activities.segmenters.timeline import run_starts

CURVES: dict[bool, type[Totals | Strides]] = {True: Totals, False: Strides}


@dataclass(frozen=True)
class BreakpointSegmenter(BuiltOnChain, abc.ABC):
    paper: bool  # whether its curve is the published one
    thresholds: tuple[float, float, float]  # see `Thresholds`
    method: ClassVar[str]

    @classmethod
    def learn(cls, base: ChainSegmenter, paper: bool, recordings: Sequence[Counts]) -> Self:
        curve = CURVES[paper](base)
        return cls(base, paper, (*curve.thresholds([curve.polyline(counts) for counts in recordings]),))

    @abc.abstractmethod
    def breakpoints(self, polyline: Polyline) -> np.ndarray: ...

    @property
    def options(self) -> dict[str, Any]:
        return {"method": self.method, "paper": self.paper}

    @property
    def orders(self) -> Orders:
        return self.base.orders

    @property
    def novel_state(self) -> int:
        return self.base.novel_state

    def cut(self, counts: Counts) -> Cut:
        timeline, polyline = self.base.timeline(counts), CURVES[self.paper](self.base).polyline(counts)
        return self.base.tables(recut(self.base.runs(timeline), self.breakpoints(polyline)), timeline)

    def follower(self) -> "FbrFollower":
        """FBR is the paper's only on-line method."""
        return FbrFollower(CURVES[self.paper](self.base), self.start_fbr())

    def start_fbr(self) -> Relevance:
        thresholds = Thresholds(*self.thresholds)
        return CURVES[self.paper].fbr(thresholds.fbr_length, thresholds.fbr)


@dataclass(frozen=True)
class Dce(BreakpointSegmenter):
    method = "dce"

    def breakpoints(self, polyline: Polyline) -> np.ndarray:
        return polyline.times[survival(polyline.points) > Thresholds(*self.thresholds).dce][1:-1]


@dataclass(frozen=True)
class Fbr(BreakpointSegmenter):
    method = "fbr"

    def breakpoints(self, polyline: Polyline) -> np.ndarray:
        fbr, vertices = self.start_fbr(), map(Vertex, polyline.times.tolist(), polyline.points.tolist())
        return np.array([time for vertex in vertices for time in fbr.update(vertex)])


@dataclass(frozen=True)
class Mohmm(BreakpointSegmenter):
    """Its states are the segments of one recording, so it is fitted to each, unless it has a `model`.

    Scenes of format version 1 bring one.
    """

    model: Model | None = None
    seed: int = 0
    method = "mohmm"

    def breakpoints(self, polyline: Polyline) -> np.ndarray:
        model = self.model or fitted_mohmm(polyline.points, self.seed)
        return polyline.times[run_starts(np.asarray(decode(model, polyline.points)))[1:]]


def fitted_mohmm(points: np.ndarray, seed: int) -> Model:
    """The order with the lowest BIC by the paper's count, which has one more parameter for each state."""
    orders = range(1, min(MOST_ORDER, len(np.unique(points, axis=0))) + 1)
    fits = sweep(mohmm(), points, orders, seed=seed, **EFFORT).fits
    return min(fits, key=lambda fit: fit.bic + fit.order * np.log(fit.n_rows)).model


class FbrFollower:
    """The curve grows a vertex at a time. FBR knows no states."""

    def __init__(self, curve: Totals | Strides, fbr: Relevance) -> None:
        self._curve, self._fbr, self._has_started = curve, fbr, False

    def update(self, span: Interval) -> Iterator[Message]:
        if not self._has_started:
            self._has_started = True
            yield {"type": "start", "time": span.start}
        for vertex in self._curve.extend(span):
            yield from ({"type": "breakpoint", "time": time} for time in self._fbr.update(vertex))

    def finish(self) -> Iterator[Message]:
        return iter(())
