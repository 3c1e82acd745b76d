"""The forward pass in log space, which is right for every chain: structural zeros, durations and inputs included.

A belief is a (states, ages) array of unnormalised log-probabilities. Chains without durations have one age.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.batch import Batch
from vidstate.models.model import Chain
from vidstate.models.parameters import safe_logsumexp

Reduce = Callable[..., Array]  # log-sum-exp adds paths up; max keeps the best


class Forward(NamedTuple):
    log_likelihood: Array
    predicted: Array  # (rows, states, ages): beliefs before each row is seen
    filtered: Array  # and after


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
    if chain.stay is None or chain.leave is None:
        return jnp.where(start, first_belief(chain), reduce(belief + moves, axis=0)[:, None])
    entering = reduce(reduce(belief + chain.leave, axis=1)[:, None] + moves, axis=0)
    staying = belief + chain.stay
    aged = jnp.column_stack([entering, staying[:, :-2], reduce(staying[:, -2:], axis=1)])
    return jnp.where(start, first_belief(chain), aged)


def absorb(predicted: Array, evidence: Array) -> tuple[Array, Array]:
    """A belief updated by one row's log-densities, with its peak taken out so that sums stay small."""
    belief = predicted + evidence[:, None]
    peak = jax.lax.stop_gradient(belief.max())
    peak = jnp.where(jnp.isneginf(peak), 0, peak)
    return belief - peak, peak


def closed(chain: Chain, belief: Array, time: Array) -> Array:
    """A belief, given that its sequence ends here. A sequence too short for a whole visit may end at any age."""
    if chain.final is None:
        return belief
    return belief + jnp.where(time >= len(chain.final) - 1, chain.final, 0)


def forward(chain: Chain, evidence: Array, batch: Batch, reduce: Reduce = safe_logsumexp) -> Forward:
    """`evidence` is (rows, states) log-densities. The compiler drops whichever results go unused."""
    if chain.moves is None:
        joint = evidence + chain.initial
        predicted = jnp.broadcast_to(chain.initial, joint.shape)
        return Forward(jnp.where(batch.live, reduce(joint, axis=1), 0).sum(), predicted[..., None], joint[..., None])

    def step(belief: Array, row: Any) -> tuple[Array, tuple[Array, Array, Array]]:
        evidence, moves, time, end = row
        predicted = predict(chain, moves, belief, time == 0, reduce)
        belief, peak = absorb(predicted, evidence)
        return belief, (peak + jnp.where(end, reduce(closed(chain, belief, time)), 0), predicted, belief)

    rows = (evidence, moves_by_row(chain), batch.rows.given.time, batch.ends)
    start = first_belief(chain).astype(jnp.result_type(evidence, chain.initial))
    _, (gains, predicted, filtered) = jax.lax.scan(jax.checkpoint(step, prevent_cse=False), start, rows)
    return Forward(jnp.where(batch.live, gains, 0).sum(), predicted, filtered)


def state_probabilities(belief: Array) -> Array:
    """Beliefs as probabilities of the states, whatever their age."""
    return jax.nn.softmax(belief, axis=(-2, -1)).sum(-1)


def with_labels(evidence: Array, labels: Array | None) -> Array:
    """Evidence that rules out all but the known state of each labelled row."""
    if labels is None:
        return evidence
    return jnp.where((labels[:, None] < 0) | (labels[:, None] == jnp.arange(evidence.shape[1])), evidence, -jnp.inf)
