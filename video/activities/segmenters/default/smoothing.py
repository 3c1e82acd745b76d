"""From the chain's posterior over windows to a path of activities."""

from collections.abc import Sequence

import numpy as np

from vidstate.inference.data.padding import padded, round_up
from vidstate.inference.queries.posteriors import posterior
from vidstate.models.papers.activity_chain import LEVELS, ActivityChain
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.segmentation import IDLE
from vidstate.video.activities.segmenters.timeline import run_starts, spans_of

LENGTHS = (256, 1024, 9216)  # rows are padded to one of these, or to a multiple of the last, to spare compiling
CERTAIN = 10  # windows of one level of surprise, which together leave no doubt


def beliefs(chain: ActivityChain, stretches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The probability of each activity in each window: first that of idle time, and then of the kinds given that."""
    idle, found = idleness(chain, stretches), []
    for rest, activities in zip(idle, _posterior(chain, with_presence(stretches, idle)), strict=True):
        kinds = activities[:, 1:] + np.finfo(float).tiny
        found.append(np.c_[rest, kinds * ((1 - rest) / kinds.sum(axis=1))[:, None]])
    return found


def idleness(chain: ActivityChain, stretches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Whether anything is going on is judged from surprise alone, or a change of kind could be passed off as a rest."""
    levels = [np.where(np.arange(rows.shape[1]) < LEVELS, rows, np.nan) for rows in stretches]
    return [each[:, IDLE] for each in _posterior(chain, levels)]


def with_presence(stretches: Sequence[np.ndarray], idle: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Rows that leave no doubt of when the visits are, and show nothing between them."""
    least, most = CERTAIN * np.eye(LEVELS)[[0, -1]]
    settled = [np.c_[np.tile(most, (len(rows), 1)), rows[:, LEVELS:]] for rows in stretches]
    for rows, rest in zip(settled, idle, strict=True):
        rows[rest >= 1 / 2] = padded(least, rows.shape[1], np.nan)
    return settled


def _posterior(chain: ActivityChain, stretches: Sequence[np.ndarray]) -> list[np.ndarray]:
    count = sum(map(len, stretches))
    length = round_up(count + 1, next((length for length in LENGTHS if count < length), LENGTHS[-1]))
    padding = np.full((length - count, stretches[0].shape[1]), np.nan)
    padding[0] = 0  # so that all data have the same patterns of missing cells
    return [chain.by_activity(each) for each in posterior(chain, [*stretches, padding])[:-1]]


def likeliest(belief: np.ndarray, rows: np.ndarray, gauge: Gauge, time_scale: float) -> np.ndarray:
    """A pause belongs to the work before it, unless it is long and other work follows."""
    path = np.full(len(belief), IDLE)
    for first, last in spans_of(belief[:, IDLE] < 1 / 2, np.arange(len(belief) + 1)):
        if (last - first) * gauge.window < time_scale and belief[first:last, IDLE].min() > 1 - gauge.timing.sure:
            continue  # a burst that only might belong to the visit beside it
        shown = first + np.flatnonzero(rows[first:last, 0] == 0)
        shown = shown if len(shown) else np.arange(first, last)
        kinds = _lasting_kinds(belief[shown, 1:], gauge.timing.bursts[1] / gauge.window)
        path[first:last] = 1 + kinds[np.searchsorted(shown[1:], np.arange(first, last), "right")]
        is_interlude = (np.diff(kinds) != 0) & (np.diff(shown) * gauge.window > gauge.timing.interlude)
        for before, after in zip(shown[:-1][is_interlude], shown[1:][is_interlude], strict=True):
            path[before + 1 : after] = IDLE
    return path


def _lasting_kinds(belief: np.ndarray, least: float) -> np.ndarray:
    """Phases no longer than a burst, such as entering and leaving, belong to the nearest that lasts."""
    kinds = belief.argmax(axis=1)
    lengths = np.diff(run_starts(kinds), append=len(kinds))
    if not len(lasting := np.flatnonzero(np.repeat(lengths >= least, lengths))):
        return np.full(len(kinds), belief.sum(axis=0).argmax())
    return kinds[lasting[np.searchsorted((lasting[1:] + lasting[:-1]) / 2, np.arange(len(kinds)))]]
