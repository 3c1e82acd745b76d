"""The parallel scan: a scan cut into chunks that run side by side.

Each chunk is first run from every state that it could be entered in. A short scan over those summaries finds the true
entries, and each chunk is run again from its own. With chunks of √n rows, that is 3√n steps in place of n.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

ScanStep = Callable[[Array, Any], tuple[Array, Any]]


def parallel_scan(
    step: ScanStep,
    first: Array,
    rows: Any,
    length: int,
    summarise: Callable[[Any], Any],
    cross: Callable[[Array, Any], Array],
) -> Any:
    """The outputs of `jax.lax.scan(step, first, rows)`.

    `cross(carry, summarise(chunk))` must be the carry that `step` would reach at the end of that chunk.
    """
    count = len(jax.tree.leaves(rows)[0])
    index = jnp.minimum(jnp.arange(-(-count // length) * length), count - 1).reshape(-1, length)
    chunks = jax.tree.map(lambda leaf: leaf[index], rows)
    _, entries = jax.lax.scan(lambda carry, summary: (cross(carry, summary), carry), first, jax.vmap(summarise)(chunks))
    _, outputs = jax.vmap(lambda carry, chunk: jax.lax.scan(step, carry, chunk))(entries, chunks)
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:count], outputs)
