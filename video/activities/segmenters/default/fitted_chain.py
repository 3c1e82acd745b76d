"""A scene's chain with its time scales, and what both cutting and watching ask of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vidstate.models.papers.activity_chain import ActivityChain
from vidstate.video.activities.segmenters.default.bursts import bursts_in
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.default.sharpening import sharpened
from vidstate.video.activities.segmenters.default.smoothing import beliefs, likeliest
from vidstate.video.activities.segmenters.segmentation import Runs, runs_of
from vidstate.video.activities.segmenters.timeline import HELD_STEPS, Timeline, window_edges
from vidstate.video.media.schedule import Span


@dataclass(frozen=True)
class FittedChain:
    columns: tuple[str, ...]
    quiet: np.ndarray | None  # for colour histograms: see `quiet_colours`
    time_scale: float
    least_rest: float  # seconds: anything briefer is a pause
    gauge: Gauge
    chain: ActivityChain

    @property
    def longest_hole(self) -> float:
        """Seconds with no data, beyond which a whole visit could have been missed."""
        timing = self.gauge.timing
        return max(min(timing.briefer * self.time_scale, timing.lasting), HELD_STEPS * self.gauge.window)

    def smoothed(self, timeline: Timeline, stretches: Sequence[Span]) -> list[Runs]:
        if not stretches:
            return []
        gauge = self.gauge
        edges = [window_edges(*stretch, gauge.window) for stretch in stretches]
        rows = [gauge.rows(timeline.means(each)) for each in edges]
        return [
            sharpened(runs_of(likeliest(belief, own, gauge, self.time_scale), belief, bounds), timeline, gauge)
            for belief, own, bounds in zip(beliefs(self.chain, rows), rows, edges, strict=True)
        ]

    def bursts(self, idle: Iterable[Span], timeline: Timeline) -> np.ndarray:
        return bursts_in(idle, timeline, self.gauge, self.time_scale / self.gauge.timing.steps)
