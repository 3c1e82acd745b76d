"""Whole state paths: the best one (Viterbi), or draws from the posterior. Both walk back through forward beliefs."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.chain.forward import Positions, closed, forward, moves_by_row
from vidstate.inference.chain.forward_backward import Messages
from vidstate.inference.chain.parallel_scan import parallel_scan
from vidstate.inference.chain.schedule import Schedule
from vidstate.models.structures.base import Chain


class Walk(NamedTuple):
    log_probability: Array
    states: Array
    backward: Array  # the message to the rows before


def viterbi(chain: Chain, evidence: Array, at: Positions, schedule: Schedule, received: Messages | None = None) -> Walk:
    """The best path, with its log-probability."""
    best = forward(chain, evidence, at, schedule, jnp.max, received and received.onward)
    return Walk(
        best.log_likelihood, *_walk_back(chain, best.filtered, at, schedule, None, received and received.backward)
    )


def draw_paths(
    chain: Chain, evidence: Array, at: Positions, schedule: Schedule, keys: Array, received: Messages | None = None
) -> Walk:
    """(rows, keys) paths drawn from the posterior, with the log-likelihood. Each has a backward message of its own."""
    summed = forward(chain, evidence, at, schedule, before=received and received.onward)
    after = received and jnp.broadcast_to(received.backward, (len(keys), *summed.filtered.shape[1:]))
    walk = partial(_walk_back, chain, summed.filtered, at, schedule)
    return Walk(summed.log_likelihood, *jax.vmap(walk, out_axes=(1, 0))(keys, after))


def choose(belief: Array, uniform: Array | None) -> Array:
    """A flat index into a belief: its peak, or a draw made from a uniform number."""
    if uniform is None:
        return belief.argmax()
    cumulative = jnp.cumsum(jnp.exp(belief - belief.max()).ravel())
    return jnp.argmax(cumulative > uniform * cumulative[-1])


def _walk_back(
    chain: Chain, filtered: Array, at: Positions, schedule: Schedule, key: Array | None, after: Array | None
) -> tuple[Array, Array]:
    """The states, and the log-probabilities of reaching the first. `after` is those of the next piece's first."""
    uniforms = None if key is None else jax.random.uniform(key, (len(filtered),), filtered.dtype)
    if chain.weights is not None:
        return jax.vmap(choose)(filtered, uniforms), jnp.zeros_like(filtered[0])
    (count, states, ages), moves = filtered.shape, moves_by_row(chain)
    if chain.final is not None:
        filtered = jnp.where(at.ends[:, None, None], closed(chain, filtered, at.time[:, None, None]), filtered)
    if after is not None:
        filtered = filtered.at[-1].add(jnp.where(at.ends[-1] | ~at.live[-1], 0, after))

    def step(chain: Chain, later: Array, row: Any) -> tuple[Array, Array]:
        belief, moves, is_last, uniform = row
        into = _into(chain, chain.moves if moves is None else moves, *_divided(later, ages))
        here = choose(belief + jnp.where(is_last, 0, into), uniform)
        return here, here

    def loop(chain: Chain, rows: Any) -> tuple[Array, Array]:
        return jax.lax.scan(partial(step, chain), jnp.zeros((), int), rows, reverse=True)

    def origins(chunk: Any) -> Array:
        return jax.vmap(lambda later: jax.lax.scan(partial(step, chain), later, chunk)[0])(jnp.arange(states * ages))

    out_of = None if moves is None else jnp.roll(moves, -1, axis=0)
    rows = (filtered, out_of, jnp.append(at.starts[1:], True), uniforms)
    if length := schedule.chunk_length(count, states * ages):
        backwards, first = jax.tree.map(lambda leaf: leaf[::-1], rows), jnp.zeros((), int)
        places = parallel_scan(partial(step, chain), first, backwards, length, origins, lambda at, found: found[at])[
            ::-1
        ]
    else:
        places = (schedule.as_one_kernel(loop, states, ages) if key is None else loop)(chain, rows)[1]
    return _divided(places, ages)[0], _into(
        chain, chain.moves if moves is None else moves[0], *_divided(places[0], ages)
    )


def _divided(place: Array, ages: int) -> tuple[Array, Array]:
    return (place, jnp.zeros_like(place)) if ages == 1 else (jax.lax.div(place, ages), jax.lax.rem(place, ages))


def _into(chain: Chain, moves: Any, state: Array, age: Array) -> Array:
    """(states, ages): the log-probability of reaching one state and age in a step."""
    if chain.stay is None or chain.leave is None:
        return moves[:, state, None]
    states, ages = chain.stay.shape
    grows = (jnp.arange(states)[:, None] == state) & (jnp.minimum(jnp.arange(ages) + 1, ages - 1) == age)
    return jnp.where(age == 0, chain.leave + moves[:, state, None], jnp.where(grows, chain.stay, -jnp.inf))
