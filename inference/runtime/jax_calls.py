"""Precision, seeds and the boundary between NumPy and compiled code."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import equinox as eqx
import jax
import jax.extend.core
import numpy as np
from jax import Array

from vidstate.inference.runtime.lapack_batches import take_batches_in_parts
from vidstate.models.parameters import is_traced

Seed = int | Array

# For CPUs before JAX 0.11. The older of XLA's two code generators compiles in half the time. Its own sums over many
# rows take longer to compile than calls to its library, and then run twice as fast.
IS_TUNED = jax.__version_info__ < (0, 11)
COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_use_fusion_emitters": False} if IS_TUNED else {}
OWN_SUMS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"} if IS_TUNED else {}

if jax.__version_info__ < (0, 12):
    take_batches_in_parts()


@functools.cache
def _first_process() -> int:
    return os.getpid()


def _refuse_forked_child() -> None:
    """A fork copies none of JAX's threads, so the child would wait for them for ever."""
    if _first_process() != os.getpid():
        raise RuntimeError('JAX cannot run in a fork of a process that used it: start workers with "spawn"')


def is_staging() -> bool:
    """Whether this call lies inside `jax.jit`, where even concrete arguments give traced results."""
    _refuse_forked_child()
    trace = jax.extend.core.find_top_trace(())
    return type(trace).__name__ != "EvalTrace" and is_traced(jax.device_put(np.float32(0)))


def quickly_compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`eqx.filter_jit` with `COMPILER_OPTIONS`, which only a call from outside any other may have."""
    jit: Any = eqx.filter_jit
    return jit(function, compiler_options=COMPILER_OPTIONS)


def own_copy(tree: Any) -> Any:
    """Fresh NumPy arrays. JAX remembers by identity the precision to which it once cast an array."""
    return jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, np.ndarray) else leaf, tree)


@contextmanager
def precision(traced: bool = False) -> Iterator[None]:
    """Double precision for concrete calls. Traced ones keep their caller's, which has already cast the arguments."""
    _refuse_forked_child()
    try:
        with nullcontext() if traced else jax.enable_x64(True), jax.default_matmul_precision("highest"):
            yield
    except jax.errors.JaxRuntimeError as error:
        if not re.search("RESOURCE_EXHAUSTED|out of memory", str(error), re.IGNORECASE):
            raise
        raise MemoryError(f"{str(error).splitlines()[0]} Use fewer states, shorter durations or fewer rows.") from None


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
