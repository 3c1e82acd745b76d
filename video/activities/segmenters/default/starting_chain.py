"""An activity chain for given lengths and kinds, from which EM starts."""

from typing import Any

import numpy as np

from vidstate.inference.data.padding import padded, round_up
from vidstate.models.papers.activity_chain import WORK, ActivityChain, KindRates, is_busy
from vidstate.video.activities.segmenters.default.gauge import Gauge

WIDTH_STEP = 8  # chains have room for a multiple of this many kinds, since each new shape takes seconds to compile

Lengths = tuple[float, float]  # of a visit and of a rest, in seconds


def starting_chain(
    kinds: np.ndarray, levels: np.ndarray, typical: Lengths, least: Lengths, gauge: Gauge, room: int = 0
) -> ActivityChain:
    """`kinds` has the strengths of each, and `levels` the distributions of surprise in quiet and in busy time.

    Rests keep their typical length, since EM would give them their mean one.
    """
    timing, width = gauge.timing, round_up(max(len(kinds), room), WIDTH_STEP)
    busy, columns = is_busy(2 * (width + 2)), kinds.shape[1]
    strengths = np.full((len(busy), columns), kinds.sum(axis=1).mean() / columns)
    strengths[WORK + 1 :][: len(kinds)] = np.maximum(kinds, timing.floor)
    depart, arrive = 1 / (1 + np.maximum(typical, least) / gauge.window)
    values: dict[str, Any] = {
        "arrival": np.array([1 - arrive, arrive]),
        "departure": np.array([1 - depart, depart]),
        "weights": padded(np.full(len(kinds), 1 / len(kinds)), width, 0),
        "bursts": _brief(least[0] / gauge.window, arrive, depart, timing.sharpness),
        "pauses": _brief(least[1] / gauge.window, depart, arrive, timing.sharpness),
        "handover": np.exp(-timing.handover * max(timing.longest_memory / gauge.memory, 1)),
        "novelty": timing.novelty,
    }
    rates = np.hstack([levels[busy * 1], gauge.weight * strengths])
    return ActivityChain(KindRates().with_values({"rate": rates}), **values, fixed=("arrival",))


def _brief(least: float, begin: float, end: float, sharpness: float) -> np.ndarray:
    """The chances that a burst begins and ends, so that one of `least` windows is as likely as a visit that long.

    `begin` and `end` are the visit's own chances. Pauses and rests go likewise.
    """
    sharpness = np.clip(-np.log(8 * begin * end), 0, sharpness)  # or bursts would crowd out the time around them
    brief_end = 1 - (1 - end) * np.exp(-sharpness / max(least, 1))
    return np.array([min(begin * end / brief_end * np.exp(sharpness * (1 - 1 / least)), 1 / 2), brief_end])
