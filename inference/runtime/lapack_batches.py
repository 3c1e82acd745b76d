"""Batches of factorisations on a CPU, in parts that are too small for JAX to share among its threads.

Before 0.12, JAX may share a large batch out from one of those threads and wait there. With as many such batches under
way as there are threads, none is left to do the work, and the call hangs. Later releases take the matrices in turn.
"""

import math
from functools import partial
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import mlir

SHARED_FROM = 200_000  # operations, as JAX counts them
MOST_PER_CUBE = 16  # it counts fewer for each of a matrix's cells, times its shorter side


def take_batches_in_parts() -> None:
    """For the whole process, since a caller's own `jit` compiles our functions too. It changes no value."""
    from jax._src.interpreters.mlir import _platform_specific_lowerings
    from jax._src.lax import linalg

    for primitive in (each for each in vars(linalg).values() if isinstance(each, Primitive)):
        if whole := _platform_specific_lowerings["cpu"].get(primitive):  # only those in LAPACK have one
            mlir.register_lowering(primitive, partial(_lowered, primitive, whole.rule), "cpu", whole.inline)


def _lowered(primitive: Primitive, whole: Any, context: Any, *operands: Any, **options: Any) -> Any:
    if any(jax.export.is_symbolic_dim(side) for each in context.avals_in for side in each.shape):
        return whole(context, *operands, **options)
    *batch, rows, columns = max((each.shape for each in context.avals_in), key=len)
    cells = max(math.prod(each.shape[len(batch) :]) for each in context.avals_in)
    most = max(1, SHARED_FROM // max(1, MOST_PER_CUBE * cells * min(rows, columns)))
    if math.prod(batch) <= most:
        return whole(context, *operands, **options)

    def in_parts(*arrays: jax.Array) -> Any:
        flat = [array.reshape(-1, *array.shape[len(batch) :]) for array in arrays]
        results = jax.lax.map(lambda own: primitive.bind(*own, **options), flat, batch_size=most)
        return jax.tree.map(lambda result: result.reshape(*batch, *result.shape[1:]), results)

    return mlir.lower_fun(in_parts, primitive.multiple_results)(context, *operands)
