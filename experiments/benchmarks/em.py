"""EM beside hmmlearn, dynamax and scikit-learn.

Every library makes the same iterations of EM with 10 states from the same start, once compiled: 30, or 10 on the
ragged sequences. They must reach the same likelihood to one part in a thousand. vidstate works in double precision, and
dynamax is left in single. dynamax cannot take ragged sequences, so it gets the same rows cut into equal ones.
"""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from experiments.benchmarks import fitters
from experiments.benchmarks.measuring import Call, Job, Row, best_times, require_close
from experiments.benchmarks.problems import Problem, draw

CHAIN = "MOHMM EM, 17,280 rows × 8 columns"
MIXTURE = "Full-covariance mixture EM, 100,000 × 7"
RAGGED = "MOHMM EM, 1,000 sequences of 50 to 2,000 rows"
FROM_SCRATCH = "Fit of a million rows × 8 columns from scratch, 8 restarts of 3 iterations"
STATES, ITERATIONS, RAGGED_ITERATIONS, SEQUENCES = 10, 30, 10, 1000
AGREEMENT = 1e-3


def chain(size: int = 1) -> Problem:
    return draw(17_280 * size, 8, STATES)


def mixture(size: int = 1) -> Problem:
    return draw(100_000 * size, 7, STATES, stay=0)


def ragged(size: int = 1) -> tuple[Problem, int, list[int]]:
    lengths = np.random.default_rng(0).permutation(np.linspace(50, 2000, SEQUENCES * size).round().astype(int))
    return draw(lengths.sum(), 8, STATES), RAGGED_ITERATIONS, lengths.tolist()


def compare(data: Path) -> Iterator[Row]:
    hmmlearn, dynamax = f"hmmlearn {version('hmmlearn')}, scaling", f"dynamax {version('dynamax')}, jitted"
    problem = chain()
    peers = {hmmlearn: fitters.hmmlearn_chain(problem, ITERATIONS), dynamax: fitters.dynamax_chain(problem, ITERATIONS)}
    yield from _rows(CHAIN, fitters.vidstate_chain(problem, ITERATIONS), peers, repeats=7)

    problem = mixture()
    peers = {f"scikit-learn {version('scikit-learn')}": fitters.scikit_learn_mixture(problem, ITERATIONS)}
    yield from _rows(MIXTURE, fitters.vidstate_mixture(problem, ITERATIONS), peers, repeats=3)

    problem, iterations, lengths = ragged()
    peers = {
        hmmlearn: fitters.hmmlearn_chain(problem, iterations, lengths),
        dynamax: fitters.dynamax_chain(problem, iterations, SEQUENCES),
    }
    yield from _rows(RAGGED, fitters.vidstate_chain(problem, iterations, lengths), peers, repeats=2)


def _rows(work: str, own: Call, peers: dict[str, fitters.Fitter], repeats: int) -> Iterator[Row]:
    times = best_times({"vidstate": own, **peers}, repeats)
    ours = times.pop("vidstate")
    for peer, theirs in times.items():
        require_close(f"{work}, {peer}", ours.answer, theirs.answer, AGREEMENT)
        yield Row(work, peer, theirs.seconds, ours.seconds)


def _from_scratch(data: Path, size: int) -> Call:
    import vidstate as vs

    return partial(vs.fit, vs.mohmm(), draw(1_000_000 * size, 8, STATES).x, STATES, max_iterations=3)


def _warm(call: Call) -> Call:
    call()
    return call


JOBS: dict[str, Job] = {
    CHAIN: lambda data, size: _warm(fitters.vidstate_chain(chain(size), ITERATIONS)),
    MIXTURE: lambda data, size: _warm(fitters.vidstate_mixture(mixture(size), ITERATIONS)),
    RAGGED: lambda data, size: _warm(fitters.vidstate_chain(*ragged(size))),
    FROM_SCRATCH: _from_scratch,
}
