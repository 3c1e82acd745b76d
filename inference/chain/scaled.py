"""Forward-backward by rescaled products, several times faster than by logarithms, with a check that it was safe.

A belief too small for a float would be lost, though later rows might have made it the likeliest. So each belief gains
`FLOOR` at every row, and the backward pass adds up the posterior probability that flows through those additions.
Results are exact to within that leak. Beliefs are (states, ages).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import Positions, closed, first_belief, moves_by_row
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.structures.base import Chain

FLOOR = 1e-230
MOST_LEAK = 1e-14
LEAST_TOTAL = 1e-75  # below it, products that are rescaled only afterwards could lose more than the floor
MOST_COUNTED_STATES = 5  # up to here, moves are counted within the loop
MOST_SUMMED_STATES = 16  # up to here a fused multiply-and-add beats a matrix product


class Filtered(NamedTuple):
    joint: Array  # (rows, states, ages): the probability of each row and its state, given the rows before
    totals: Array  # and of the row alone
    likelihoods: Array  # (rows, states), over each row's greatest
    log_likelihood: Array

    @property
    def is_unsafe(self) -> Array:
        """For a chain without ages. If it is dense, no later rows favour a belief enough for anything to leak."""
        return self.totals.min() < LEAST_TOTAL


class _Row(NamedTuple):
    likelihood: Array
    moves: Array | None
    time: Array
    end: Array


def scaled_filter(chain: Chain, evidence: Array, at: Positions, schedule: Schedule, before: Array) -> Filtered:
    likelihoods, peak = exponentiated(evidence)
    linear, rows = _linear(chain, likelihoods, at)
    loop = schedule.as_one_kernel(_filter, *before.shape)
    joint, totals = loop(linear, jnp.exp(first_belief(chain)), before, rows)
    return Filtered(joint, totals, likelihoods, total_gain(totals, peak, at.live))


def scaled_smoother(
    chain: Chain, filtered: Filtered, at: Positions, schedule: Schedule, after: Array
) -> tuple[Array, Chain, Array, Array]:
    """The posterior, the expected counts, the message to earlier rows, and whether too much leaked."""
    linear, rows = _linear(chain, filtered.likelihoods, at)
    loop = schedule.as_one_kernel(_smoother, *after.shape)
    (sent, leak, counts), (posterior, leaving, arriving) = loop(
        linear, after, rows, filtered.joint, at.live / filtered.totals
    )
    leaving = filtered.joint[..., 0] if leaving is None else leaving
    if rows.moves is not None:
        moves = rows.moves * jnp.roll(leaving, 1, axis=0)[:, :, None] * jnp.roll(arriving, 1, axis=0)[:, None]
    else:
        moves = linear.moves * (leaving.T @ arriving if counts.moves is None else counts.moves)
    stay, leave = jax.tree.map(jnp.multiply, (counts.stay, counts.leave), (linear.stay, linear.leave))
    expected = Chain(counts.initial, moves, stay, leave, jax.tree.map(jnp.zeros_like, chain.final))
    return posterior, expected, sent, (leak * FLOOR > MOST_LEAK) | (chain.stay is None and filtered.is_unsafe)


def _linear(chain: Chain, likelihoods: Array, at: Positions) -> tuple[Any, _Row]:
    """Probabilities in place of their logarithms: the constant ones, and each row's. `final` stays as it is."""
    linear = jax.tree.map(jnp.exp, chain._replace(final=None))._replace(final=chain.final)
    by_row = moves_by_row(linear)
    return linear if by_row is None else linear._replace(moves=None), _Row(likelihoods, by_row, at.time, at.ends)


def _weights(chain: Chain, row: _Row) -> Array:
    """The row's likelihood, and zero at the ages at which a sequence that ends here may not."""
    if chain.final is None:
        return row.likelihood[:, None]
    return row.likelihood[:, None] * (~row.end | (closed(chain, jnp.zeros(()), row.time) == 0))


def _filter(chain: Any, first: Array, before: Array, rows: _Row) -> tuple[Array, Array]:
    def step(joint: Array, row: _Row) -> tuple[Array, Any]:
        total = joint.sum()  # of the row before, so that the sum and the product need not wait for each other
        moves = chain.moves if row.moves is None else row.moves
        if chain.stay is None:
            predicted = _times(joint[:, 0], moves)[:, None] * (1 / total)
        else:
            joint *= 1 / total
            staying = joint * chain.stay
            entering = _times((joint * chain.leave).sum(1), moves)
            predicted = jnp.column_stack([entering, staying[:, :-2], staying[:, -2] + staying[:, -1]])
        joint = jnp.where(row.time == 0, first, predicted) * _weights(chain, row) + FLOOR
        return joint, (joint, total)

    last, (joint, totals) = jax.lax.scan(step, before, rows, unroll=_unrolled(before, len(rows.time)))
    return joint, jnp.append(totals[1:], last.sum())


def _smoother(chain: Any, after: Array, rows: _Row, joint: Array, scales: Array) -> Any:
    """For each row its posterior, and the weights of leaving each state there and of entering each at the next."""
    reverse = None if chain.moves is None else chain.moves.T
    rows = rows._replace(moves=None if rows.moves is None else jnp.roll(rows.moves, -1, axis=0).mT)
    counts_moves = chain.moves is not None and len(after) <= MOST_COUNTED_STATES

    def step(carry: Any, entry: Any) -> tuple[Any, Any]:
        (later, leak, counts), (row, joint, scale) = carry, entry
        going, leaving = jnp.where(row.end, 0, scale), joint[:, 0]  # the weight of there being a next row
        message = _times(later[:, 0], reverse if row.moves is None else row.moves)[:, None]
        if chain.stay is not None:
            older, leaving = jnp.column_stack([later[:, 1:], later[:, -1]]), (joint * chain.leave).sum(1)
            counts = counts._replace(
                stay=counts.stay + joint * going * older, leave=counts.leave + joint * (going * message)
            )
            message = chain.stay * older + chain.leave * message
        message = jnp.where(row.end, scale, message * scale)
        posterior, arriving = ((joint - FLOOR) * message).sum(1), later[:, 0] * going
        counts = counts._replace(initial=counts.initial + jnp.where(row.time == 0, posterior, 0))
        if counts_moves:
            counts, leaving, arriving = counts._replace(moves=counts.moves + leaving[:, None] * arriving), None, None
        by_row = (posterior, None if chain.stay is None else leaving, arriving)
        return (message * _weights(chain, row), leak + message, counts), by_row

    none = jax.tree.map(jnp.zeros_like, chain._replace(moves=chain.moves if counts_moves else None, final=None))
    first, rows = (after, jnp.zeros_like(after), none), (rows, joint, scales)  # type: ignore[assignment]
    (sent, leak, counts), by_row = jax.lax.scan(step, first, rows, reverse=True, unroll=_unrolled(after, len(scales)))
    return (sent, leak.sum(), counts), by_row


def _unrolled(belief: Array, rows: int) -> int:
    """Steps to each turn of the loop. More are quicker for a few states, and take longer to compile."""
    return 1 if rows < 2**14 or belief.size > 12 else 4 if belief.size <= 3 else 2


def _times(vector: Array, matrix: Any) -> Array:
    return (vector[:, None] * matrix).sum(0) if len(vector) <= MOST_SUMMED_STATES else vector @ matrix


def exponentiated(log_values: Array) -> tuple[Array, Array]:
    peak = log_values.max(1)
    return jnp.exp(log_values - peak[:, None]), peak


def total_gain(totals: Array, peak: Array, live: Array) -> Array:
    """The log-likelihood, from each row's probability and the logarithm that it was divided by."""
    return jnp.where(live, jnp.where(jnp.isneginf(peak), peak, jnp.log(totals) + peak), 0).sum()
