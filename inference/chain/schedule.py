"""How the kernels go along a chain. Every schedule that suits a chain gives the same results.

Where visits have ages, `states` counts each age of each state.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax

SHORTEST_CHUNKED = 1024  # rows
MOST_CHUNKED_STATES = 32  # a parallel scan multiplies the work by the number of states
MOST_CHUNKED_CELLS = 2**28  # and its derivative keeps a matrix for each row


class Schedule(NamedTuple):
    accelerator: bool  # it pays a launch for each step of a loop and has arithmetic to spare; a CPU has neither
    scaled: bool = False  # whether scaled products may stand in for log space, which needs `Model.is_dense`

    def chunk_length(self, rows: int, states: int) -> int | None:
        """The rows in each chunk of a parallel scan, or None to go row by row."""
        affordable = states <= MOST_CHUNKED_STATES and rows * states**2 <= MOST_CHUNKED_CELLS
        return math.isqrt(rows) if self.accelerator and rows >= SHORTEST_CHUNKED and affordable else None

    def as_one_kernel(self, loop: Callable[..., tuple]) -> Callable[..., tuple]:
        """A loop over a few numbers, compiled whole. Before JAX 0.12, a CPU would dispatch each operation of each step.

        The attribute is the one that XLA itself puts on the very smallest loops. It fails to compile such a call with
        just one large result, so the barrier keeps the unused ones.
        """
        if self.accelerator or jax.__version_info__ >= (0, 12):
            return loop
        from jax.experimental.scheduling_groups import xla_metadata_call

        kernel = xla_metadata_call(loop, xla_cpu_small_call="true", inlineable="false")
        return lambda *arguments: jax.lax.optimization_barrier(kernel(*arguments))
