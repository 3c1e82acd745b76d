"""A first look at a scene: when it is busy, and how long its visits and rests last. The chain starts from this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from vidstate.inference.queries.posteriors import decode
from vidstate.models.emissions.poisson import Poisson
from vidstate.models.structures.hmm import HMM
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.timeline import bridged, spans_of

# The share of each level of surprise in quiet time and in busy time, before any is seen. Each is worth one window.
PRIOR_LEVELS = np.array([[0.8, 0.14, 0.04, 0.015, 0.005], [0.1, 0.05, 0.05, 0.1, 0.7]])
MOST_ROUNDS = 8
STARTING_LENGTHS = (5, 25, 125)  # windows over which the levels are smoothed, for each start of the training


class Survey(NamedTuple):
    """Pairs of lengths are those of a visit and of a rest, in seconds."""

    spells: list[np.ndarray]  # (spells, 2) of busy time, for each stretch of data
    visits: list[np.ndarray]  # the same, without the bursts and pauses
    usual: tuple[float, float]  # of the one in which a moment lies
    typical: tuple[float, float]
    least: tuple[float, float]


def survey(
    levels: Sequence[np.ndarray], edges: Sequence[np.ndarray], timing: Timing, time_scale: float | None
) -> Survey:
    """Bridging pauses lengthens the visits, beside which longer gaps are pauses too. This goes on until it settles."""
    spells, usual = list(map(spans_of, _busy(levels), edges)), (0.0, 0.0)
    for _ in range(MOST_ROUNDS):
        least = (time_scale, time_scale) if time_scale else timing.least_lengths(*usual)
        joined = [bridged(each, least[1]) for each in spells]
        visits = [each[each[:, 1] - each[:, 0] >= least[0]] for each in joined]
        turns = [np.diff([bounds[0], *each.ravel(), bounds[-1]]) for each, bounds in zip(visits, edges, strict=True)]
        lengths, rests = (np.concatenate([each[first::2] for each in turns]) for first in (1, 0))
        # The usual lengths are means over time, not over spans: a few services outweigh many passers-by.
        busy, quiet = np.diff(np.concatenate(joined)).ravel(), rests[rests > 0]
        before, usual = usual, (_geometric_mean(busy, weights=busy), _geometric_mean(quiet, weights=quiet))
        if usual == before:
            break
    typical = (
        _geometric_mean(lengths, otherwise=timing.briefer * least[0]),
        _geometric_mean(rests[rests >= least[1]], otherwise=timing.briefer * least[1]),
    )
    return Survey(spells, visits, usual, typical, least)


def _geometric_mean(lengths: np.ndarray, weights: np.ndarray | None = None, otherwise: float = 0.0) -> float:
    """So that an empty night does not make the brief rests between its few visits unlikely."""
    return float(np.exp(np.average(np.log(lengths), weights=weights))) if len(lengths) else otherwise


def _busy(levels: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Viterbi training of a quiet and a busy state. BIC may prefer one state alone."""
    rows = np.nan_to_num(np.concatenate(levels))
    heights = rows @ np.arange(rows.shape[1], dtype=float)
    smoothed = (uniform_filter1d(heights, length) for length in STARTING_LENGTHS)
    trained = (_trained(levels, rows, each > (each.min() + each.max()) / 2) for each in smoothed)
    best = max([np.zeros(len(rows), bool), *trained], key=lambda path: _fitted(rows, path)[0])
    if best.any() and heights[best].mean() < heights.mean():  # training may swap the states
        best = ~best
    best |= looks_busy(rows[~best])  # if even the quieter state does, the scene is never empty
    return np.split(best, np.cumsum([len(each) for each in levels])[:-1])


def looks_busy(levels: np.ndarray) -> bool:
    quiet, busy = np.log(PRIOR_LEVELS) @ np.nansum(levels, axis=0)
    return bool(busy > quiet)


def _trained(levels: Sequence[np.ndarray], rows: np.ndarray, path: np.ndarray) -> np.ndarray:
    score = -np.inf
    for _ in range(MOST_ROUNDS):
        before, (score, model) = score, _fitted(rows, path)
        if score < before + 1:
            break
        path = np.concatenate(decode(model, list(levels))) == 1
    return path


def _fitted(rows: np.ndarray, path: np.ndarray) -> tuple[float, HMM]:
    """Minus half the BIC of the chain that best explains a path, and that chain. Each state is apt to last."""
    seen = np.stack([~path, path]) @ rows
    moved = np.bincount(2 * path[:-1] + path[1:], minlength=4).reshape(2, 2)
    rates, switches = level_shares(rows, ~path, path), np.minimum(_shares(moved + 1)[[0, 1], [1, 0]], 1 / 2)
    moves = np.array([[1 - switches[0], switches[0]], [switches[1], 1 - switches[1]]])
    penalty = np.count_nonzero(seen) / 2 * np.log(len(rows))
    score = np.sum(seen * np.log(rates)) + np.sum(moved * np.log(moves)) - penalty
    return score, HMM(Poisson()).with_values(
        {"emission.rate": rates, "initial": np.full(2, 1 / 2), "transitions": moves}
    )


def level_shares(levels: np.ndarray, quiet: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """(2, levels): how the surprise is distributed in the quiet windows and in the busy ones."""
    return _shares(np.stack([quiet, busy]) @ np.nan_to_num(levels) + PRIOR_LEVELS)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)
