"""Whole state paths: the best one (Viterbi), or draws from the posterior. Both walk back through forward beliefs."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import Positions, closed, forward, moves_by_row
from vidstate.inference.chain.parallel_scan import parallel_scan
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.structures.base import Chain


def viterbi(chain: Chain, evidence: Array, at: Positions, schedule: Schedule) -> tuple[Array, Array]:
    """The best path's log-probability, and the path."""
    best = forward(chain, evidence, at, schedule, jnp.max)
    return best.log_likelihood, _walk_back(chain, best.filtered, at, schedule, None)


def draw_paths(chain: Chain, evidence: Array, at: Positions, schedule: Schedule, keys: Array) -> tuple[Array, Array]:
    """The log-likelihood, and (rows, keys) paths drawn from the posterior."""
    summed = forward(chain, evidence, at, schedule)
    paths = jax.vmap(lambda key: _walk_back(chain, summed.filtered, at, schedule, key), out_axes=1)(keys)
    return summed.log_likelihood, paths


def choose(belief: Array, uniform: Array | None) -> Array:
    """A flat index into a belief: its peak, or a draw made from a uniform number."""
    if uniform is None:
        return belief.argmax()
    cumulative = jnp.cumsum(jnp.exp(belief - belief.max()).ravel())
    return jnp.argmax(cumulative > uniform * cumulative[-1])


def _walk_back(chain: Chain, filtered: Array, at: Positions, schedule: Schedule, key: Array | None) -> Array:
    uniforms = None if key is None else jax.random.uniform(key, (len(filtered),), filtered.dtype)
    if chain.weights is not None:
        return jax.vmap(choose)(filtered, uniforms)
    ages, moves = filtered.shape[2], moves_by_row(chain)

    def step(later: Array, row: Any) -> tuple[Array, Array]:
        belief, moves, time, end, uniform = row
        onwards = belief + _into(chain, chain.moves if moves is None else moves, later // ages, later % ages)
        here = choose(jnp.where(end, closed(chain, belief, time), onwards), uniform)
        return here, here // ages

    out_of = None if moves is None else jnp.roll(moves, -1, axis=0)
    rows = (filtered, out_of, at.time, jnp.roll(at.starts, -1), uniforms)
    if not (length := schedule.chunk_length(len(filtered), filtered[0].size)):
        return jax.lax.scan(step, jnp.zeros((), int), rows, reverse=True)[1]

    def origins(chunk: Any) -> Array:
        return jax.vmap(lambda later: jax.lax.scan(step, later, chunk)[0])(jnp.arange(filtered[0].size))

    backwards = jax.tree.map(lambda leaf: leaf[::-1], rows)
    return parallel_scan(step, jnp.zeros((), int), backwards, length, origins, lambda later, found: found[later])[::-1]


def _into(chain: Chain, moves: Any, state: Array, age: Array) -> Array:
    """(states, ages): the log-probability of reaching one state and age in a step."""
    if chain.stay is None or chain.leave is None:
        return moves[:, state, None]
    states, ages = chain.stay.shape
    grows = (jnp.arange(states)[:, None] == state) & (jnp.minimum(jnp.arange(ages) + 1, ages - 1) == age)
    return jnp.where(age == 0, chain.leave + moves[:, state, None], jnp.where(grows, chain.stay, -jnp.inf))
