"""Forward-backward: posteriors of the states, and expected counts of the chain."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import Positions, first_belief, forward
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.structures.base import LEAST_DENSE, Chain

MAX_FUSED_STATES = 24  # up to here a fused multiply-and-add beats a call to a matrix product


class Messages(NamedTuple):
    """What one piece of a sequence tells its neighbours. Each is (states, ages), in the kernel's own terms."""

    onward: Array
    backward: Array


class Smoothed(NamedTuple):
    log_likelihood: Array
    posterior: Array  # (rows, states), zero on padding
    expected: Chain  # how often each entry of the chain is used
    sent: Messages


def silence(chain: Chain) -> Messages:
    """What whole sequences receive."""
    return Messages(*[jnp.zeros_like(first_belief(chain))] * 2)


def smooth(
    chain: Chain, evidence: Array, at: Positions, schedule: Schedule, received: Messages | None = None
) -> Smoothed:
    if (weights := chain.weights) is not None:
        return _independent(chain, evidence + weights, at)
    kernel = _scaled if schedule.scaled and not schedule.chunk_length(*evidence.shape) else _log_space
    return kernel(chain, evidence, at, schedule, received or silence(chain))


def _independent(chain: Chain, joint: Array, at: Positions) -> Smoothed:
    likelihoods, peak = _exponentiated(joint)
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
    """Rescaled products, several times faster than logarithms and right only while no transition is tiny.

    States that nothing leads to are padding, and may not have the highest evidence alone.
    """
    moves = chain.moves
    assert moves is not None
    transitions = jnp.where(moves > -jnp.inf, jnp.maximum(jnp.exp(moves), LEAST_DENSE), 0)
    # Tiny start probabilities join the evidence before it leaves log space, which costs a pass over it.
    is_tiny = ((jnp.exp(chain.initial) < LEAST_DENSE) & transitions.any(0)).any()
    initial = jnp.where(is_tiny, 1, jnp.exp(chain.initial))
    likelihoods, peak = jax.lax.cond(
        is_tiny,
        lambda: _exponentiated(evidence + jnp.where(at.starts[:, None], chain.initial, 0)),
        lambda: _exponentiated(evidence),
    )
    compiled = schedule.as_one_kernel if len(moves) <= MAX_FUSED_STATES else lambda loop: loop
    joint, totals = compiled(_filter)(initial, transitions, received.onward[:, 0], likelihoods, at.starts)
    rows = (likelihoods, joint, at.live / totals, at.ends)
    backward, (posterior, arrivals) = compiled(_smoother)(transitions.T, received.backward[:, 0], rows)
    expected = Chain(at.starts.astype(float) @ posterior, jnp.exp(moves) * (joint.T @ arrivals))
    return Smoothed(
        total_gain(totals, peak, at.live), posterior, expected, Messages(joint[-1, :, None], backward[:, None])
    )


def _filter(
    initial: Array, transitions: Array, before: Array, likelihoods: Array, starts: Array
) -> tuple[Array, Array]:
    """The probability of each row and its state given the rows before, and of the row alone."""

    def step(joint: Array, row: Any) -> tuple[Array, Any]:
        likelihood, start = row
        total = joint.sum()  # of the row before, so that the sum and the product need not wait for each other
        joint = jnp.where(start, initial * likelihood, _times(joint, transitions) * (likelihood / total))
        return joint, (joint, total)

    last, (joint, totals) = jax.lax.scan(step, before, (likelihoods, starts))
    return joint, jnp.append(totals[1:], last.sum())


def _smoother(reverse: Array, after: Array, rows: Any) -> Any:
    """Each row's posterior, and the weight of arriving in each state at the next row."""

    def step(later: Array, row: Any) -> tuple[Array, Any]:
        likelihood, joint, scale, end = row
        arrival = jnp.where(end, 0, later * scale)
        message = jnp.where(end, scale, _times(arrival, reverse))
        return message * likelihood, (joint * message, arrival)

    return jax.lax.scan(step, after, rows, reverse=True)


def _times(vector: Array, matrix: Array) -> Array:
    return (vector[:, None] * matrix).sum(0) if len(vector) <= MAX_FUSED_STATES else vector @ matrix


def _exponentiated(log_values: Array) -> tuple[Array, Array]:
    peak = log_values.max(1)
    return jnp.exp(log_values - peak[:, None]), peak


def total_gain(totals: Array, peak: Array, live: Array) -> Array:
    """The log-likelihood, from each row's probability and the logarithm that it was divided by."""
    return jnp.where(live, jnp.where(jnp.isneginf(peak), peak, jnp.log(totals) + peak), 0).sum()
