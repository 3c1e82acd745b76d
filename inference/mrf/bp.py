"""Belief propagation with all messages sent at once: loopy, and tree-reweighted (Wainwright et al., 2005).

The two differ in one weight for each edge, its share. Messages are costs: minus the logarithms of the usual ones.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from vidstate.inference.mrf.graph import forest_shares
from vidstate.inference.mrf.problem import Problem
from vidstate.inference.mrf.solver import Progress, Solver
from vidstate.models.parameters import is_traced

SMALL_BUCKETS = (32, 128, 512, 2048, 8192)  # coarse, because a small problem takes longer to compile than to run
UNROLLED_LABELS = 16  # XLA fuses this many rows of the tables into one pass over the messages

Pair = tuple[Array, Array]  # one (edges, c) array for the edges' earlier nodes, and one for their later nodes


class Propagation(NamedTuple):
    problem: Problem  # padded
    shares: Any  # (edges, 1)
    messages: Any  # a Pair

    def batch_axes(self) -> "Propagation":
        return Propagation(self.problem.batch_axes(), None, 0)


class BeliefPropagation(Solver):
    damping: eqx.AbstractVar[float]

    def __check_init__(self) -> None:
        if not 0 <= self.damping < 1:
            raise ValueError(f"damping must be at least 0 and less than 1, not {self.damping}")

    @abstractmethod
    def shares(self, problem: Problem) -> np.ndarray: ...

    def start(self, problem: Problem) -> Propagation:
        padded = _padded(problem)
        shares = np.ones((len(padded.first), 1))
        shares[: len(problem.first), 0] = self.shares(problem)
        silence = np.zeros((*padded.unary.shape[:-2], len(shares), padded.unary.shape[-1]))
        return jax.device_put(Propagation(padded, shares, (silence, silence)))

    def step(self, problem: Problem, state: Propagation) -> tuple[Propagation, Progress]:
        return self._advance(_minimise, state)

    def soft_step(self, problem: Problem, state: Propagation) -> tuple[Propagation, Progress]:
        """One iteration of sum-product, where `step` is one of max-product."""
        return self._advance(_soft_minimise, state)

    def _advance(self, across: Callable, state: Propagation) -> tuple[Propagation, Progress]:
        messages, change = _damped_messages(across, state, self.damping)
        return state._replace(messages=messages), Progress(change=change)

    def outlook(self, problem: Problem, state: Propagation) -> np.ndarray:
        return np.array(_outlook(state))[: len(problem.unary)]

    @abstractmethod
    def log_partition(self, state: Propagation) -> Array: ...


class LoopyBP(BeliefPropagation):
    """Max-product in `solve` and sum-product in `marginals`. It is exact on trees, and elsewhere gives no bound.

    Each step keeps the share `damping` of the old message. It stops when no message would change by as much as
    `tolerance`; `tolerance=0` runs every iteration. `polish` ends `solve` with a local search.
    """

    max_iterations: int = 500
    tolerance: float = 1e-9
    damping: float = 0.5
    polish: bool = False

    def shares(self, problem: Problem) -> np.ndarray:
        return np.ones(len(problem.first))

    def log_partition(self, state: Propagation) -> Array:
        return _log_partition(state)[0]


class TreeReweightedBP(BeliefPropagation):
    """Belief propagation on a mixture of spanning forests, with the options of `LoopyBP`.

    Its marginals have one fixed point, and its `log_partition` is an upper bound whether or not it has converged.
    """

    max_iterations: int = 2000
    tolerance: float = 1e-9
    damping: float = 0.3
    polish: bool = False

    def shares(self, problem: Problem) -> np.ndarray:
        return forest_shares(problem.unary.shape[-2], problem.first, problem.second)

    def log_partition(self, state: Propagation) -> Array:
        estimate, allowance = _log_partition(state)
        return estimate + allowance


def _bucket(size: int) -> int:
    """A larger size that similar problems share, and so their compilation. Large ones have four to a doubling."""
    step = 2 ** max(size.bit_length() - 3, 0)
    return next((bucket for bucket in SMALL_BUCKETS if bucket > size), (size // step + 1) * step)


def _padded(problem: Problem) -> Problem:
    """Add nodes of one label, and free edges from the last of them to itself. Neither changes any result."""
    n_nodes, n_labels = problem.unary.shape[-2:]
    size, extra = _bucket(n_nodes), _bucket(len(problem.first)) - len(problem.first)
    forbidden = (np.arange(size) >= n_nodes)[:, None] & (np.arange(n_labels) > 0)
    first, second = (np.pad(ends.astype(np.int32), (0, extra), constant_values=size - 1) for ends in problem[:2])
    unary = _extend(problem.unary, size - n_nodes, axis=-2) + np.where(forbidden, np.inf, 0)
    own = problem.own if len(problem.shared) else _extend(problem.own, extra, axis=-3)
    return Problem(first, second, unary, _extend(problem.weights, extra, axis=-2), problem.shared, own)


def _extend(values: Any, extra: int, axis: int) -> Any:
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, extra)
    return jnp.pad(values, widths) if is_traced(values) else np.pad(values, widths)


def _each(function: Callable[[Propagation], Any], state: Propagation) -> Any:
    """`function` of the problem, or of each problem of a batch."""
    return jax.vmap(function, (state.batch_axes(),))(state) if state.problem.unary.ndim == 3 else function(state)


@partial(jax.jit, static_argnums=0)
def _damped_messages(across: Callable, state: Propagation, damping: float) -> tuple[Pair, Array]:
    proposed = _each(lambda one: _send(across, one, _cavities(one, _beliefs(one))), state)
    moves = jax.tree.map(lambda new, old: new - _least(new) - old, proposed, state.messages)
    messages = jax.tree.map(lambda old, move: old + (1 - damping) * move, state.messages, moves)
    return messages, jnp.maximum(jnp.abs(moves[0]), jnp.abs(moves[1])).max()


def _least(messages: Array) -> Array:
    return lax.stop_gradient(messages.min(axis=-1, keepdims=True))


@jax.jit
def _outlook(state: Propagation) -> Array:
    return state.problem.unary.at[state.problem.first].add(state.shares * state.messages[0])


@jax.jit
def node_marginals(state: Propagation) -> Array:
    return jax.nn.softmax(-_each(_beliefs, state))


@jax.jit
def _log_partition(state: Propagation) -> tuple[Array, Array]:
    return _each(_estimate_and_allowance, state)


def _estimate_and_allowance(state: Propagation) -> tuple[Array, Array]:
    """The estimate of ln Z that the messages give, and what makes it a bound if the shares come from forests.

    Summed from the leaves, a forest's partition function grows at each edge by no more than the largest ratio of the
    edge's marginal to its node's. That ratio is 1 once the messages have settled.
    """
    ends, beliefs = (state.problem.first, state.problem.second), _beliefs(state)
    cavities = _cavities(state, beliefs)
    proposed = _send(_soft_minimise, state, cavities)
    nodes = jax.nn.logsumexp(-beliefs, axis=-1)
    edges = jax.nn.logsumexp(-cavities[0] - proposed[0], axis=-1)
    log_ratios = [
        jnp.where(jnp.isinf(cavity), -jnp.inf, old - new).max(axis=-1) + nodes[end] - edges
        for cavity, old, new, end in zip(cavities, state.messages, proposed, ends, strict=True)
    ]
    shares = state.shares[:, 0]
    estimate = nodes.sum() + jnp.sum(shares * (edges - nodes[ends[0]] - nodes[ends[1]]))
    return estimate, jnp.sum(shares * jnp.maximum(*log_ratios))


def _beliefs(state: Propagation) -> Array:
    problem, shares, (to_first, to_second) = state
    return problem.unary.at[problem.first].add(shares * to_first).at[problem.second].add(shares * to_second)


def _cavities(state: Propagation, beliefs: Array) -> Pair:
    """What each end of an edge believes, leaving out what the other end told it."""
    return beliefs[state.problem.first] - state.messages[0], beliefs[state.problem.second] - state.messages[1]


def _send(across: Callable, state: Propagation, cavities: Pair) -> Pair:
    return across(cavities[1], partial(_row, state, -1)), across(cavities[0], partial(_row, state, -2))


def _row(state: Propagation, axis: int, label: Array) -> Array:
    """Each edge's costs at its far end, over its share, given a label at the near end: the tables' `axis`."""
    problem = state.problem
    if not len(problem.shared):
        return lax.dynamic_index_in_dim(problem.own, label, axis, keepdims=False) / state.shares
    rows = lax.dynamic_index_in_dim(problem.shared, label, axis, keepdims=False)
    weights = problem.weights / state.shares
    return sum((weights[:, k, None] * rows[k] for k in range(1, len(rows))), weights[:, :1] * rows[0])


def _minimise(near: Array, row: Callable) -> Array:
    """For each label at an edge's far end, the least of `near` plus the table, over the labels at its near end."""
    return _fold(jnp.minimum, jnp.inf, near, row)


def _soft_minimise(near: Array, row: Callable) -> Array:
    """`_minimise` for probabilities: minus the logarithm of the sum of exp(-cost)."""
    least = lax.stop_gradient(_minimise(near, row))
    return least - jnp.log(_fold(lambda total, cost: total + jnp.exp(least - cost), 0, near, row))


def _fold(combine: Callable, start: float, near: Array, row: Callable) -> Array:
    """Go through the tables a row at a time, so that no (edges, c, c) array is ever made."""

    def add_row(label: Array, result: Array) -> Array:
        return combine(result, lax.dynamic_index_in_dim(near, label, -1) + row(label))

    return lax.fori_loop(0, near.shape[-1], add_row, jnp.full_like(near, start), unroll=UNROLLED_LABELS)
