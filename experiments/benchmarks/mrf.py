"""TRW-S and loopy belief propagation on the Tsukuba stereo energy and on the energy of 20,000 rendered tracks.

Tsukuba has 110,592 nodes, 220,512 edges and 16 labels. The tracks' energy is the one that `layers` minimises, with
about 164,000 edges and 3 labels. Ten times the size is ten copies in one graph. All times are warm.

TRW-S's peer is the numba loop in `plain_trws.py`. It runs 100 iterations, and `solve` as many as it takes to reach the
same bound. Both times include setting up from the MRF; only `solve` also reads off labellings.

Belief propagation sends all messages at once with a damping of 0.5, and the two sides' beliefs must agree. PGMax runs
jitted in float32, in a process of its own, and building its graph is not timed. vidstate's time is the whole call of
`solve` or `marginals`, in float64.
"""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

import vidstate as vs
from experiments.benchmarks import plain_trws
from experiments.benchmarks.measuring import Call, Job, Row, best_times, peer_environment, require_close
from experiments.modelling.mrf_problems import tsukuba
from vidstate.inference.mrf.bp_kernels import Exchange
from vidstate.inference.mrf.problem import arrange
from vidstate.video.objects.layers.layering import best_stack
from vidstate.video.objects.layers.movement import measure
from vidstate.video.objects.layers.occlusion import occlusion_links

SPACING = 2.34  # pixels between exact tracks, for 20,000 of them
TRWS_ITERATIONS = 100
DAMPING, BATCH = 0.5, 64
PGMAX = "0.6.1"
AGREEMENT = 1e-3  # the mean difference of probabilities that float32 may cause


@cache
def tracks(_: Path) -> vs.MRF:
    movement = measure(vs.video.PassingScene().exact_tracks(SPACING)[0])
    return best_stack(movement, occlusion_links(movement), None, np.random.default_rng(0)).mrf


class Case(NamedTuple):
    name: str
    build: Callable[[Path], vs.MRF]
    bp_iterations: int  # PGMax takes a second for each on Tsukuba

    @property
    def works(self) -> list[str]:
        """The texts of its rows: TRW-S, max-product and sum-product."""
        loopy = f"on {self.name}, {self.bp_iterations} iterations"
        return [f"TRW-S on {self.name}, to the same bound", f"Loopy max-product {loopy}", f"Loopy sum-product {loopy}"]

    @property
    def calls(self) -> list[Callable[[vs.MRF], Any]]:
        loopy = vs.LoopyBP(self.bp_iterations, tolerance=0, damping=DAMPING)
        return [partial(_trws, TRWS_ITERATIONS), partial(vs.solve, solver=loopy), partial(vs.marginals, solver=loopy)]


CASES = Case("Tsukuba", tsukuba, 5), Case("20,000 tracks", tracks, 100)


def compare(data: Path) -> Iterator[Row]:
    for case in CASES:
        mrf = case.build(data / "mrf")
        yield _beside_plain_loop(case, mrf)
        yield from _beside_pgmax(case, mrf)
    yield from _in_a_batch()


def _in_a_batch() -> Iterator[Row]:
    unary = np.random.default_rng(0).random((BATCH, 64 * 64, 8))
    terms = [vs.Pairwise(vs.grid_edges(64, 64), 0.3, vs.potts(8))]
    calls: dict[str, Callable[[vs.MRF], Any]] = {
        "TRW-S": lambda mrf: vs.solve(mrf, vs.TRWS(30, tolerance=0)).energy,
        "Loopy sum-product": partial(vs.marginals, solver=vs.LoopyBP(10, tolerance=0)),
    }
    for name, call in calls.items():
        contenders: dict[str, Call] = {
            "batch": lambda call=call: call(vs.MRF(unary, terms)),
            "alone": lambda call=call: [call(vs.MRF(own, terms)) for own in unary],
        }
        together, alone = best_times(contenders, repeats=2).values()
        np.testing.assert_allclose(together.answer, alone.answer)
        yield Row(
            f"{name} on a batch of {BATCH} grids of 64 × 64", "vidstate, one at a time", alone.seconds, together.seconds
        )


def _trws(iterations: int, mrf: vs.MRF) -> vs.Solution:
    return vs.solve(mrf, vs.TRWS(iterations, tolerance=0, polish=False))


def _beside_plain_loop(case: Case, mrf: vs.MRF) -> Row:
    """The two sides visit the nodes in different orders, so they may need different numbers of iterations."""
    plain = partial(plain_trws.lower_bound, mrf, TRWS_ITERATIONS)
    target, bounds = plain(), _trws(2 * TRWS_ITERATIONS, mrf).trace[:, 1]
    needed = int(np.searchsorted(bounds, target - 1e-12 * abs(target))) + 1
    times = best_times({"peer": plain, "own": partial(_trws, needed, mrf)}, warm_up=False)
    require_close(case.works[0], times["own"].answer.lower_bound, target, relative=1e-5)
    return Row(case.works[0], f"a plain loop, numba {version('numba')}", times["peer"].seconds, times["own"].seconds)


def _beside_pgmax(case: Case, mrf: vs.MRF) -> Iterator[Row]:
    seconds, costs = _run_pgmax(mrf, case.bp_iterations)
    times = best_times({work: partial(call, mrf) for work, call in zip(case.works[1:], case.calls[1:], strict=True)})
    found = _max_marginals(mrf, case.bp_iterations), times[case.works[2]].answer
    for work, own, theirs, peer_seconds in zip(times, found, softmax(-costs, axis=-1), seconds, strict=True):
        if not (difference := np.abs(own - theirs).sum(axis=1).mean()) < AGREEMENT:
            raise SystemExit(f"{work}: PGMax's beliefs differ from vidstate's by {difference:.2g} on average")
        yield Row(work, f"PGMax {PGMAX}, jitted", float(peer_seconds), times[work].seconds)


def _run_pgmax(mrf: vs.MRF, iterations: int) -> tuple[np.ndarray, np.ndarray]:
    """Its seconds and its beliefs as costs, for max-product and for sum-product."""
    peer_environment("pgmax", f"jax=={version('jax')}", "numba", "absl-py")  # older JAX runs it more slowly
    python = peer_environment("pgmax", "--no-deps", f"pgmax=={PGMAX}") / "python"  # it asks for TensorFlow and Jupyter
    low, high, scale, kind, tables = plain_trws.graph_of(mrf)
    graph = {"unary": mrf.unary, "edges": np.column_stack([low, high]), "tables": scale[:, None, None] * tables[kind]}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "problem.npz", Path(folder) / "results.npz"
        np.savez(source, **graph, iterations=iterations, damping=DAMPING, temperatures=[0.0, 1.0])
        subprocess.run([python, "-P", Path(__file__).with_name("pgmax_peer.py"), source, target], check=True)
        with np.load(target) as results:
            return results["seconds"], results["costs"]


def _max_marginals(mrf: vs.MRF, iterations: int) -> np.ndarray:
    """The beliefs from which `solve` reads its last labelling, as probabilities."""
    problem, node = arrange(mrf)
    exchange = Exchange(problem, np.ones(len(problem.first)))
    list(exchange.iterate(iterations, DAMPING, is_soft=False))
    return softmax(-exchange.beliefs[node], axis=1)


def _copies(mrf: vs.MRF, count: int) -> vs.MRF:
    starts = mrf.n_nodes * np.arange(count)[:, None, None]
    terms = [
        vs.Pairwise(np.concatenate(term.edges + starts), np.tile(term.weights, count), term.table)
        for term in mrf.pairwise
    ]
    return vs.MRF(np.tile(mrf.unary, (count, 1)), terms)


def _job(case: Case, call: Callable[[vs.MRF], Any], data: Path, multiple: int) -> Call:
    mrf = case.build(data / "mrf")
    call(vs.MRF(mrf.unary[:2], [vs.Pairwise([[0, 1]], 1, vs.potts(mrf.n_labels))]))
    return partial(call, _copies(mrf, multiple))


JOBS: dict[str, Job] = {
    work: partial(_job, case, call) for case in CASES for work, call in zip(case.works, case.calls, strict=True)
}
