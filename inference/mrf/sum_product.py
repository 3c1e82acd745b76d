"""Sum-product as whole arrays: the iteration in JAX, which can be traced, and ln Z from the messages of either kind.

Edges are the last axis of every array here, which is what lets XLA vectorise over them.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from vidstate.inference.mrf.bp_kernels import Exchange
from vidstate.inference.mrf.problem import Problem, add_up, held_constant
from vidstate.models.parameters import namespace

Pair = tuple[Any, Any]  # one (c, edges) array for the edges' earlier nodes, and one for their later nodes


class TracedExchange(NamedTuple):
    """The state of the iteration in JAX. An `Exchange` has the same fields."""

    problem: Problem  # not a batch
    shares: np.ndarray  # (edges,)
    messages: Pair

    @property
    def beliefs(self) -> Any:
        """(nodes, c)"""
        (first, second, unary, *_), shares, (to_first, to_second) = self
        from_later = add_up(len(unary), first, (shares * to_first).T, axis=0)
        return unary + from_later + add_up(len(unary), second, (shares * to_second).T, axis=0)


State = TracedExchange | Exchange


def propagate(problem: Problem, shares: np.ndarray, damping: float, iterations: int) -> TracedExchange:
    """Run every iteration under a trace. A gradient stores each step's messages and no more."""
    problem = jax.tree.map(jnp.asarray, problem)

    @jax.checkpoint
    def step(messages: Pair, _: None) -> tuple[Pair, None]:
        cavities = _cavities(problem, TracedExchange(problem, shares, messages).beliefs, messages)
        return jax.tree.map(damped, messages, _send(problem, shares, cavities)), None

    def damped(old: Any, new: Any) -> Any:
        """The shift must be differentiated too, or the constant in each message's gradient grows round every loop."""
        return damping * old + (1 - damping) * (new - new.min(axis=0))

    silence = jnp.zeros((problem.unary.shape[1], len(shares)), problem.unary.dtype)
    return TracedExchange(problem, shares, lax.scan(step, (silence, silence), length=iterations)[0])


def node_marginals(state: State) -> Any:
    beliefs = state.beliefs
    odds = namespace(beliefs).exp(held_constant(beliefs.min(axis=1, keepdims=True)) - beliefs)
    return odds / odds.sum(axis=1, keepdims=True)


def log_partition(state: State) -> tuple[Any, Any]:
    """The estimate of ln Z that the messages give, and what makes it a bound if the shares come from forests.

    Summed from the leaves, a forest's partition function grows at each edge by no more than the largest ratio of the
    edge's marginal to its node's. That ratio is 1 once the messages have settled.
    """
    problem, shares, messages, beliefs = state.problem, state.shares, state.messages, state.beliefs
    xp, ends, cavities = namespace(beliefs), (problem.first, problem.second), _cavities(problem, beliefs, messages)
    proposed = _send(problem, shares, cavities)
    nodes, edges = -_soft_least(beliefs.T), -_soft_least(cavities[0] + proposed[0])
    log_ratios = [
        xp.where(xp.isinf(cavity), -xp.inf, old - new).max(axis=0) + nodes[end] - edges
        for cavity, old, new, end in zip(cavities, messages, proposed, ends, strict=True)
    ]
    estimate = nodes.sum() + xp.sum(shares * (edges - nodes[ends[0]] - nodes[ends[1]]))
    return estimate, xp.sum(shares * xp.maximum(*log_ratios))


def _cavities(problem: Problem, beliefs: Any, messages: Pair) -> Pair:
    """What each end of an edge believes, leaving out what the other end told it."""
    return beliefs[problem.first].T - messages[0], beliefs[problem.second].T - messages[1]


def _send(problem: Problem, shares: np.ndarray, cavities: Pair) -> Pair:
    tables = problem.shared if len(problem.shared) else problem.own
    weights = problem.weights.T / shares

    def across(near: Any, tables: Any, label: Any) -> Any:
        """Each edge's costs at its far end, given a label at its near end. The table counts over the edge's share."""
        if not len(problem.shared):
            return near[label] + tables[:, label].T / shares
        return sum((weights[k] * tables[k, label][:, None] for k in range(len(tables))), near[label])

    to_first = _soft_fold(partial(across, cavities[1], tables.swapaxes(1, 2)), cavities[0])
    return to_first, _soft_fold(partial(across, cavities[0], tables), cavities[1])


def _soft_least(costs: Any) -> Any:
    """Minus the logarithm of the sum of exp(-cost), along the first axis."""
    xp, least = namespace(costs), held_constant(costs.min(axis=0))
    return least - xp.log(xp.exp(least - costs).sum(axis=0))


def _soft_fold(costs_of: Callable, like: Any) -> Any:
    """`_soft_least` of `costs_of(label)`, a label at a time, so that no (c, c, edges) array is ever made."""
    xp, n_labels = namespace(like), len(like)

    def fold(combine: Callable, start: float) -> Any:
        def add(label: Any, result: Any) -> Any:
            return combine(result, costs_of(label))

        if xp is np:
            return reduce(lambda result, label: add(label, result), range(n_labels), start)
        return lax.fori_loop(0, n_labels, add, jnp.full_like(like, start))

    least = held_constant(fold(xp.minimum, np.inf))
    return least - xp.log(fold(lambda total, cost: total + xp.exp(least - cost), 0))
