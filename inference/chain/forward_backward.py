"""Forward-backward: posteriors of the states, and expected counts of the chain."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import Positions, first_belief, forward
from vidstate.inference.chain.scaled import exponentiated, scaled_filter, scaled_smoother, total_gain
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.structures.base import Chain


class Messages(NamedTuple):
    """What one piece of a sequence tells its neighbours. Each is (states, ages), in the kernel's own terms."""

    onward: Array
    backward: Array


class Smoothed(NamedTuple):
    log_likelihood: Array
    posterior: Array  # (rows, states), zero on padding
    expected: Chain  # how often each entry of the chain is used
    sent: Messages
    is_unsafe: Array | bool = False  # if so, all must be done again in log space


def silence(chain: Chain) -> Messages:
    """What whole sequences receive."""
    return Messages(*[jnp.zeros_like(first_belief(chain))] * 2)


def smooth(
    chain: Chain, evidence: Array, at: Positions, schedule: Schedule, received: Messages | None = None
) -> Smoothed:
    if (weights := chain.weights) is not None:
        return _independent(chain, evidence + weights, at)
    kernel = _scaled if is_scaled(chain, len(evidence), schedule) else _log_space
    return kernel(chain, evidence, at, schedule, received or silence(chain))


def is_scaled(chain: Chain, rows: int, schedule: Schedule) -> bool:
    return schedule.scaled and chain.weights is None and not schedule.chunk_length(rows, first_belief(chain).size)


def _independent(chain: Chain, joint: Array, at: Positions) -> Smoothed:
    likelihoods, peak = exponentiated(joint)
    total = likelihoods.sum(1)
    posterior = likelihoods * (at.live / total)[:, None]
    expected = Chain(posterior.sum(0)) if chain.moves is None else Chain(0 * posterior[0], posterior[:, None])
    return Smoothed(total_gain(total, peak, at.live), posterior, expected, silence(chain))


def _log_space(chain: Chain, evidence: Array, at: Positions, schedule: Schedule, received: Messages) -> Smoothed:
    """The backward pass is the forward one's derivative: d log L / d log p is the expected use of p."""

    def forwards(chain: Chain, evidence: Array, before: Array) -> tuple[Array, Array]:
        result = forward(chain, evidence, at, schedule, before=before)
        return result.log_likelihood, result.filtered[-1]

    (log_likelihood, last), backwards = jax.vjp(forwards, chain, evidence, received.onward)
    expected, posterior, backward = backwards((jnp.ones_like(log_likelihood), received.backward))
    return Smoothed(log_likelihood, posterior, expected, Messages(last, backward))


def _scaled(chain: Chain, evidence: Array, at: Positions, schedule: Schedule, received: Messages) -> Smoothed:
    filtered = scaled_filter(chain, evidence, at, schedule, received.onward)
    posterior, expected, backward, is_unsafe = scaled_smoother(chain, filtered, at, schedule, received.backward)
    return Smoothed(filtered.log_likelihood, posterior, expected, Messages(filtered.joint[-1], backward), is_unsafe)
