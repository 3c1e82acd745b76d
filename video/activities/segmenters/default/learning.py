"""Learning the default segmenter: survey the recordings, then fit the chain with each likely number of kinds."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from vidstate.inference.sweep import sweep
from vidstate.models.papers.activity_chain import ActivityChain
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.gauge import Gauge, usual_total
from vidstate.video.activities.segmenters.default.grid import Grid
from vidstate.video.activities.segmenters.default.partition import likely_kinds
from vidstate.video.activities.segmenters.default.smoothing import idleness, with_presence
from vidstate.video.activities.segmenters.default.starting_chain import starting_chain
from vidstate.video.activities.segmenters.default.survey import Survey, level_shares, looks_busy, survey
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.departures import timeline_of
from vidstate.video.activities.segmenters.protocol import EFFORT, Orders
from vidstate.video.activities.segmenters.timeline import HELD_STEPS, Timeline, row_step, window_edges


def learn_chain(
    recordings: Sequence[Counts], quiet: np.ndarray | None, time_scale: float | None, steady: bool, timing: Timing
) -> ChainSegmenter:
    """Without `steady`, something that makes events all the time is not background."""
    step = float(np.median([row_step(counts) for counts in recordings]))
    timelines, hole = [timeline_of(counts, quiet) for counts in recordings], max(timing.lasting, HELD_STEPS * step)
    stretches = [(timeline, span) for timeline in timelines for span in timeline.stretches(hole)]
    if not stretches:
        raise ValueError("every count is missing, so there is nothing to learn a scene from")

    fine = Grid.of(stretches, timing.window(0, step))
    floor = Background.beneath(np.concatenate(fine.means), timing.quietest)
    if steady:
        coarse = Grid.of(stretches, timing.window(timing.bursts[1], step))
        floor, found = _survey_over_background(fine, coarse, floor, timing, time_scale)
    else:
        found = survey(fine.levels(floor.silenced(), timing), fine.edges, timing, time_scale)

    window = timing.window(found.least[0], step)
    windows = Grid.of(stretches, window)
    means, in_visits = np.concatenate(windows.means), windows.touching(found.visits)
    in_spells = windows.touching(found.spells)
    is_calm = ~in_visits & ~in_spells
    if is_calm.any():
        background = floor.refined(means[is_calm])
    else:
        background = (floor if steady else floor.silenced()).averaged(window / fine.window)
    unit = usual_total(background.excess(means[in_visits]))
    gauge = Gauge(timing, window, timing.memory(found.usual[0], window), unit, background)

    levels = level_shares(gauge.levels(means), is_calm, in_visits & in_spells)
    chain, orders = _fitted(windows, found, levels, gauge, overlap=window - step)
    return ChainSegmenter(recordings[0].columns, quiet, *found.least, gauge, chain, orders)


def _survey_over_background(
    fine: Grid, coarse: Grid, floor: Background, timing: Timing, time_scale: float | None
) -> tuple[Background, Survey]:
    """A survey that finds only a faint difference, or mostly visits, gets a second look."""
    levels = fine.levels(floor, timing)
    found = survey(levels, fine.edges, timing, time_scale)
    if not looks_busy(np.concatenate(levels)[fine.touching(found.spells)]):
        surprises = coarse.levels(floor.averaged(coarse.window / fine.window), timing)
        if looks_busy(np.concatenate(surprises)[~coarse.touching(found.spells)]):  # faint work that never stops
            return floor, survey(surprises, coarse.edges, timing, time_scale)
    if fine.touching(found.visits).mean() > 1 / 2:  # a sparse background may be absent for part of the time
        raised = floor.raised_to_strays(np.concatenate(fine.means))
        if (raised.mean > 2 * floor.mean).any():
            again = survey(fine.levels(raised, timing), fine.edges, timing, time_scale)
            if 0 < fine.touching(again.visits).mean() < fine.touching(found.visits).mean() / 2:
                return raised, again
    return floor, found


def _fitted(
    windows: Grid, found: Survey, levels: np.ndarray, gauge: Gauge, overlap: float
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
    result = sweep({str(chain.kinds): chain for chain in chains}, data, [states], tolerance=EFFORT["tolerance"])
    return cast(ActivityChain, result.best.model), tuple((int(fit.name), float(fit.bic)) for fit in result.fits)
