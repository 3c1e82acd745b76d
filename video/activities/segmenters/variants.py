"""Phases from a model other than the default: the paper's MOHMM, or any that the user declares."""

from typing import Any

import numpy as np

from vidstate.inference.em.fitting import fit
from vidstate.inference.queries.posteriors import posterior
from vidstate.inference.sweep import sweep
from vidstate.models.emissions.bernoulli import Bernoulli
from vidstate.models.papers.activity_chains import voting_rates
from vidstate.models.structures.base import Model
from vidstate.video.activities.segmenters.default.phases import RATE_FLOOR, PhasePath, decode_phases

LEVELS = 3  # a usual window's strength, as a whole number; rounding keeps a Gaussian from narrowing onto a point
MOST_ORDER = 12
VOTE = 2.0  # nats for a window that the model is sure of: a phase needs about eight to pay for its two switches
SWITCH_COST = 8.0
EFFORT: dict[str, Any] = {"restarts": 3, "tolerance": 1e-3}  # the last few nats of a fit move no breakpoint

Orders = tuple[tuple[int, float], ...]


def learn_variant(model: Model, stretches: list[np.ndarray], seed: int) -> tuple[Model, Orders]:
    """The fitted model, and each order's BIC unless the declaration settles the order."""
    data = _observations(model, stretches)
    if model.order:
        return fit(model, data, seed=seed, **EFFORT).model, ()
    rows = np.concatenate(data)
    distinct = len(np.unique(np.nan_to_num(rows[~np.isnan(rows).all(axis=1)]), axis=0))
    result = sweep(model, data, orders=range(1, min(MOST_ORDER, max(distinct, 1)) + 1), seed=seed, **EFFORT)
    return result.best.model, tuple((each.order, float(each.bic)) for each in result.fits)


def decode_variant(model: Model, stretches: list[np.ndarray]) -> list[PhasePath]:
    """Each stretch's path and posterior. The windows vote, so that no model's phases are shorter than the least."""
    votes = [VOTE * np.nan_to_num(belief) for belief in posterior(model, _observations(model, stretches))]
    return decode_phases(voting_rates(votes[0].shape[1]), SWITCH_COST, votes)


def state_rates(model: Model, stretches: list[np.ndarray]) -> np.ndarray:
    """Each state's mean window, from which `watch` follows the same states."""
    weights = np.concatenate([belief for _, belief in decode_variant(model, stretches)])
    windows = np.concatenate(stretches)
    return weights.T @ np.nan_to_num(windows) / np.maximum(weights.T @ ~np.isnan(windows), 1)


def _observations(model: Model, stretches: list[np.ndarray]) -> list[np.ndarray]:
    """Whole numbers, which suit discrete and continuous emissions alike. A pause is missing, not a kind of its own."""
    most = 1 if isinstance(model.emission, Bernoulli) else np.inf
    return [
        np.where(
            (stretch > RATE_FLOOR).any(axis=1, keepdims=True), np.minimum(np.round(LEVELS * stretch), most), np.nan
        )
        for stretch in stretches
    ]
