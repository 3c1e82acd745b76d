"""Calling NumPy code from a traced function, in the caller's precision."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

WORD = np.dtype(np.uint32)


def on_host(work: Callable[..., Sequence[Any]], results: Sequence[Any], *arrays: Array) -> list[Array]:
    """`results` have the shapes and types of those of `work`, which is given NumPy arrays of floats.

    Arrays cross as 32-bit words: `jax.enable_x64` does not reach the thread that calls back, which would round them.
    """
    arrays = tuple(jnp.asarray(each, jnp.promote_types(each.dtype, np.float32)) for each in arrays)
    shapes = [jax.eval_shape(_as_words, jax.ShapeDtypeStruct(each.shape, each.dtype)) for each in results]
    forms = [(each.shape, each.dtype) for each in arrays]

    def call(*words: Any) -> list[np.ndarray]:
        given = (
            np.array(own).reshape(-1).view(kind).reshape(shape) for own, (shape, kind) in zip(words, forms, strict=True)
        )
        return [
            np.array(found, result.dtype).reshape(-1).view(WORD).reshape(shape.shape)
            for found, result, shape in zip(work(*given), results, shapes, strict=True)
        ]

    returned = jax.pure_callback(call, shapes, *map(_as_words, arrays), vmap_method="sequential")
    return [lax.bitcast_convert_type(words, result.dtype) for words, result in zip(returned, results, strict=True)]


def _as_words(array: Array) -> Array:
    return lax.bitcast_convert_type(array, WORD)
