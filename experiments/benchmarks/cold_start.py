"""The first fit and the sweep.

Each contender is a new process, timed whole: imports and compilation count, and no compiled code is cached.
The first fit makes 30 iterations with 3 states from one start. In the sweep each library chooses its own starts, with
the same tolerance and cap on iterations, and vidstate's best BIC must be as low as hmmlearn's.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from experiments.benchmarks import fitters
from experiments.benchmarks.em import AGREEMENT, ITERATIONS, chain
from experiments.benchmarks.measuring import Job, Row, best_times, require_close
from experiments.benchmarks.problems import draw

SWEEP = "Sweep of orders 1–12, 4 restarts, new process"
FIRST_FIT = "First fit of 600 rows, new process"
ORDERS, RESTARTS, TOLERANCE, MAX_ITERATIONS = range(1, 13), 4, 1e-6, 500
SAME_BIC = 1.0


def vidstate_sweep(size: int) -> float:
    import vidstate as vs

    options = {"restarts": RESTARTS, "tolerance": TOLERANCE, "max_iterations": MAX_ITERATIONS}
    return vs.sweep(vs.mohmm(), chain(size).x, ORDERS, **options).best.bic


def hmmlearn_sweep(size: int) -> float:
    from hmmlearn.hmm import GaussianHMM

    x = chain(size).x
    model = partial(GaussianHMM, n_iter=MAX_ITERATIONS, tol=TOLERANCE * len(x), implementation="scaling")
    return min(model(order, random_state=seed).fit(x).bic(x) for order in ORDERS for seed in range(RESTARTS))


def vidstate_first_fit(size: int) -> float:
    return fitters.vidstate_chain(draw(600 * size, 2, 3), ITERATIONS)()


def dynamax_first_fit(size: int) -> float:
    return fitters.dynamax_chain(draw(600 * size, 2, 3), ITERATIONS)()


def in_new_process(function: str, size: int = 1) -> float:
    program = f"from experiments.benchmarks.cold_start import {function}; print({function}({size}))"
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    return float(subprocess.check_output([sys.executable, "-c", program], env=environment))


def compare(data: Path) -> Iterator[Row]:
    contenders = {name: partial(in_new_process, name) for name in ("vidstate_first_fit", "dynamax_first_fit")}
    ours, theirs = best_times(contenders).values()
    require_close(FIRST_FIT, ours.answer, theirs.answer, AGREEMENT)
    yield Row(FIRST_FIT, f"dynamax {version('dynamax')}", theirs.seconds, ours.seconds)

    contenders = {name: partial(in_new_process, name) for name in ("vidstate_sweep", "hmmlearn_sweep")}
    ours, theirs = best_times(contenders, repeats=1, warm_up=False).values()
    if not ours.answer <= theirs.answer + SAME_BIC:
        raise SystemExit(f"{SWEEP}: hmmlearn's best BIC is {theirs.answer:,.1f}, and vidstate's {ours.answer:,.1f}")
    yield Row(SWEEP, f"a loop over hmmlearn {version('hmmlearn')}, scaling", theirs.seconds, ours.seconds)


JOBS: dict[str, Job] = {
    FIRST_FIT: lambda data, size: partial(in_new_process, "vidstate_first_fit", size),
    SWEEP: lambda data, size: partial(in_new_process, "vidstate_sweep", size),
}
