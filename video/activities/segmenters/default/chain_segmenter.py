"""The default segmenter: it reads segments off the posterior of one fitted chain."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from vidstate.video.activities.columns import reordered
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.fitted_chain import FittedChain
from vidstate.video.activities.segmenters.default.online import ChainFollower
from vidstate.video.activities.segmenters.departures import timeline_of
from vidstate.video.activities.segmenters.protocol import Cut, Orders
from vidstate.video.activities.segmenters.segmentation import IDLE, Runs, as_table, tiled
from vidstate.video.activities.segmenters.timeline import Timeline


@dataclass(frozen=True)
class ChainSegmenter(FittedChain):
    orders: Orders = ()  # of kinds
    model = None  # a user's own, which this segmenter does not have

    @property
    def options(self) -> dict[str, Any]:
        return {"method": "auto", "paper": False}

    @property
    def novel_state(self) -> int:
        return self.chain.kinds + 1

    def cut(self, counts: Counts) -> Cut:
        timeline = self.timeline(counts)
        return self.tables(self.runs(timeline), timeline)

    def follower(self) -> ChainFollower:
        return ChainFollower(self)

    def timeline(self, counts: Counts) -> Timeline:
        return timeline_of(reordered(counts, self.columns, "the scene"), self.quiet)

    def runs(self, timeline: Timeline) -> Runs:
        return tiled(self.smoothed(timeline, timeline.stretches(self.longest_hole)), timeline.span)

    def tables(self, runs: Runs, timeline: Timeline) -> Cut:
        idle = runs.only(runs.state == IDLE)
        bursts = self.bursts(zip(idle.start, idle.end, strict=True), timeline)
        return Cut(as_table(runs, active=runs.state > IDLE), pd.DataFrame(bursts, columns=["start", "end"]))
