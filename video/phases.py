"""Level 2 of the segmenter: which kind of activity fills each window of an active stretch."""

from collections.abc import Sequence

import numpy as np

from vidstate.inference.queries import decode, posterior
from vidstate.models.activity import phase_chain
from vidstate.models.hmm import HMM
from vidstate.models.model import Model
from vidstate.video.partition import starting_rates

WINDOW = 10.0  # seconds over which counts are averaged
LEAST_WINDOWS = 6  # shorter phases would cut one visit into entering, standing and leaving
SWITCH_COST = 8.4  # nats
MOST_STATES = 40
RATE_FLOOR = 1e-3  # so that one unexpected event does not rule a state out
FULL_EVIDENCE_SCALE = 15.0  # seconds; in a faster scene a visit is a window or two, and less must tell two kinds apart


def usual_total(windows: Sequence[np.ndarray]) -> float:
    """The scene's unit of counts: the median total of the windows in which anything happened."""
    totals = np.concatenate([[], *(np.nansum(stretch, axis=1) for stretch in windows)])
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def strengths(means: np.ndarray, unit: float) -> np.ndarray:
    """Square roots make which events happen count for more than how many."""
    return np.sqrt(means / unit) + RATE_FLOOR


def chain_of(rates: np.ndarray) -> HMM:
    return phase_chain(np.maximum(rates, RATE_FLOOR), SWITCH_COST, LEAST_WINDOWS)


def learn_phases(stretches: list[np.ndarray], time_scale: float) -> HMM:
    """The groups' own rates are kept: refining them by EM changes no score, and doubles the time to compile."""
    merge_cost = SWITCH_COST * min(1, time_scale / FULL_EVIDENCE_SCALE)
    rates = starting_rates(
        stretches, cut_cost=SWITCH_COST, merge_cost=merge_cost, least=LEAST_WINDOWS, most_groups=MOST_STATES
    )
    return chain_of(rates)


def decode_phases(chain: Model, stretches: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each stretch's path and posterior."""
    if chain.declared_order() == 1:
        return [(np.zeros(len(stretch), int), np.ones((len(stretch), 1))) for stretch in stretches]
    return list(zip(decode(chain, stretches), posterior(chain, stretches), strict=True))
