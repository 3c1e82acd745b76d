"""Whether a state that a fit spent on a few outliers is one that the other rows need."""

import dataclasses
from collections.abc import Callable

import numpy as np

from vidstate.inference.data.sequences import Data
from vidstate.inference.em.outcomes import Outcome
from vidstate.inference.queries.posteriors import posterior_of, score
from vidstate.models.structures.base import Model

Refit = Callable[[Model, Data], float]  # the log-likelihood that EM reaches from a model


def needs_every_state(starved: Outcome, sound: Outcome, data: Data, state_parameters: float, refit: Refit) -> bool:
    """A state on one far row outweighs any structure, so BIC judges the two fits without the rows of that state."""
    charge = starved.is_starved.sum() * state_parameters * np.log(data.n_rows) / 2
    if starved.score - sound.score < charge:
        return False
    is_outlier = posterior_of(starved.model(), data) @ starved.is_starved > 0.5
    rest = dataclasses.replace(data, x=np.where(is_outlier[:, None], np.nan, data.x))
    if rest.n_rows == data.n_rows or rest.n_rows < len(starved.mass) or np.isnan(rest.x).all(0).any():
        return False
    return bool(refit(sound.model(), rest) - score(starved.model(), rest) > charge)
