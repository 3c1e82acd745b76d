"""Queries and EM on short, long and large chains, beside hmmlearn.

Both sides are given the same Gaussian or categorical model, and are warm. hmmlearn has its faster, scaled arithmetic.
Likelihoods and posteriors must agree to six places, and paths exactly. EM makes 10 iterations, or 30 on 100 rows. The
left-to-right data are 40 sequences that pass through all the states.
"""

import logging
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import vidstate as vs
from experiments.benchmarks import fitters
from experiments.benchmarks.measuring import Call, Job, Row, best_times, require_close
from experiments.benchmarks.problems import Problem, draw

SIZES = [(100, 2, 3), (100_000, 2, 3), (20_000, 4, 10), (20_000, 4, 64)]  # rows, columns, states
ITERATIONS, SHORT_ITERATIONS = 10, 30
AGREEMENT = 2e-3  # hmmlearn has a weak prior on the variances, and reports the likelihood before its last M-step
LONG_POSTERIOR = "`posterior` of a million rows × 8 columns, 10 states"


def compare(data: Path) -> Iterator[Row]:
    logging.getLogger("hmmlearn").disabled = True
    for rows, columns, states in SIZES:
        problem, size = draw(rows, columns, states), f"{rows:,} rows × {columns}, {states} states"
        model, peer = gaussian_chain(problem), _peer(problem)
        queries = {vs.log_likelihood: peer.score, vs.posterior: peer.predict_proba, vs.decode: peer.predict}
        for own, theirs in queries.items():
            calls = partial(own, model, problem.x), partial(theirs, problem.x)
            row, answers = _timed(f"`{own.__name__}`, {size}", *calls, repeats=500 if rows < 1000 else 9)
            np.testing.assert_allclose(*answers, rtol=1e-6, atol=1e-6)
            yield row
        iterations = SHORT_ITERATIONS if rows < 1000 else ITERATIONS
        calls = fitters.vidstate_chain(problem, iterations), fitters.hmmlearn_chain(problem, iterations)
        yield _em(f"EM, {size}", *calls, repeats=100 if rows < 1000 else 3 if states < 64 else 1)
    yield _em("EM, 100,000 rows of 8 categories, 3 states", *_categorical(), repeats=3)
    yield _em("Left-to-right EM, 20,000 rows × 2, 12 states", *_left_to_right(), repeats=3)


def gaussian_chain(problem: Problem, **options: Any) -> vs.HMM:
    emission = vs.Gaussian(problem.means, np.ones_like(problem.means))
    return vs.HMM(emission, problem.uniform, problem.transitions, **options)


def _peer(problem: Problem, **given: Any) -> Any:
    from hmmlearn.hmm import GaussianHMM

    model = GaussianHMM(len(problem.means), n_iter=ITERATIONS, tol=-np.inf, init_params="", implementation="scaling")
    model.startprob_, model.transmat_ = problem.uniform, problem.transitions
    model.means_, model.covars_ = problem.means.copy(), np.ones_like(problem.means)
    vars(model).update(given)
    return model


def _timed(work: str, own: Call, theirs: Call, repeats: int) -> tuple[Row, tuple[Any, Any]]:
    ours, peers = best_times({"own": own, "peer": theirs}, repeats).values()
    row = Row(work, f"hmmlearn {version('hmmlearn')}, scaling", peers.seconds, ours.seconds)
    return row, (ours.answer, peers.answer)


def _em(work: str, own: Call, theirs: Call, repeats: int) -> Row:
    row, answers = _timed(work, own, theirs, repeats)
    require_close(work, *answers, AGREEMENT)
    return row


def _categorical() -> tuple[Call, Call]:
    from hmmlearn.hmm import CategoricalHMM

    problem = draw(100_000, 1, 3)
    x = np.digitize(problem.x, np.quantile(problem.x, np.arange(1, 8) / 8))
    start = np.random.default_rng(0).dirichlet(np.full(8, 5), 3)

    def theirs() -> float:
        model = CategoricalHMM(3, n_iter=ITERATIONS + 1, tol=-np.inf, init_params="", implementation="scaling")
        model.startprob_, model.transmat_, model.emissionprob_ = problem.uniform, problem.transitions, start
        return model.fit(x).monitor_.history[-1]

    return fitters.vidstate_em(
        vs.HMM(vs.Categorical(start), problem.uniform, problem.transitions), x, ITERATIONS
    ), theirs


def _left_to_right() -> tuple[Call, Call]:
    problem, first = draw(20_000, 2, 12), np.eye(12)[0]
    x = problem.means[np.arange(20_000) % 500 * 12 // 500] + np.random.default_rng(1).normal(size=(20_000, 2))
    moves = 0.97 * np.eye(12) + 0.03 * np.eye(12, k=1)
    moves[-1, -1] = 1
    model = vs.HMM(gaussian_chain(problem).emission, first, moves, topology=vs.left_to_right)

    def theirs() -> float:
        return _peer(problem, startprob_=first, transmat_=moves).fit(x, [500] * 40).monitor_.history[-1]

    return fitters.vidstate_em(model, np.split(x, 40), ITERATIONS), theirs


def _long_posterior(data: Path, size: int) -> Call:
    problem = draw(1_000_000 * size, 8, 10)
    return partial(vs.posterior, gaussian_chain(problem), problem.x)


JOBS: dict[str, Job] = {LONG_POSTERIOR: _long_posterior}
