"""Where the restarts of EM on one data set ended: which was best, and whether more might do better."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vidstate.inference.em.result import Status
from vidstate.models.structures.base import Model

AGREEMENT = 0.5  # nats within which two restarts agree
SAME_OPTIMUM = 0.1  # nats
ENOUGH_HITS = 12
UNSEEN = 0.03  # the share of starts that may lead to optima not yet found


class Outcome(NamedTuple):
    model: Callable[[], Model]  # deferred, since few are wanted
    trace: np.ndarray
    objective: float
    score: float  # the objective less what starved states may have gained by collapsing; -inf if the run failed
    is_starved: np.ndarray  # for each state, whether it has too few rows for its parameters
    is_dropped: bool  # as a straggler
    status: Status
    entropy: float
    mass: np.ndarray  # (states,) expected rows


def best_of(outcomes: Sequence[Outcome]) -> Outcome | None:
    ended = (each for each in outcomes if np.isfinite(each.score) and not each.is_dropped)
    return max(ended, key=lambda each: each.score, default=None)


def agreeing(outcomes: Sequence[Outcome], best: Outcome) -> int:
    return sum(abs(each.objective - best.objective) <= AGREEMENT and not each.is_dropped for each in outcomes)


def may_be_bettered(outcomes: Sequence[Outcome], best: Outcome, tolerance: float) -> bool:
    """Not if the best is found again and again. Otherwise by Boender and Rinnooy Kan's rule.

    It expects that w optima in n runs leave a share of w(w + 1) / n(n - 1) unseen.
    """
    found = np.sort([each.objective for each in outcomes if np.isfinite(each.score)])
    near, runs = max(SAME_OPTIMUM, tolerance), len(outcomes)
    optima, hits = 1 + int((np.diff(found) > near).sum()), int((abs(found - best.objective) <= near).sum())
    return hits < min(ENOUGH_HITS, runs - 1) and optima * (optima + 1) > UNSEEN * runs * (runs - 1)
