"""Aitken acceleration. Where EM crawls, its steps shrink at a steady rate, so their sum can be taken in one leap."""

from collections.abc import Callable

import jax
import numpy as np

from vidstate.inference.em.loop import Run
from vidstate.models.constraints import (
    bounds,
    has_edges,
    is_circular,
    is_positive_definite,
    is_real,
    is_simplex,
    wrapped,
)
from vidstate.models.parameters import Spec

FIRST_REACH, GROWTH = 16.0, 4.0  # iterations that a leap may stand for; its gain on success, and loss on failure
SLOW, SLOWEST = 0.5, 0.999  # rates at which gains shrink: worth a leap, and assumed where they do not shrink at all
NEAREST = 0.3  # of its distance from a bound, a value keeps at least this in a leap
RISING = 1.001  # a tiny probability that an iteration multiplies by more is not at its maximum


class Accelerator:
    """Leaps, and tightens each run's tolerance so that it covers all further iterations and not just the next."""

    def __init__(self, least_gain: np.ndarray, rows: np.ndarray) -> None:
        self._least_gain, self._one_row = least_gain, 1 / rows
        self._reach = np.full(len(least_gain), FIRST_REACH)

    def leap(self, runs: Run, ran: np.ndarray, iteration: int, iterate: Callable[[Run], Run]) -> tuple[Run, np.ndarray]:
        """The runs, and which of them leapt. Of those that `ran` in this lap, any that ended too soon go on."""
        with np.errstate(all="ignore"):
            rate = np.clip(np.nan_to_num(runs.gain / runs.earlier_gain), 0, SLOWEST)
        is_slow = ran & (rate > SLOW)
        least_gain = np.where(is_slow, self._least_gain * (1 - rate), runs.least_gain)
        goes_on = runs.active | (is_slow & (runs.gain >= least_gain))
        lengths = np.minimum(np.sqrt(rate) / (1 - np.sqrt(rate)), self._reach)  # gains shrink as the steps' squares
        specs, earlier, leaping, values = runs.model.all_specs(), runs.earlier.values(), goes_on & is_slow, {}
        for name, value in runs.model.values().items():
            values[name], is_lifted = _further(specs[name], value, earlier[name], lengths, self._one_row)
            leaping = leaping | (ran & is_lifted)
        ended = goes_on & ~runs.active
        if not leaping.any():
            return runs._replace(least_gain=least_gain), leaping
        # The first of two iterations settles what the leap disturbed, and the second judges it.
        trial = runs._replace(
            model=runs.model.with_values(values),
            iteration=np.full(len(ran), iteration - 1),
            active=leaping,
            least_gain=np.full(len(ran), -np.inf),
        )
        trial = iterate(trial)._replace(least_gain=least_gain)
        gained = leaping & trial.active & (trial.objective > runs.objective + np.maximum(runs.gain, 0))
        self._reach = np.where(leaping, np.maximum(lengths * np.where(gained, GROWTH, 1 / GROWTH), 2), self._reach)
        runs = runs._replace(
            iteration=np.where(ended, iteration, runs.iteration),
            active=goes_on,
            least_gain=least_gain,
            objective=runs.objective - ended * runs.gain,  # their last iteration is made again
        )
        return jax.tree.map(lambda new, old: np.where(_by_run(gained, new), new, old), trial, runs), gained


def _further(
    spec: Spec, value: np.ndarray, earlier: np.ndarray, lengths: np.ndarray, one_row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values after a leap, and whether any was lifted. A covariance that goes too far fails its trial.

    EM would take for ever to raise a tiny probability, so one that is rising is lifted to a row's worth.
    """
    constraint, length, least = spec.constraint, _by_run(lengths, value), _by_run(one_row, value)
    none = np.zeros(len(value), bool)
    if is_circular(constraint):
        return np.where(value == earlier, value, wrapped(value + length * wrapped(value - earlier))), none
    if not (is_real(constraint) or has_edges(constraint) or is_positive_definite(constraint)):
        return value, none
    low, high = (0, 1) if is_simplex(constraint) else bounds(constraint)
    step = np.clip(length * (value - earlier), (1 - NEAREST) * (low - value), (1 - NEAREST) * (high - value))
    if not (np.all(low == 0) and np.all(high == 1)):
        return value + step, none
    lifted, lowered = (
        (own < least) & (own > RISING * was) for own, was in ((value, earlier), (1 - value, 1 - earlier))
    )
    new = np.where(lifted, np.maximum(value + step, least), np.where(lowered, 1 - least, value + step))
    if is_simplex(constraint):
        new, lowered = np.where((new != value).any(-1, keepdims=True), new / new.sum(-1, keepdims=True), value), False
    return new, (lifted | lowered).reshape(len(value), -1).any(1)


def _by_run(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *[1] * (like.ndim - 1))
