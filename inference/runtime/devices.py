"""What depends on the kind of device. Only speed does: every choice here gives the same results.

Where visits have ages, `states` counts each age of each state.
"""

import math
from collections.abc import Callable

import jax

# Beyond the first number of rows, work is done on the second at a time. A CPU gains by keeping them in its cache.
CPU_PIECES, ACCELERATOR_PIECES = (2**19, 2**15), (2**22, 2**18)
TILE = 512  # rows whose features and posterior fit a core's cache
SHORTEST_CHUNKED = 1024  # rows
MOST_CHUNKED_STATES = 32  # a chunked scan multiplies the work by the number of states
MOST_CHUNKED_CELLS = 2**28  # and its derivative keeps a matrix for each row
MOST_VECTORISED_CELLS = 2**26  # in the largest array, over the runs that an accelerator takes together


def platform() -> str:
    """Where computations go, which `jax.default_device` may have set by name or by device."""
    chosen = jax.default_device.value
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def on_cpu() -> bool:
    return platform() == "cpu"


def usable_devices() -> list[jax.Device]:
    chosen = jax.default_device.value
    return [chosen] if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)


def chunk_length(rows: int, states: int) -> int | None:
    """The rows in each chunk of a parallel scan, or None to go row by row.

    An accelerator pays a launch for each step of a loop and has arithmetic to spare; a CPU has neither.
    """
    affordable = states <= MOST_CHUNKED_STATES and rows * states**2 <= MOST_CHUNKED_CELLS
    return math.isqrt(rows) if not on_cpu() and rows >= SHORTEST_CHUNKED and affordable else None


def piece_length(rows: int) -> int | None:
    long, piece = CPU_PIECES if on_cpu() else ACCELERATOR_PIECES
    return math.gcd(rows, piece) if rows > long else None


def tile_length(rows: int) -> int:
    """How many independent rows to take at a time. An accelerator wants as many as memory allows."""
    return math.gcd(rows, TILE) if on_cpu() else piece_length(rows) or rows


def runs_together(rows: int, columns: int, states: int) -> int | None:
    """How many runs of EM to vectorise, or None to take them in turn, which lets each stop when it is done."""
    count = MOST_VECTORISED_CELLS // (rows * states * max(columns, states if chunk_length(rows, states) else 1))
    return count if not on_cpu() and count > 1 else None


def as_one_kernel(loop: Callable[..., tuple]) -> Callable[..., tuple]:
    """A loop over a few numbers, compiled whole. Before JAX 0.12, a CPU would dispatch each operation of each step.

    The attribute is the one that XLA itself puts on the very smallest loops. It fails to compile such a call with just
    one large result, so the barrier keeps the unused ones.
    """
    if not on_cpu() or jax.__version_info__ >= (0, 12):
        return loop
    from jax.experimental.scheduling_groups import xla_metadata_call

    kernel = xla_metadata_call(loop, xla_cpu_small_call="true", inlineable="false")
    return lambda *arguments: jax.lax.optimization_barrier(kernel(*arguments))
