"""The structures and emissions that hmmlearn lacks, beside vidstate's own plain chain.

Each makes 10 iterations of EM with 4 states on 20,000 rows × 2 from a Gaussian chain, and must come within 2% of that
chain's likelihood. A ratio of 0.1× is ten times as long. A first call is a fit of 1,000 rows in a new process, after
the imports, with no compiled code cached.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints

import vidstate as vs
from experiments.benchmarks.chains import ITERATIONS, gaussian_chain
from experiments.benchmarks.fitters import vidstate_em
from experiments.benchmarks.isolation import in_new_process
from experiments.benchmarks.measuring import Job, Row, best_times, require_close, timed
from experiments.benchmarks.problems import draw

PLAIN = "vidstate's plain chain"
AGREEMENT = 0.02


class Logistic(vs.Emission):
    loc: Array = vs.param(constraints.real)
    scale: Array = vs.param(constraints.positive)

    def distribution(self) -> dist.Distribution:
        return dist.Logistic(self.loc, self.scale)


FIRST_CALLS = {
    PLAIN: vs.HMM(vs.Gaussian()),
    "First call of a semi-Markov fit": vs.SemiMarkov(vs.Gaussian()),
    "First call of a fit of `StudentT`": vs.HMM(vs.StudentT()),
}


def compare(data: Path) -> Iterator[Row]:
    problem = draw(20_000, 2, 4, stay=0.98)
    plain, ones = gaussian_chain(problem), np.ones_like(problem.means)
    chain = {"initial": problem.uniform, "transitions": problem.transitions}
    models = {
        PLAIN: plain,
        "EM with `least_duration=10`": gaussian_chain(problem, least_duration=10),
        "Semi-Markov EM": vs.SemiMarkov(plain.emission),
        "EM with `StudentT`": vs.HMM(vs.StudentT(problem.means, ones, 8 * ones), **chain),
        "EM with a user's emission": vs.HMM(Logistic(problem.means, ones), **chain),
    }
    calls = {work: vidstate_em(model, problem.x, ITERATIONS) for work, model in models.items()}
    inputs = np.random.default_rng(1).normal(size=(20_000, 2))
    calls["EM with `InputHMM`"] = vidstate_em(
        vs.InputHMM(plain.emission, **chain), problem.x, ITERATIONS, inputs=inputs
    )
    times = best_times(calls, repeats=5)
    base = times.pop(PLAIN)
    for work, own in times.items():
        require_close(work, own.answer, base.answer, AGREEMENT)
        yield Row(work, PLAIN, base.seconds, own.seconds)
    firsts = {work: in_new_process(first_call, work) for work in FIRST_CALLS}
    yield from (Row(work, PLAIN, firsts[PLAIN], seconds) for work, seconds in firsts.items() if work != PLAIN)


def first_call(work: str) -> float:
    fit, x = vs.fit, draw(1000, 2, 3).x
    with warnings.catch_warnings(action="ignore", category=vs.FitWarning):
        return timed(lambda: fit(FIRST_CALLS[work], x, 3, max_iterations=3)).seconds


JOBS: dict[str, Job] = {}
