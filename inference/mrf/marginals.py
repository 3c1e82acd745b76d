"""`marginals` and `log_partition`: by variable elimination where that is affordable, or by belief propagation."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from vidstate.inference.mrf import sum_product
from vidstate.inference.mrf.batches import for_each
from vidstate.inference.mrf.bp import BeliefPropagation, TreeReweightedBP
from vidstate.inference.mrf.bp_kernels import Exchange
from vidstate.inference.mrf.elimination import Buckets
from vidstate.inference.mrf.problem import Problem, arrange, checked, finite
from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.sum_product import State
from vidstate.inference.mrf.traced_elimination import traced_log_partition, traced_marginals
from vidstate.models.mrf import MRF
from vidstate.models.parameters import is_traced

UNSETTLED = 1e-3  # messages that still change by this much make marginals worth a warning


def marginals(mrf: MRF, solver: BeliefPropagation | None = None) -> Any:
    """Each node's probability of each label under exp(-energy), as (nodes, labels).

    With no solver they are exact where that is affordable, and otherwise those of `TreeReweightedBP()`. It works under
    `jit`, `vmap` and `grad` with respect to costs, weights and tables. A solver then runs all its `max_iterations`.
    """
    mrf, problem, node, plan = _prepared(mrf, solver)
    if plan is None:
        found = _propagate(mrf, problem, solver, sum_product.node_marginals)
    elif is_traced(problem):
        found = _mapped(partial(traced_marginals, plan=plan), problem, mrf)
    else:
        found = _mapped(lambda one: plan.marginals(one).nodes, problem, mrf)
        if np.isnan(found).any():
            which = f" of problem {np.argwhere(np.isnan(found))[0, 0]}" if mrf.batch_shape else ""
            raise ValueError(f"every labelling{which} is forbidden, so there are no marginals")
    return found[..., node, :]


def log_partition(mrf: MRF, solver: BeliefPropagation | None = None) -> Any:
    """ln Z: exact as `marginals` are, an upper bound with `TreeReweightedBP`, or Bethe's estimate with `LoopyBP`."""

    def read(state: State) -> Any:
        estimate, allowance = sum_product.log_partition(state)
        return estimate + allowance if isinstance(solver, TreeReweightedBP | None) else estimate

    mrf, problem, _, plan = _prepared(mrf, solver)
    if plan is None:
        return _propagate(mrf, problem, solver, read)[()]
    work = partial(traced_log_partition, plan=plan) if is_traced(problem) else plan.log_partition
    return _mapped(work, problem, mrf)[()]


def _prepared(mrf: MRF, solver: BeliefPropagation | None) -> tuple[MRF, Problem, np.ndarray, Buckets | None]:
    if not isinstance(solver, BeliefPropagation | None):
        raise ValueError(f"marginals need no solver, LoopyBP() or TreeReweightedBP(), not {solver!r}")
    mrf = checked(mrf)
    problem, node = arrange(mrf)
    return mrf, problem, node, None if solver else Buckets.of(problem)


def _mapped(work: Callable[[Problem], Any], problem: Problem, mrf: MRF) -> Any:
    if is_traced(problem):
        return (jax.vmap(work, (problem.batch_axes(),)) if mrf.batch_shape else work)(problem)
    found = for_each(work, problem, mrf.batch_shape)
    return np.stack(found) if mrf.batch_shape else np.asarray(found[0])


def _propagate(mrf: MRF, given: Problem, chosen: BeliefPropagation | None, read: Callable[[State], Any]) -> Any:
    """What `read` makes of each problem's sum-product messages."""
    problem, solver, changes = finite(given), chosen or TreeReweightedBP(), list[float]()
    shares = solver.shares(problem)
    if is_traced(problem):
        return _mapped(
            lambda one: read(sum_product.propagate(one, shares, solver.damping, solver.max_iterations)), problem, mrf
        )

    def settled(one: Problem) -> Any:
        exchange = Exchange(one, shares)
        for change in exchange.iterate(solver.max_iterations, solver.damping, is_soft=True):
            if change < solver.tolerance:
                break
        changes.append(change)
        return read(exchange)

    found = _mapped(settled, problem, mrf)
    if chosen is None and np.isinf(given.own).any() and np.isinf(solve(mrf).energy).any():
        warnings.warn("no allowed labelling was found; if there is none, this result means nothing", stacklevel=3)
    if solver.tolerance > 0 and max(changes) > max(UNSETTLED, solver.tolerance):
        remedy = "raise max_iterations or damping"
        warnings.warn(f"belief propagation's messages still change by {max(changes):.2g}; {remedy}", stacklevel=3)
    return found
