"""`solve`. Its loop is in Python, around a compiled iteration, so that it can be interrupted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from vidstate.inference.mrf.batches import for_each
from vidstate.inference.mrf.elimination import Buckets
from vidstate.inference.mrf.labelling import decode, energy, separate_minima
from vidstate.inference.mrf.local_search import polish
from vidstate.inference.mrf.min_sum_kernels import direction
from vidstate.inference.mrf.problem import Problem, arrange, checked, finite
from vidstate.inference.mrf.solver import Solver
from vidstate.inference.mrf.trws import TRWS
from vidstate.inference.runtime.host_calls import on_host
from vidstate.models.mrf import MRF
from vidstate.models.parameters import is_traced

DECODE_EVERY = 5  # reading a labelling off the messages costs about a third of an iteration
STALL_WINDOW = 20  # iterations
STALL_SHARE = 1e-4  # a bound that closes less of the gap than this in a window has stalled
ROUNDING = 1e-14  # of an energy, in float64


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


def solve(mrf: MRF, solver: Solver | None = None) -> Solution:
    """Search for the labelling of least energy. Under `jit` or `vmap`, `status` and `trace` are None.

    With no solver it runs `TRWS()`, and closes any gap by variable elimination where that is affordable.
    """
    if not isinstance(solver, Solver | None):
        raise ValueError(f"expected a solver, such as TRWS() or LoopyBP(), not {solver!r}")
    if is_traced(mrf):
        return _solve_on_host(mrf, solver)
    mrf = checked(mrf)
    problem, node = arrange(mrf)
    plan = cache(lambda: None if solver else Buckets.of(problem))
    found = for_each(partial(_search, solver=solver or TRWS(), plan=plan), finite(problem), mrf.batch_shape)
    labels = np.stack([one.labels[node] for one in found])
    energies = mrf.energy(labels)
    bounds = np.minimum([one.lower_bound for one in found], energies)
    statuses = tuple(one.status if np.isfinite(e) else "infeasible" for one, e in zip(found, energies, strict=True))
    fields = labels, energies, bounds, statuses, tuple(one.trace for one in found)
    return Solution(*(values if mrf.batch_shape else values[0] for values in fields))


def _search(problem: Problem, solver: Solver, plan: Callable[[], Buckets | None]) -> Solution:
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
    if not is_closed() and (buckets := plan()):
        labels, least = buckets.minimise(problem)
        bound = least
    if solver.polish and not is_closed():
        labels = polish(problem, labels)
        least = energy(problem, labels)
    return Solution(labels, least, bound, "converged" if is_closed() else status, np.array(trace))


def _has_stalled(trace: list[tuple[float, float]]) -> bool:
    least, bound = trace[-1]
    if len(trace) <= STALL_WINDOW or bound == -np.inf:
        return False
    return bound - trace[-1 - STALL_WINDOW][1] < STALL_SHARE * (least - bound)


def _solve_on_host(mrf: MRF, solver: Solver | None) -> Solution:
    """`solve` as a callback. The energy is worked out again under the trace, so that it has a gradient."""
    leaves, structure = jax.tree.flatten(mrf)
    traced = {index: leaf for index, leaf in enumerate(leaves) if is_traced(leaf)}
    shapes = jax.eval_shape(lambda: (jnp.zeros((*mrf.batch_shape, mrf.n_nodes), int), jnp.zeros(mrf.batch_shape)))

    def solved(*arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = dict(zip(traced, arrays, strict=True))
        solution = solve(jax.tree.unflatten(structure, [values.get(i, leaf) for i, leaf in enumerate(leaves)]), solver)
        return solution.labels, solution.lower_bound

    labels, bound = on_host(solved, shapes, *lax.stop_gradient(list(traced.values())))
    return Solution(labels, mrf.energy(labels), bound, None, None)
