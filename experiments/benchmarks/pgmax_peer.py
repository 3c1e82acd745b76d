"""Time PGMax's belief propagation. `mrf.py` runs this file in PGMax's own environment, which has no vidstate.

python pgmax_peer.py PROBLEM.npz RESULTS.npz
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import jax
import jax.extend
import numpy as np
from pgmax import fgraph, fgroup, infer, vgroup

CALLS = 3  # the first compiles, and the fastest counts


def fastest(call: Callable[[], jax.Array]) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(CALLS):
        began = time.perf_counter()
        beliefs = np.asarray(call())
        seconds.append(time.perf_counter() - began)
    return min(seconds), beliefs


def main(source: str, target: str) -> None:
    jax.lib.xla_bridge = jax.extend.backend  # PGMax asks for the backend by a name that JAX has dropped
    problem = np.load(source)
    unary, iterations, damping = problem["unary"], int(problem["iterations"]), float(problem["damping"])
    nodes = vgroup.NDVarArray(num_states=unary.shape[1], shape=unary.shape[:1])
    graph, names = fgraph.FactorGraph(variable_groups=nodes), nodes[:]
    pairs = [[names[first], names[second]] for first, second in problem["edges"]]
    graph.add_factors(fgroup.PairwiseFactorGroup(variables_for_factors=pairs, log_potential_matrix=-problem["tables"]))
    propagation = infer.build_inferer(graph.bp_state, backend="bp")
    start = propagation.init(evidence_updates={nodes: -unary})

    def beliefs(temperature: float, arrays: infer.BPArrays) -> jax.Array:
        return propagation.get_beliefs(propagation.run(arrays, iterations, damping, temperature))[nodes]

    runs = (jax.jit(partial(beliefs, temperature)) for temperature in problem["temperatures"].tolist())
    seconds, found = zip(*(fastest(partial(run, start)) for run in runs), strict=True)
    np.savez(target, seconds=seconds, costs=-np.stack(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
