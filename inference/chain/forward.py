"""The forward pass in log space, which is right for every chain: structural zeros, durations and inputs included.

A belief is a (states, ages) array of unnormalised log-probabilities. Chains without durations have one age.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.parallel_scan import parallel_scan
from vidstate.inference.chain.schedule import MOST_FUSED_CELLS, Schedule
from vidstate.models.parameters import folded, safe_logsumexp
from vidstate.models.structures.base import Chain

Reduce = Callable[..., Array]  # log-sum-exp adds paths up; max keeps the best
Arrive = Callable[[Array, Array], Array]  # from the weights of leaving each state, and the moves, those of entering

UNROLLED_SOURCES = 16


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
    filtered: Array  # (rows, states, ages): beliefs once each row is seen


class _ScanRow(NamedTuple):
    evidence: Array
    moves: Array | None
    time: Array


def first_belief(chain: Chain) -> Array:
    ages = 1 if chain.stay is None else chain.stay.shape[1]
    return jnp.where(jnp.arange(ages) == 0, chain.initial[:, None], -jnp.inf)


def moves_by_row(chain: Chain) -> Array | None:
    """The transitions into each row, if they vary."""
    return chain.moves if chain.moves is not None and chain.moves.ndim == 3 else None


def predict(
    chain: Chain,
    moves: Array | None,
    belief: Array,
    start: Array,
    reduce: Reduce = safe_logsumexp,
    arrive: Arrive | None = None,
) -> Array:
    """The belief about the next row. `moves` is that row's entry of `moves_by_row`."""
    arrive = arrive or partial(_from_all, reduce)
    moves = chain.moves if moves is None else moves
    if moves is None:
        return first_belief(chain)
    if chain.weights is not None:
        return moves.T
    if chain.stay is None or chain.leave is None:
        return jnp.where(start, first_belief(chain), arrive(belief[:, 0], moves)[:, None])
    entering = arrive(reduce(belief + chain.leave, axis=1), moves)
    staying = belief + chain.stay
    aged = jnp.column_stack([entering, staying[:, :-2], reduce(staying[:, -2:], axis=1)])
    return jnp.where(start, first_belief(chain), aged)


def _from_all(reduce: Reduce, leaving: Array, moves: Array) -> Array:
    return reduce(leaving[:, None] + moves, axis=0)


def _from_each_in_turn(reduce: Reduce, leaving: Array, moves: Array) -> Array:
    """For a loop that is compiled whole, where it vectorises over the targets and needs no large reduction."""
    pair = _larger if reduce is jnp.max else lambda *two: reduce(jnp.stack(two), axis=0)
    if reduce is not jnp.max and moves.size <= MOST_FUSED_CELLS:
        return _from_all(reduce, leaving, moves)
    first = leaving[0] + moves[0]
    return jax.lax.fori_loop(
        1, len(moves), lambda i, best: pair(best, leaving[i] + moves[i]), first, unroll=UNROLLED_SOURCES
    )


def _larger(first: Array, second: Array) -> Array:
    """Quicker than `maximum`, which must look for NaN."""
    return jnp.where(first > second, first, second)


def _along_diagonals(offsets: tuple[int, ...], reduce: Reduce, leaving: Array, bands: Array) -> Array:
    """`bands[k, j]` is the move into state j from `offsets[k]` states before it."""
    return reduce(jnp.stack([jnp.roll(leaving, offset) for offset in offsets]) + bands, axis=0)


def _bands(offsets: tuple[int, ...], moves: Array) -> Array:
    targets = np.arange(moves.shape[-1])
    sources = targets - np.array(offsets)[:, None]
    return jnp.where(sources >= 0, moves[..., sources % len(targets), targets], -jnp.inf)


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
        return Forward(jnp.where(at.live, reduce(joint, axis=1), 0).sum(), joint[..., None])

    first = (first_belief(chain) if before is None else before).astype(jnp.result_type(evidence, chain.initial))
    length = schedule.chunk_length(len(evidence), first.size)
    arrive = partial(_from_each_in_turn if schedule.fused and not schedule.accelerator else _from_all, reduce)
    if schedule.diagonals and not length:
        chain = chain._replace(moves=_bands(schedule.diagonals, chain.moves))  # type: ignore[arg-type]
        arrive = partial(_along_diagonals, schedule.diagonals, reduce)

    def loop(chain: Chain, first: Array, rows: _ScanRow) -> tuple[Array, Array]:
        def step(belief: Array, row: _ScanRow) -> tuple[Array, tuple[Array, Array]]:
            belief, peak = absorb(predict(chain, row.moves, belief, row.time == 0, reduce, arrive), row.evidence)
            return belief, (peak, belief)

        # A derivative would otherwise keep a matrix for each row.
        saving = step if schedule.diagonals else jax.checkpoint(step, prevent_cse=False)
        if length:
            return parallel_scan(
                saving, first, rows, length, partial(_passage, chain, reduce, first), partial(_cross, reduce)
            )
        return jax.lax.scan(saving, first, rows)[1]

    rows = _ScanRow(evidence, moves_by_row(chain), at.time)
    peaks, filtered = schedule.as_one_kernel(loop, *first.shape, reversible=True)(chain, first, rows)
    closing = reduce(closed(chain, filtered, at.time[:, None, None]).reshape(len(filtered), -1), axis=1)
    return Forward(jnp.where(at.live, peaks + jnp.where(at.ends, closing, 0), 0).sum(), filtered)


def predictions(chain: Chain, filtered: Array, at: Positions, before: Array) -> Array:
    """The belief about each row before it is seen. `before` is that about the row before the first."""
    earlier = jnp.concatenate([before[None], filtered[:-1]])
    return jax.vmap(partial(predict, chain))(moves_by_row(chain), earlier, at.starts)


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
    peak = folded(jnp.maximum, folded(jnp.maximum, belief, axis=-1), axis=-1)
    weights = folded(jnp.add, jnp.exp(belief - jax.lax.stop_gradient(peak)[..., None, None]), axis=-1)
    return weights / folded(jnp.add, weights, axis=-1)[..., None]


def with_labels(evidence: Array, labels: Array | None) -> Array:
    """Evidence that rules out all but the known state of each labelled row."""
    if labels is None:
        return evidence
    return jnp.where((labels[:, None] < 0) | (labels[:, None] == jnp.arange(evidence.shape[1])), evidence, -jnp.inf)
