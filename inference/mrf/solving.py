"""The calls on an MRF: `solve`, `marginals` and `log_partition`.

Their loops are in Python, around a compiled iteration, so that they can be interrupted.
"""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from vidstate.inference.mrf import sum_product
from vidstate.inference.mrf.bp import BeliefPropagation, TreeReweightedBP
from vidstate.inference.mrf.bp_kernels import Exchange
from vidstate.inference.mrf.labelling import decode, energy, separate_minima
from vidstate.inference.mrf.local_search import polish
from vidstate.inference.mrf.min_sum_kernels import direction
from vidstate.inference.mrf.problem import Problem, arrange, checked
from vidstate.inference.mrf.solver import Solver
from vidstate.inference.mrf.sum_product import State
from vidstate.inference.mrf.trws import TRWS
from vidstate.inference.runtime.cores import spare_threads
from vidstate.models.mrf import MRF
from vidstate.models.parameters import is_traced

DECODE_EVERY = 5  # reading a labelling off the messages costs about a third of an iteration
STALL_WINDOW = 20  # iterations
STALL_SHARE = 1e-4  # a bound that closes less of the gap than this in a window has stalled
ROUNDING = 1e-14  # of an energy, in float64
LEAST_FOR_A_THREAD = 2000  # unary costs: with fewer, the time goes in Python, which threads cannot share
UNSETTLED = 1e-3  # messages that still change by this much make marginals worth a warning

DEFAULT_SEARCH, DEFAULT_PROPAGATION = TRWS(), TreeReweightedBP()


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Solution:
    """A labelling and what is known of it. For a batch the arrays gain a leading axis, and the rest become tuples.

    `status` is "converged" (the gap closed, which proves the labelling optimal; for belief propagation, the messages
    settled), "stalled" (the bound stopped short), "max_iterations", or "infeasible" (every labelling tried is
    forbidden). `trace` is (iterations, 2): the least energy so far, before polishing, and the bound.
    """

    labels: Any
    energy: Any
    lower_bound: Any
    status: Any = field(metadata={"static": True})
    trace: Any = field(repr=False)


def solve(mrf: MRF, solver: Solver = DEFAULT_SEARCH) -> Solution:
    """Search for the labelling of least energy. Under `jit` or `vmap`, `status` and `trace` are None."""
    if not isinstance(solver, Solver):
        raise ValueError(f"expected a solver, such as TRWS() or LoopyBP(), not {solver!r}")
    if is_traced(mrf):
        return _solve_on_host(mrf, solver)
    mrf = checked(mrf)
    problem, node = arrange(mrf)
    found = _for_each(partial(_search, solver=solver), problem, mrf.batch_shape)
    labels = np.stack([one.labels[node] for one in found])
    energies = mrf.energy(labels)
    bounds = np.minimum([one.lower_bound for one in found], energies)
    statuses = tuple(one.status if np.isfinite(e) else "infeasible" for one, e in zip(found, energies, strict=True))
    fields = labels, energies, bounds, statuses, tuple(one.trace for one in found)
    return Solution(*(values if mrf.batch_shape else values[0] for values in fields))


def marginals(mrf: MRF, solver: BeliefPropagation = DEFAULT_PROPAGATION) -> Any:
    """Each node's probability of each label under exp(-energy), as (nodes, labels).

    It works under `jit`, `vmap` and `grad` with respect to costs, weights and tables. It then runs all of the
    solver's `max_iterations`, so that the gradient is exactly that of the result.
    """
    found, node = _propagate(mrf, solver, sum_product.node_marginals)
    return found[..., node, :]


def log_partition(mrf: MRF, solver: BeliefPropagation = DEFAULT_PROPAGATION) -> Any:
    """ln Z: an upper bound with `TreeReweightedBP`, and the Bethe estimate with `LoopyBP`. It traces as `marginals`."""

    def read(state: State) -> Any:
        estimate, allowance = sum_product.log_partition(state)
        return estimate + allowance if isinstance(solver, TreeReweightedBP) else estimate

    return _propagate(mrf, solver, read)[0][()]


def _for_each(work: Callable[[Problem], Any], problem: Problem, batch_shape: tuple[int, ...]) -> list[Any]:
    """The problems of a batch are shared among the cores."""
    indexes = list(np.ndindex(batch_shape))
    if min(len(indexes), spare_threads()) < 2 or problem.member(indexes[0]).unary.size < LEAST_FOR_A_THREAD:
        return [work(problem.member(index)) for index in indexes]
    pool = ThreadPoolExecutor(spare_threads())
    try:
        return list(pool.map(lambda index: work(problem.member(index)), indexes))
    finally:  # Ctrl-C waits only for those under way
        pool.shutdown(cancel_futures=True)


def _search(problem: Problem, solver: Solver) -> Solution:
    labels, least, status = np.zeros(len(problem.unary), np.int64), np.inf, "max_iterations"
    trace: list[tuple[float, float]] = []
    baseline = separate_minima(problem)  # so that units do not matter

    def is_closed() -> bool:
        return least - bound <= solver.tolerance * (least - baseline) + ROUNDING * abs(least)

    forward = direction(problem, forward=True)
    for count, (outlook, bound, change) in enumerate(solver.iterate(problem, forward), start=1):
        settled = change < solver.tolerance
        if settled or count < DECODE_EVERY or count % DECODE_EVERY == 0 or count == solver.max_iterations:
            candidate, reached = decode(problem, forward, outlook)
            if reached <= least:
                labels, least = candidate, reached
        trace.append((least, bound))
        if solver.tolerance > 0 and (settled or is_closed() or _has_stalled(trace)):
            status = "converged" if settled else "stalled"
            break
    if solver.polish and not is_closed():
        labels = polish(problem, labels)
        least = energy(problem, labels)
    return Solution(labels, least, bound, "converged" if is_closed() else status, np.array(trace))


def _has_stalled(trace: list[tuple[float, float]]) -> bool:
    least, bound = trace[-1]
    if len(trace) <= STALL_WINDOW or bound == -np.inf:
        return False
    return bound - trace[-1 - STALL_WINDOW][1] < STALL_SHARE * (least - bound)


def _solve_on_host(mrf: MRF, solver: Solver) -> Solution:
    """`solve` as a callback. The energy is worked out again under the trace, so that it has a gradient."""
    leaves, structure = jax.tree.flatten(mrf)
    traced = {index: leaf for index, leaf in enumerate(leaves) if is_traced(leaf)}
    shapes = jnp.zeros((*mrf.batch_shape, mrf.n_nodes), int), jnp.zeros(mrf.batch_shape)
    label_type, bound_type = shapes[0].dtype, shapes[1].dtype

    def on_host(values: dict[int, Any]) -> tuple[np.ndarray, np.ndarray]:
        given = [values.get(i, leaf) for i, leaf in enumerate(leaves)]
        solution = solve(jax.tree.unflatten(structure, given), solver)
        return solution.labels.astype(label_type), np.asarray(solution.lower_bound, bound_type)

    labels, bound = jax.pure_callback(on_host, shapes, lax.stop_gradient(traced), vmap_method="sequential")
    return Solution(labels, mrf.energy(labels), bound, None, None)


def _propagate(mrf: MRF, solver: BeliefPropagation, read: Callable[[State], Any]) -> tuple[Any, np.ndarray]:
    """What `read` makes of each problem's sum-product messages, and the solvers' number for each node."""
    if not isinstance(solver, BeliefPropagation):
        raise ValueError(f"marginals need LoopyBP() or TreeReweightedBP(), not {solver!r}")
    mrf = checked(mrf)
    problem, node = arrange(mrf)
    shares = solver.shares(problem)

    def traced(one: Problem) -> Any:
        return read(sum_product.propagate(one, shares, solver.damping, solver.max_iterations))

    if is_traced(problem):
        return (jax.vmap(traced, (problem.batch_axes(),)) if mrf.batch_shape else traced)(problem), node

    def settled(one: Problem) -> tuple[Any, float]:
        state, change = _settle(one, shares, solver)
        return read(state), change

    found, changes = zip(*_for_each(settled, problem, mrf.batch_shape), strict=True)
    worst = max(changes)
    if solver.tolerance > 0 and worst > max(UNSETTLED, solver.tolerance):
        remedy = "raise max_iterations or damping"
        warnings.warn(f"belief propagation's messages still change by {worst:.2g}; {remedy}", stacklevel=3)
    return np.stack(found) if mrf.batch_shape else found[0], node


def _settle(problem: Problem, shares: np.ndarray, solver: BeliefPropagation) -> tuple[Exchange, float]:
    """The last messages, and the most by which one was to change."""
    exchange = Exchange(problem, shares)
    for change in exchange.iterate(solver.max_iterations, solver.damping, is_soft=True):
        if change < solver.tolerance:
            break
    return exchange, change
