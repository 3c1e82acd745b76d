"""Precision, seeds and the boundary between NumPy and compiled code. Nothing here changes a global setting."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import jax
import numpy as np
from jax import Array

from vidstate.models.parameters import is_traced

Seed = int | Array


def is_staging() -> bool:
    """Whether this call lies inside `jax.jit`, where even concrete arguments give traced results."""
    return is_traced(jax.device_put(np.float32(0)))


def own_copy(tree: Any) -> Any:
    """Fresh NumPy arrays. JAX remembers by identity the precision to which it once cast an array."""
    return jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, tree)


@contextmanager
def precision(traced: bool = False) -> Iterator[None]:
    """Double precision for concrete calls. Traced ones keep their caller's, which has already cast the arguments."""
    with nullcontext() if traced else jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def to_numpy(tree: Any) -> Any:
    """Writable NumPy copies of all concrete JAX arrays."""
    return jax.tree.map(lambda leaf: np.array(leaf) if isinstance(leaf, Array) and not is_traced(leaf) else leaf, tree)


def seed_words(seed: Seed) -> list[int]:
    """An integer or a JAX key as 32-bit words. `n` and `jax.random.key(n)` agree."""
    if isinstance(seed, int | np.integer):
        return list(divmod(int(seed) % 2**64, 2**32))
    try:
        return np.ravel(jax.random.key_data(seed)).tolist()
    except TypeError:
        raise ValueError(f"seed must be an integer or a JAX key, not {seed!r}") from None


def as_key(seed: Seed) -> Array:
    return jax.random.wrap_key_data(jax.device_put(np.array(seed_words(seed)[-2:], np.uint32)), impl="threefry2x32")
