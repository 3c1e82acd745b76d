"""How fast things happen in a scene. One set of defaults serves clips and days by measuring this first."""

from collections.abc import Sequence

import numpy as np

from vidstate.video.activities.segmenters.default.presence import ACTIVE, IDLE, TimeScales, decode_presence, spells_of
from vidstate.video.activities.segmenters.segmentation import Runs
from vidstate.video.activities.segmenters.timeline import Timeline

SCALES_PER_RECORDING = 80
SHORTEST_SCALE = 0.6  # seconds: under a visit of one second, and over a lone frame at 2 Hz
LONGEST_SCALE = 60.0
SHORTEST_REST = 1.0  # seconds: someone who is lost for less has not left
BRIDGES_PER_REST = 4
BLIP = 1.0  # seconds: anything shorter says nothing of the time scales
MOST_PADDING = 3  # a recording counts as at most this many times as long as its activity

# Where one activity goes on for hours, as sleep does in a home, pauses of minutes belong to it.
LONGEST_REST = 600.0
RESTS_PER_RECORDING = 144  # so that only a whole day reaches the longest rest
RESTS_PER_STRETCH = 20
SPARSENESS = 0.3  # activity with such pauses shows in few events: a rest ten times as long halves the least visit

QUIET_BLOCK = 240.0  # seconds over which stray events are counted
QUIET_SHARE = 0.1  # a block occupied for less of its time holds no activity
STRAYS_PER_BRIDGE = 0.5  # with more, stray events would chain into activity

WAIT_MARGIN = 1.3  # on-line, outwait the scene's longest pause or passer by this factor


def learn_time_scales(timelines: Sequence[Timeline], time_scale: float | None = None) -> TimeScales:
    """A given `time_scale` is both the least visit and the least rest."""
    if time_scale is not None:
        return _with_bridge(timelines, time_scale, time_scale)
    length = _lively_length(timelines)
    scale = float(np.clip(length / SCALES_PER_RECORDING, SHORTEST_SCALE, LONGEST_SCALE))
    scales = _with_bridge(timelines, scale, max(scale, SHORTEST_REST))
    longest = min(length / RESTS_PER_RECORDING, LONGEST_REST)
    if longest <= scales.least_rest:
        return scales
    presences = [decode_presence(timeline, scales) for timeline in timelines]
    stretch = _typical(np.concatenate([(runs.end - runs.start)[runs.state == ACTIVE] for runs in presences]))
    rest = float(np.clip(stretch / RESTS_PER_STRETCH, scales.least_rest, longest))
    return scales._replace(least_visit=scale * (scales.least_rest / rest) ** SPARSENESS, least_rest=rest)


def learn_waits(timelines: Sequence[Timeline], presences: Sequence[Runs], scales: TimeScales) -> tuple[float, float]:
    """How long to wait, on-line, before saying that a visit has begun and that it has ended."""
    misleading: dict[int, list[float]] = {IDLE: [], ACTIVE: []}
    for timeline, presence in zip(timelines, presences, strict=True):
        spells = spells_of(timeline, scales.bridge)
        states = presence.state[np.searchsorted(presence.start, spells.edges[:-1], "right") - 1]
        for state, lengths in misleading.items():
            lengths.extend(spells.seconds[(states == state) & (spells.occupied != state)])
    end = _wait(misleading[ACTIVE], min(scales.least_rest, max(scales.least_visit, LONGEST_SCALE)))
    return _wait(misleading[IDLE], scales.least_visit), end


def _wait(misleading: list[float], most: float) -> float:
    longest = max(misleading, default=0.0)
    return float(np.clip(WAIT_MARGIN * longest, min(max(most / 2, SHORTEST_REST), most), most))


def _with_bridge(timelines: Sequence[Timeline], least_visit: float, least_rest: float) -> TimeScales:
    return TimeScales(
        least_visit, least_rest, min(least_rest / BRIDGES_PER_REST, STRAYS_PER_BRIDGE * _stray_gap(timelines))
    )


def _typical(lengths: np.ndarray) -> float:
    """The mean length of the stretch in which a moment lies."""
    return float(np.average(lengths, weights=lengths)) if len(lengths) else 0.0


def _lively_length(timelines: Sequence[Timeline]) -> float:
    """The usual length of a recording, less its empty hours. Busier recordings have more say."""
    busy, lengths = np.array([_busy_and_lively(timeline) for timeline in timelines]).T
    return float(np.average(lengths, weights=busy)) if busy.any() else 0.0


def _busy_and_lively(timeline: Timeline) -> tuple[float, float]:
    """Seconds of activity, and those plus every empty stretch that is shorter than all of it together."""
    spells = spells_of(timeline, LONGEST_SCALE / BRIDGES_PER_REST)
    events = spells_of(timeline).occupied_between(spells.edges)
    spells = spells._replace(occupied=spells.occupied & (events >= BLIP)).joined()
    busy, gaps = spells.seconds[spells.occupied].sum(), spells.seconds[~spells.occupied]
    return busy, min(busy + gaps[gaps < busy].sum(), MOST_PADDING * busy)


def _stray_gap(timelines: Sequence[Timeline]) -> float:
    """The usual time between events while nothing is going on."""
    strays: list[int] = []
    for timeline in timelines:
        spells = spells_of(timeline)
        blocks = np.arange(timeline.edges[0], timeline.end, QUIET_BLOCK)
        starts = np.searchsorted(spells.spans(spells.occupied)[0], blocks)
        strays.extend(np.diff(starts)[spells.occupied_between(blocks) < QUIET_SHARE * QUIET_BLOCK])
    usual = np.median(strays) if strays else 0
    return float(QUIET_BLOCK / usual) if usual else np.inf
