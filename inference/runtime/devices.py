"""What depends on the kind of device. Only speed does: every choice here gives the same results."""

import math

import jax

# Beyond the first number of rows, work is done on the second at a time. A CPU gains by keeping them in its cache.
CPU_PIECES, ACCELERATOR_PIECES = (2**19, 2**15), (2**22, 2**18)
SHORTEST_QUERY_PIECE, MOST_QUERY_CELLS = 2**12, 2**23  # rows, and beliefs over all of them
MOST_SHORT_BLOCKS, LONG_BLOCK = 64, 2048  # with more blocks of fewer rows, a loop over them is mostly overhead
TILE = 256  # rows whose features and posterior fit a core's cache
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


def piece_length(rows: int) -> int | None:
    long, piece = CPU_PIECES if on_cpu() else ACCELERATOR_PIECES
    return math.gcd(rows, piece) if rows > long else None


def query_length(beliefs: int) -> int:
    """The most rows that a query takes at once, for a chain with so many states and ages."""
    return max(SHORTEST_QUERY_PIECE, 1 << (MOST_QUERY_CELLS // max(beliefs, 8)).bit_length() - 1)


def tile_length(rows: int) -> int:
    """How many independent rows to take at a time. An accelerator wants as many as memory allows."""
    return math.gcd(rows, TILE) if on_cpu() else piece_length(rows) or rows


def runs_together(cells: int) -> int | None:
    """How many runs of EM to vectorise, or None to take them in turn, which lets each stop when it is done."""
    count = MOST_VECTORISED_CELLS // cells
    return count if not on_cpu() and count > 1 else None


def blocks_in_turn(blocks: int, rows: int) -> bool:
    """Whether to take an M-step's independent problems one by one, each in the cache and only until done."""
    return on_cpu() and (blocks <= MOST_SHORT_BLOCKS or rows >= LONG_BLOCK)
