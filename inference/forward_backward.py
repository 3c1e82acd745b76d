"""The E-step: posteriors of the states and expected counts of the chain. Kernels take arrays, never a model."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.batch import Batch
from vidstate.inference.forward import forward
from vidstate.models.model import LEAST_DENSE, Chain

MAX_FUSED_STATES = 24  # up to here a fused multiply-and-add beats a call to a matrix product


class Smoothed(NamedTuple):
    log_likelihood: Array
    posterior: Array  # (rows, states), zero on padding
    expected: Chain  # how often each entry of the chain is used


def smooth(chain: Chain, evidence: Array, batch: Batch, dense: bool) -> Smoothed:
    """`dense` is the model's `is_dense()`."""
    if chain.moves is None:
        return _independent(chain, evidence, batch)
    return _scaled(chain, chain.moves, evidence, batch) if dense else _log_space(chain, evidence, batch)


def _independent(chain: Chain, evidence: Array, batch: Batch) -> Smoothed:
    likelihoods, peak = _exponentiated(evidence + chain.initial)
    total = likelihoods.sum(1)
    posterior = likelihoods * (batch.live / total)[:, None]
    return Smoothed(_total(total, peak, batch), posterior, Chain(posterior.sum(0)))


def _log_space(chain: Chain, evidence: Array, batch: Batch) -> Smoothed:
    """The backward pass is the forward one's derivative: d log L / d log p is the expected use of p."""
    log_likelihood, (expected, posterior) = jax.value_and_grad(
        lambda chain, evidence: forward(chain, evidence, batch).log_likelihood, argnums=(0, 1)
    )(chain, evidence)
    return Smoothed(log_likelihood, posterior, expected)


def _scaled(chain: Chain, moves: Array, evidence: Array, batch: Batch) -> Smoothed:
    """Rescaled products, several times faster than logarithms and right only while no transition is tiny.

    Start probabilities may be zero: they join the first row's evidence before it leaves log space.
    """
    starts = batch.starts
    likelihoods, peak = _exponentiated(evidence + jnp.where(starts[:, None], chain.initial, 0))
    transitions = jnp.maximum(jnp.exp(moves), LEAST_DENSE)
    reverse = transitions.T

    def forwards(belief: Array, row: Any) -> tuple[Array, Any]:
        likelihood, start = row
        joint = jnp.where(start, 1, _times(belief, transitions)) * likelihood
        total = joint.sum()
        return joint / total, (joint / total, total)

    def backwards(later: Array, row: Any) -> tuple[Array, Array]:
        ratio, end = row
        message = jnp.where(end, 1, _times(later, reverse))
        return ratio * message, message

    ones = jnp.ones_like(chain.initial)
    _, (filtered, totals) = jax.lax.scan(forwards, ones, (likelihoods, starts))
    ratios = likelihoods / totals[:, None]
    _, messages = jax.lax.scan(backwards, ones, (ratios, jnp.roll(starts, -1)), reverse=True)
    posterior = filtered * messages * batch.live[:, None]
    arrivals = jnp.where(starts[1:, None], 0, (ratios * messages)[1:])
    expected = Chain(starts.astype(float) @ posterior, jnp.exp(moves) * (filtered[:-1].T @ arrivals))
    return Smoothed(_total(totals, peak, batch), posterior, expected)


def _times(vector: Array, matrix: Array) -> Array:
    return (vector[:, None] * matrix).sum(0) if len(vector) <= MAX_FUSED_STATES else vector @ matrix


def _exponentiated(log_values: Array) -> tuple[Array, Array]:
    peak = log_values.max(1)
    return jnp.exp(log_values - peak[:, None]), peak


def _total(totals: Array, peak: Array, batch: Batch) -> Array:
    return jnp.where(batch.live, jnp.where(jnp.isneginf(peak), peak, jnp.log(totals) + peak), 0).sum()
