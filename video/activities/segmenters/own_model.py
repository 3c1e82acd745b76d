"""Kinds of activity from a model other than the default: the paper's MOHMM, or any that the user declares."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from vidstate.inference.em.fitting import fit
from vidstate.inference.queries.posteriors import decode, posterior
from vidstate.inference.sweep import sweep
from vidstate.models.emissions.bernoulli import Bernoulli
from vidstate.models.emissions.composite import Composite
from vidstate.models.emissions.poisson import Poisson
from vidstate.models.structures.base import Model
from vidstate.models.structures.hmm import HMM
from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.built_on_chain import BuiltOnChain
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.sharpening import sharpened
from vidstate.video.activities.segmenters.own_model_online import ModelFollower
from vidstate.video.activities.segmenters.protocol import EFFORT, Cut, Orders
from vidstate.video.activities.segmenters.segmentation import IDLE, Runs, in_order, runs_of
from vidstate.video.activities.segmenters.timeline import Timeline, spans_of, window_edges

USUAL = 3  # a usual window's strength, as a whole number; rounding keeps a Gaussian from narrowing onto a point
MOST_ORDER = 12


@dataclass(frozen=True)
class ModelSegmenter(BuiltOnChain):
    """The chain finds the visits, and `model` is decoded within each."""

    method: str
    model: Model
    orders: Orders = ()
    novel_state = None

    @classmethod
    def learn(cls, base: ChainSegmenter, method: str, model: Model, recordings: Sequence[Counts], seed: int) -> Self:
        """BIC chooses the order, unless the declaration settles it. With no visit to fit, all are of one kind."""
        unfitted = cls(base, method, model)
        data = [
            unfitted.observations(timeline.means(edges))
            for timeline in map(base.timeline, recordings)
            for edges in unfitted._visits(base.runs(timeline))
        ]
        rows = np.concatenate([np.empty((0, len(base.columns))), *data])
        if not (distinct := len(np.unique(np.nan_to_num(rows[~np.isnan(rows).all(axis=1)]), axis=0))):
            one_kind = {"weights": np.ones(1), "emission.rate": np.ones((1, len(base.columns)))}
            return cls(base, method, Mixture(Poisson()).with_values(one_kind))
        if model.order:
            return cls(base, method, fit(model, data, seed=seed, **EFFORT).model)
        result = sweep(model, data, orders=range(1, min(MOST_ORDER, distinct) + 1), seed=seed, **EFFORT)
        return cls(base, method, result.best.model, tuple((each.order, float(each.bic)) for each in result.fits))

    def with_lasting_phases(self) -> Self:
        """For the MOHMM, whose fitted states follow each step of rounding from one window to the next.

        They are made a step wide, a switch is given the default's price, and a phase a least length.
        """
        if not isinstance(self.model, HMM):
            return self
        timing, scale = self.base.gauge.timing, np.maximum(self.model.emission.values()["scale"], 1)
        least = math.ceil(timing.lasting / self.window)
        odds = np.exp(-timing.handover * timing.longest_memory / timing.windows[1] * (1 - np.eye(len(scale))))
        chain = {"transitions": odds / odds[0].sum(), "least_duration": least, "whole_visits": least > 1}
        return replace(self, model=self.model.with_values(chain | {"emission.scale": scale}))

    @property
    def options(self) -> dict[str, Any]:
        return {"method": self.method, "paper": False}

    @property
    def window(self) -> float:
        return max(self.base.gauge.timing.windows[1], self.base.gauge.window)

    def observations(self, means: np.ndarray) -> np.ndarray:
        """Whole numbers, which suit discrete and continuous emissions alike. A pause is missing, not a kind."""
        strengths = np.round(USUAL * self.base.gauge.strengths(means))
        return np.minimum(strengths, _largest(self.model.emission, means.shape[1]))

    def cut(self, counts: Counts) -> Cut:
        timeline = self.base.timeline(counts)
        runs = self.base.runs(timeline)
        return self.base.tables(in_order([runs.only(runs.state <= IDLE), *self._phases(runs, timeline)]), timeline)

    def follower(self) -> ModelFollower:
        return ModelFollower(self.base, self.model, self.window, self.observations)

    def _visits(self, runs: Runs) -> list[np.ndarray]:
        """The edges of the windows of each."""
        spans = spans_of(runs.state > IDLE, runs.edges)
        return [window_edges(start, end, self.window) for start, end in spans]

    def _phases(self, runs: Runs, timeline: Timeline) -> Iterator[Runs]:
        visits = self._visits(runs)
        if not visits:
            return
        data = [self.observations(timeline.means(edges)) for edges in visits]
        for path, belief, edges in zip(decode(self.model, data), posterior(self.model, data), visits, strict=True):
            phases = runs_of(path, belief, edges)
            yield sharpened(phases._replace(state=phases.state + 1), timeline, self.base.gauge)


def _largest(emission: object, columns: int) -> np.ndarray:
    """The largest value that each column may be given."""
    largest = np.full(columns, 1 if isinstance(emission, Bernoulli) else np.inf)
    if isinstance(emission, Composite):
        for (_, part), own in zip(emission.children(), emission.part_columns(columns).values(), strict=True):
            largest[list(own)] = _largest(part, len(own))
    return largest
