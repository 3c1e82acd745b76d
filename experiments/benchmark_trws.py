"""TRW-S as vidstate's sequential loop, beside TRW-S in JAX by colour classes, on the Tsukuba grid.

    ./run python -m experiments.benchmark_trws ../shared/data/mrf

A grid has two classes, like a chessboard, so each JAX iteration is two dense updates of all edges.
"""

import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import vidstate as vs
from experiments.mrf_problems import tsukuba

WIDTH = 384
ITERATIONS = 5  # of the sequential loop, whose bound the other must then reach
PATIENCE = 200


@jax.jit
def send(unary: Array, share: Array, ends: Array, weights: Array, table: Array, messages: Array) -> tuple[Array, Array]:
    """Replace the messages that came to the class `ends[0]` by its answers. Returns them and the bound."""
    near = (share * unary.at[ends[0]].add(messages))[ends[0]] - messages
    answers = near[:, :1] + weights * table[0]
    for label in range(1, len(table)):
        answers = jnp.minimum(answers, near[:, label, None] + weights * table[label])
    least = answers.min(axis=1, keepdims=True)
    is_receiver = jnp.zeros(len(unary), bool).at[ends[1]].set(True)
    return answers - least, least.sum() + jnp.sum(is_receiver * unary.at[ends[1]].add(answers - least).min(axis=1))


def by_colour_classes(mrf: vs.MRF, target: float) -> tuple[int, float, float]:
    """The iterations and CPU-seconds taken to reach the bound `target`, and the bound reached."""
    (term,) = mrf.pairwise
    is_black = sum(np.divmod(term.edges[:, 0], WIDTH)) % 2 == 0
    ends = np.where(is_black, term.edges.T, term.edges.T[::-1])
    fixed = jax.device_put((mrf.unary, 1 / np.bincount(term.edges.ravel())[:, None]))
    forward, backward = jax.device_put([(way, term.weights[:, None], term.table) for way in (ends, ends[::-1])])
    messages, count, bound = jnp.zeros((len(term.edges), mrf.n_labels)), 0, -np.inf
    jax.block_until_ready(send(*fixed, *forward, messages))
    began = time.process_time()
    while bound < target and count < PATIENCE:
        messages, found = send(*fixed, *backward, send(*fixed, *forward, messages)[0])
        count, bound = count + 1, float(found)
    return count, time.process_time() - began, bound


def main(folder: Path) -> None:
    mrf = tsukuba(folder)
    vs.solve(mrf, vs.TRWS(max_iterations=1, polish=False))
    began = time.process_time()
    target = vs.solve(mrf, vs.TRWS(max_iterations=ITERATIONS, polish=False)).lower_bound
    print(f"sequential:     {ITERATIONS} iterations, {time.process_time() - began:.2f} CPU-s, bound {target:,.0f}")
    with jax.enable_x64():
        count, seconds, bound = by_colour_classes(mrf, target)
    print(f"colour classes: {count} iterations, {seconds:.2f} CPU-s, bound {bound:,.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
