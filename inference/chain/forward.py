"""The forward pass in log space, which is right for every chain: structural zeros, durations and inputs included.

A belief is a (states, ages) array of unnormalised log-probabilities. Chains without durations have one age.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.parallel_scan import parallel_scan
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.parameters import safe_logsumexp
from vidstate.models.structures.base import Chain

Reduce = Callable[..., Array]  # log-sum-exp adds paths up; max keeps the best


class Positions(NamedTuple):
    """Where each row lies among sequences that are joined end to end."""

    time: Array  # its number within its sequence
    ends: Array  # true on the last row of each real sequence
    live: Array  # false on padding

    @property
    def starts(self) -> Array:
        return self.time == 0


class Forward(NamedTuple):
    log_likelihood: Array
    predicted: Array  # (rows, states, ages): beliefs before each row is seen
    filtered: Array  # and after


class _ScanRow(NamedTuple):
    evidence: Array
    moves: Array | None
    time: Array
    end: Array


def first_belief(chain: Chain) -> Array:
    ages = 1 if chain.stay is None else chain.stay.shape[1]
    return jnp.where(jnp.arange(ages) == 0, chain.initial[:, None], -jnp.inf)


def moves_by_row(chain: Chain) -> Array | None:
    """The transitions into each row, if they vary."""
    return chain.moves if chain.moves is not None and chain.moves.ndim == 3 else None


def predict(chain: Chain, moves: Array | None, belief: Array, start: Array, reduce: Reduce = safe_logsumexp) -> Array:
    """The belief about the next row. `moves` is that row's entry of `moves_by_row`."""
    moves = chain.moves if moves is None else moves
    if moves is None:
        return first_belief(chain)
    if len(moves) < len(chain.initial):  # from whichever state
        return moves.T
    if chain.stay is None or chain.leave is None:
        return jnp.where(start, first_belief(chain), reduce(belief + moves, axis=0)[:, None])
    entering = reduce(reduce(belief + chain.leave, axis=1)[:, None] + moves, axis=0)
    staying = belief + chain.stay
    aged = jnp.column_stack([entering, staying[:, :-2], reduce(staying[:, -2:], axis=1)])
    return jnp.where(start, first_belief(chain), aged)


def absorb(predicted: Array, evidence: Array) -> tuple[Array, Array]:
    """A belief updated by one row's log-densities, with its peak taken out so that sums stay small."""
    return _levelled(predicted + evidence[:, None])


def closed(chain: Chain, belief: Array, time: Array) -> Array:
    """A belief, given that its sequence ends here. A sequence too short for a whole visit may end at any age."""
    if chain.final is None:
        return belief
    return belief + jnp.where(time >= len(chain.final) - 1, chain.final, 0)


def forward(
    chain: Chain,
    evidence: Array,
    at: Positions,
    schedule: Schedule,
    reduce: Reduce = safe_logsumexp,
    before: Array | None = None,
) -> Forward:
    """`evidence` is (rows, states) log-densities. The compiler drops whichever results go unused.

    `before` is the belief about the row before the first, for rows that begin within a sequence.
    """
    if (weights := chain.weights) is not None:
        joint = evidence + weights
        predicted = jnp.broadcast_to(weights, joint.shape)
        return Forward(jnp.where(at.live, reduce(joint, axis=1), 0).sum(), predicted[..., None], joint[..., None])

    @partial(jax.checkpoint, prevent_cse=False)
    def step(belief: Array, row: _ScanRow) -> tuple[Array, tuple[Array, Array, Array]]:
        predicted = predict(chain, row.moves, belief, row.time == 0, reduce)
        belief, peak = absorb(predicted, row.evidence)
        return belief, (peak + jnp.where(row.end, reduce(closed(chain, belief, row.time)), 0), predicted, belief)

    rows = _ScanRow(evidence, moves_by_row(chain), at.time, at.ends)
    first = (first_belief(chain) if before is None else before).astype(jnp.result_type(evidence, chain.initial))
    if length := schedule.chunk_length(len(evidence), first.size):
        summarise, cross = partial(_passage, chain, reduce, first), partial(_cross, reduce)
        gains, predicted, filtered = parallel_scan(step, first, rows, length, summarise, cross)
    else:
        _, (gains, predicted, filtered) = jax.lax.scan(step, first, rows)
    return Forward(jnp.where(at.live, gains, 0).sum(), predicted, filtered)


def _passage(chain: Chain, reduce: Reduce, like: Array, chunk: _ScanRow) -> tuple[Array, Array]:
    """The belief after a chunk from each certain belief before it, and whether a sequence starts within it."""

    @partial(jax.checkpoint, prevent_cse=False)
    def step(beliefs: Array, row: _ScanRow) -> tuple[Array, None]:
        predicted = jax.vmap(lambda belief: predict(chain, row.moves, belief, row.time == 0, reduce))(beliefs)
        # An outlier's own size would round away the differences between the beliefs.
        return absorb(predicted, _levelled(row.evidence)[0])[0], None

    certain = jnp.log(jnp.eye(like.size, dtype=like.dtype)).reshape(-1, *like.shape)
    return jax.lax.scan(step, certain, chunk)[0], (chunk.time == 0).any()


def _cross(reduce: Reduce, belief: Array, passage: tuple[Array, Array]) -> Array:
    beliefs, restarts = passage
    return _levelled(jnp.where(restarts, beliefs[0], reduce(belief.reshape(-1, 1, 1) + beliefs, axis=0)))[0]


def _levelled(logs: Array) -> tuple[Array, Array]:
    peak = jax.lax.stop_gradient(logs.max())
    peak = jnp.where(jnp.isneginf(peak), 0, peak)
    return logs - peak, peak


def state_probabilities(belief: Array) -> Array:
    """Beliefs as probabilities of the states, whatever their age."""
    return jax.nn.softmax(belief, axis=(-2, -1)).sum(-1)


def with_labels(evidence: Array, labels: Array | None) -> Array:
    """Evidence that rules out all but the known state of each labelled row."""
    if labels is None:
        return evidence
    return jnp.where((labels[:, None] < 0) | (labels[:, None] == jnp.arange(evidence.shape[1])), evidence, -jnp.inf)
