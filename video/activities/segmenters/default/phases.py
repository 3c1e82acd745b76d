"""Level 2 of the segmenter: which kind of activity fills each window of an active stretch."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vidstate.inference.data.padding import padded, round_up
from vidstate.inference.queries.posteriors import decode, posterior
from vidstate.models.papers.activity_chains import phase_chain
from vidstate.models.structures.hmm import HMM
from vidstate.video.activities.segmenters.default.partition import starting_rates
from vidstate.video.activities.segmenters.timeline import run_starts

WINDOW = 10.0  # seconds over which counts are averaged
LEAST_WINDOWS = 6  # shorter phases would cut one visit into entering, standing and leaving
SWITCH_COST = 8.4  # nats
MOST_STATES = 40
RATE_FLOOR = 1e-3  # so that one unexpected event does not rule a state out
FULL_EVIDENCE_SCALE = 15.0  # seconds; in a faster scene a visit is a window or two, and less must tell two kinds apart
SETTING_UP_WINDOWS = 18  # three minutes
SETTING_UP_SLACK = 1.5  # how much a shared kind of event may grow once the work is under way
SETTING_UP_NOVELTY = 0.1  # the share of the work's events that may be new
PADDED_STATES = (8, 16, MOST_STATES)
SHORT_ROWS, DAY_ROWS = 1024, 9216
IMPOSSIBLE_RATE = 1e6

PhasePath = tuple[np.ndarray, np.ndarray]


def usual_total(windows: Sequence[np.ndarray]) -> float:
    """The scene's unit of counts: the median total of the windows in which anything happened."""
    totals = np.concatenate([[], *(np.nansum(stretch, axis=1) for stretch in windows)])
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def strengths(means: np.ndarray, unit: float) -> np.ndarray:
    """Square roots make which events happen count for more than how many."""
    return np.sqrt(means / unit) + RATE_FLOOR


def chain_of(rates: np.ndarray) -> HMM:
    return phase_chain(np.maximum(rates, RATE_FLOOR), SWITCH_COST, LEAST_WINDOWS)


def rates_of(chain: HMM) -> np.ndarray:
    return np.asarray(chain.emission.values()["rate"])


def learn_phases(stretches: list[np.ndarray], time_scale: float) -> HMM:
    """The groups' own rates are kept: refining them by EM changes no score, and doubles the time to compile."""
    merge_cost = SWITCH_COST * min(1, time_scale / FULL_EVIDENCE_SCALE)
    rates = starting_rates(
        stretches, cut_cost=SWITCH_COST, merge_cost=merge_cost, least=LEAST_WINDOWS, most_groups=MOST_STATES
    )
    return chain_of(rates)


def is_setting_up(rates: np.ndarray, phase: int, following: int, windows: int) -> bool:
    """Whether a phase is only the start of the next: brief, and with all of its events and more.

    Whatever is brought to a job, such as a van, goes on making events until it has joined the background.
    """
    unexplained = np.maximum(rates[following] - SETTING_UP_SLACK * rates[phase], 0).sum()
    return windows <= SETTING_UP_WINDOWS and bool(unexplained < SETTING_UP_NOVELTY * rates[following].sum())


def with_setting_up_joined(decoded: PhasePath, rates: np.ndarray) -> PhasePath:
    path, belief = decoded[0].copy(), decoded[1].copy()
    for start, end in reversed(list(pairwise(run_starts(path)))):
        own, following = path[start], path[end]
        if own != following and is_setting_up(rates, own, following, end - start):
            path[start:end] = following
            belief[start:end, following] += belief[start:end, own]
    return path, belief


def decode_phases(rates: np.ndarray, switch_cost: float, stretches: list[np.ndarray]) -> list[PhasePath]:
    """Each stretch's path and posterior under the chain with these rates.

    Every new shape costs seconds to compile and a day only a fraction of one to decode, so the chain is padded with
    states that nothing can be in, and the data with a stretch of missing rows.
    """
    states, rows = len(rates), sum(map(len, stretches))
    if states == 1:
        return [(np.zeros(len(stretch), int), np.ones((len(stretch), 1))) for stretch in stretches]
    width = next((width for width in PADDED_STATES if states <= width), states)
    length = round_up(rows + 1, SHORT_ROWS if rows < SHORT_ROWS else DAY_ROWS)
    chain = phase_chain(padded(rates, width, IMPOSSIBLE_RATE), switch_cost, LEAST_WINDOWS)
    data = [*stretches, np.full((length - rows, rates.shape[1]), np.nan)]
    decoded = zip(decode(chain, data), posterior(chain, data), strict=True)
    return [(path, belief[:, :states]) for path, belief in decoded][:-1]
