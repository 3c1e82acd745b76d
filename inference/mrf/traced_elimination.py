"""Variable elimination under `jit`, `vmap` and `grad`, as callbacks to the host.

The gradient of ln Z is minus the marginals. Its Hessian is symmetric, so that the marginals' own gradient is their
change along one direction, which a central difference in float64 gives to about ten digits.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.mrf.elimination import Buckets
from vidstate.inference.mrf.problem import Problem, dense_tables, with_tables
from vidstate.inference.runtime.host_calls import on_host

STEP = 1e-5  # the most by which the difference moves a cost

Costs = tuple[Array, Array]  # (nodes, c) and (edges, c, c), or their marginals


def traced_marginals(problem: Problem, plan: Buckets) -> Array:
    return _inference(problem, plan)(_costs(problem))[1][0]


def traced_log_partition(problem: Problem, plan: Buckets) -> Array:
    inferred = _inference(problem, plan)

    @jax.custom_jvp
    def log_partition(costs: Costs) -> Array:
        return inferred(costs)[0]

    @log_partition.defjvp
    def _(primals: tuple[Costs], tangents: tuple[Costs]) -> tuple[Array, Array]:
        total, (nodes, edges) = inferred(*primals)
        return total, -(nodes * tangents[0][0]).sum() - (edges * tangents[0][1]).sum()

    return log_partition(_costs(problem))


def _costs(problem: Problem) -> Costs:
    return jnp.asarray(problem.unary), jnp.asarray(dense_tables(problem))


def _inference(problem: Problem, plan: Buckets) -> Callable[[Costs], tuple[Array, Costs]]:
    """From costs on this problem's graph to ln Z and the marginals."""
    ends = problem.first, problem.second

    def exactly(unary: Any, tables: Any) -> tuple[Any, Any, Any]:
        return plan.marginals(with_tables(*ends, unary, tables), of_edges=True)

    def along(unary: Any, tables: Any, *direction: Any) -> tuple[Any, Any, Any]:
        step = STEP / (max(np.abs(each).max(initial=0) for each in direction) or 1)
        after, before = (exactly(unary + h * direction[0], tables + h * direction[1]) for h in (step, -step))
        return 0.0, (after[1] - before[1]) / (2 * step), (after[2] - before[2]) / (2 * step)

    @jax.custom_vjp
    def inferred(costs: Costs) -> tuple[Array, Costs]:
        return _on_host(exactly, costs)

    def forward(costs: Costs) -> tuple[tuple[Array, Costs], tuple[Costs, Costs]]:
        found = inferred(costs)
        return found, (costs, found[1])

    def backward(kept: tuple[Costs, Costs], slopes: tuple[Array, Costs]) -> tuple[Costs]:
        (costs, marginals), (of_total, of_marginals) = kept, slopes
        changes = _on_host(along, costs, *of_marginals)[1]
        return (jax.tree.map(lambda change, marginal: change - of_total * marginal, changes, marginals),)

    inferred.defvjp(forward, backward)
    return inferred


def _on_host(work: Callable[..., tuple[Any, Any, Any]], costs: Costs, *more: Array) -> tuple[Array, Costs]:
    """`work` is given float64, and its results have the shapes of ln Z and of the costs."""
    shapes = [jax.ShapeDtypeStruct(shape, costs[0].dtype) for shape in ((), costs[0].shape, costs[1].shape)]

    total, nodes, edges = on_host(lambda *arrays: work(*(each.astype(float) for each in arrays)), shapes, *costs, *more)
    return total, (nodes, edges)
