"""Learning the default segmenter: survey the recordings, then fit the chain with each likely number of kinds."""

from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import numpy as np

from vidstate.inference.sweep import sweep
from vidstate.models.papers.activity_chain import ActivityChain
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.gauge import Gauge, usual_total
from vidstate.video.activities.segmenters.default.partition import likely_kinds
from vidstate.video.activities.segmenters.default.smoothing import idleness, with_presence
from vidstate.video.activities.segmenters.default.starting_chain import starting_chain
from vidstate.video.activities.segmenters.default.survey import Survey, level_shares, survey
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.departures import timeline_of
from vidstate.video.activities.segmenters.protocol import Orders
from vidstate.video.activities.segmenters.timeline import HELD_STEPS, Span, Timeline, row_step, window_edges

TOLERANCE = 1e-3  # the last few nats of a fit move no breakpoint


class Windows(NamedTuple):
    """Of one length, for each stretch of data."""

    edges: list[np.ndarray]
    means: list[np.ndarray]

    @classmethod
    def of(cls, stretches: Sequence[tuple[Timeline, Span]], window: float) -> Self:
        edges = [window_edges(*span, window) for _, span in stretches]
        return cls(edges, [timeline.means(each) for (timeline, _), each in zip(stretches, edges, strict=True)])

    def touching(self, spans: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [
                own[:, 0].searchsorted(edges[1:]) > own[:, 1].searchsorted(edges[:-1], "right")
                for edges, own in zip(self.edges, spans, strict=True)
            ]
        )


def learn_chain(
    recordings: Sequence[Counts], quiet: np.ndarray | None, time_scale: float | None, steady: bool, timing: Timing
) -> ChainSegmenter:
    """Without `steady`, something that makes events all the time is not background."""
    step = float(np.median([row_step(counts) for counts in recordings]))
    timelines, hole = [timeline_of(counts, quiet) for counts in recordings], max(timing.lasting, HELD_STEPS * step)
    stretches = [(timeline, span) for timeline in timelines for span in timeline.stretches(hole)]
    if not stretches:
        raise ValueError("every count is missing, so there is nothing to learn a scene from")

    fine = Windows.of(stretches, timing.window(0, step))
    floor = Background.beneath(np.concatenate(fine.means), timing.quietest)
    assumed = floor if steady else Background(0 * floor.mean, floor.grain)
    found = survey([assumed.levels(each, timing.surprises) for each in fine.means], fine.edges, timing, time_scale)

    window = timing.window(found.least[0], step)
    windows = Windows.of(stretches, window)
    means, in_visits = np.concatenate(windows.means), windows.touching(found.visits)
    in_spells = windows.touching(found.spells)
    is_calm = ~in_visits & ~in_spells
    background = floor.refined(means[is_calm]) if is_calm.any() else assumed.averaged(window / timing.window(0, step))
    gauge = Gauge(timing, window, timing.memory(found.usual[0], window), usual_total(means[in_visits]), background)

    levels = level_shares(gauge.levels(means), is_calm, in_visits & in_spells)
    chain, orders = _fitted(windows, found, levels, gauge, overlap=window - step)
    return ChainSegmenter(recordings[0].columns, quiet, *found.least, gauge, chain, orders)


def _fitted(
    windows: Windows, found: Survey, levels: np.ndarray, gauge: Gauge, overlap: float
) -> tuple[ActivityChain, Orders]:
    """By `overlap` seconds, windows make a burst seem longer and a pause shorter."""
    rows = [gauge.rows(means) for means in windows.means]
    visits = [
        Timeline(edges, strengths).means(window_edges(start, end, gauge.memory))
        for edges, strengths, own in zip(windows.edges, map(gauge.strengths, windows.means), found.visits, strict=True)
        for start, end in own
    ]
    seen = int(np.count_nonzero(~np.isnan(np.concatenate(rows)[:, 0])))
    options = likely_kinds(visits, gauge, seen) if visits else [np.ones((1, len(gauge.background.mean)))]
    least = found.least[0] + overlap, found.least[1] - overlap
    chains = [starting_chain(kinds, levels, found.typical, least, gauge, room=len(options[-1])) for kinds in options]
    states = cast(int, chains[0].order)
    if seen < states:  # too little to learn any more from
        return chains[0], ()
    blank = np.eye(1, rows[0].shape[1])  # one empty window, since a fit takes no column that is always missing
    data = [*with_presence(rows, idleness(chains[0], rows)), blank]
    result = sweep({str(chain.kinds): chain for chain in chains}, data, [states], tolerance=TOLERANCE)
    return cast(ActivityChain, result.best.model), tuple((int(fit.name), float(fit.bic)) for fit in result.fits)
