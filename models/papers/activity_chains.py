"""The chains of the activity segmenter. Their transitions are set, not learnt: a switch has a price."""

from typing import Any

import numpy as np

from vidstate.models.emissions.poisson import Poisson
from vidstate.models.structures.hmm import HMM


def phase_chain(rates: np.ndarray, switch_cost: float, least_duration: int = 1) -> HMM:
    """Kinds of activity, each with its own rate for every kind of event. A switch costs `switch_cost` nats."""
    odds = np.exp(-switch_cost * (1 - np.eye(len(rates))))
    values: dict[str, Any] = {"initial": np.full(len(rates), 1 / len(rates)), "transitions": odds / odds[0].sum()}
    emission = Poisson().with_values({"rate": rates})
    return HMM(emission, **values, least_duration=least_duration, whole_visits=least_duration > 1, fixed=tuple(values))


def voting_rates(states: int) -> np.ndarray:
    """Rates under which column `s` of a row is the evidence, in nats, for state `s` over each of the others."""
    return np.exp(np.eye(states))


def presence_chain(switch_cost: float) -> HMM:
    """Idle or active. A row holds the evidence for each."""
    return phase_chain(voting_rates(2), switch_cost)
