"""How the kernels go along a chain. Every schedule that suits a chain gives the same results."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax

SHORTEST_CHUNKED = 1024  # rows
MOST_CHUNKED_STATES = 32  # a parallel scan multiplies the work by the number of states
MOST_CHUNKED_CELLS = 2**28  # and its derivative keeps a matrix for each row
# From 4,096 cells, XLA hands a reduction to a library, which a loop that is compiled whole cannot call.
MOST_FUSED_CELLS, MOST_FUSED_STATES = 4095, 64


class Schedule(NamedTuple):
    accelerator: bool  # it pays a launch for each step of a loop and has arithmetic to spare; a CPU has neither
    scaled: bool = False  # whether to try scaled products, which say when they were unsafe
    dense: bool = False  # whether they can say so without a backward pass: see `Model.is_dense`
    diagonals: tuple[int, ...] = ()  # if the chain only stays or advances by a few states, by how many
    fused: bool = False  # whether loops may be compiled whole, which a caller's own `vmap` could make too large

    def in_log_space(self) -> "Schedule":
        return self._replace(scaled=False, dense=False)

    def chunk_length(self, rows: int, states: int) -> int | None:
        """The rows in each chunk of a parallel scan, or None to go row by row. Each age of a state counts as one."""
        affordable = states <= MOST_CHUNKED_STATES and rows * states**2 <= MOST_CHUNKED_CELLS
        return math.isqrt(rows) if self.accelerator and rows >= SHORTEST_CHUNKED and affordable else None

    def as_one_kernel(
        self, loop: Callable[..., tuple], states: int, ages: int, *, reversible: bool = False
    ) -> Callable[..., tuple]:
        """A loop over a few numbers, compiled whole. Before JAX 0.12, a CPU would dispatch each operation of each step.

        It can be differentiated in forward mode, or else if `reversible` in reverse mode.
        """
        is_small = states <= MOST_FUSED_STATES and states * ages <= MOST_FUSED_CELLS
        if self.accelerator or not (self.fused and is_small) or jax.__version_info__ >= (0, 12):
            return loop
        if not reversible:
            return partial(_whole, loop)
        fused = jax.custom_vjp(partial(_whole, loop))
        fused.defvjp(partial(_whole, partial(jax.vjp, loop)), partial(_whole, lambda pull, outputs: pull(outputs)))
        return fused


def _whole(function: Callable[..., Any], *arguments: Any) -> Any:
    """The attribute is the one that XLA itself puts on the very smallest loops.

    XLA aborts if such a call has an argument that it never reads, so one cell of each is a further result, which a
    barrier keeps. Another hides constant arguments, which XLA would fold into the call.
    """
    from jax.experimental.scheduling_groups import xla_metadata_call

    def reading_all(*arguments: Any) -> tuple[Any, list[Any]]:
        return function(*arguments), [leaf.ravel()[:1] + leaf.ravel()[-1:] for leaf in jax.tree.leaves(arguments)]

    kernel = xla_metadata_call(reading_all, xla_cpu_small_call="true", inlineable="false")
    return jax.lax.optimization_barrier(kernel(*jax.lax.optimization_barrier(arguments)))[0]
