"""Check and time every schedule on JAX's default device. It needs only the engine's own dependencies.

    python -m experiments.benchmarks.device

Kernels are checked against plain NumPy, and whole calls against the same ones on the CPU. It exits with 1 if an answer
differs, or if eight minutes were too few.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy.special import logsumexp

import vidstate as vs
from experiments.benchmarks.measuring import Call, timed
from experiments.benchmarks.problems import draw
from vidstate.inference.chain.forward import Positions
from vidstate.inference.chain.forward_backward import smooth
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.chain.viterbi import viterbi
from vidstate.inference.runtime.devices import ACCELERATOR_PIECES, CPU_PIECES, on_cpu
from vidstate.inference.runtime.jax_calls import precision, to_numpy

ROWS, STATES, AGES = 4096, 4, 3
LAST_START = 7 * 60  # seconds, after which no further check begins

Check = tuple[str, Call, Call]  # a name, the call, and what gives the right answer


def kernels() -> Iterator[Check]:
    rng = np.random.default_rng(0)
    evidence, rows = rng.normal(size=(ROWS, STATES)), np.arange(ROWS)
    at, uniform = Positions(rows * 1.0, rows == ROWS - 1, rows >= 0), np.full(STATES, -np.log(STATES))
    dense, by_row = (np.log(rng.dirichlet(np.ones(STATES), shape)) for shape in (STATES, (ROWS, STATES)))
    stay = np.log(rng.uniform(0.2, 0.9, (STATES, AGES)))
    onward = np.where(np.eye(STATES), -0.01, np.where(np.eye(STATES, k=1), -5, -np.inf))
    chains: dict[str, Any] = {
        "dense": (uniform, dense),
        "left to right": (np.where(rows[:STATES], -np.inf, 0), onward),
        "inputs": (uniform, by_row),
        "durations": (uniform, np.where(np.eye(STATES), -np.inf, dense), stay, np.log1p(-np.exp(stay))),
    }
    in_turn = Schedule(accelerator=False, fused=on_cpu())
    schedules = {"scaled": in_turn._replace(scaled=True), "log space": in_turn, "parallel scan": Schedule(True)}
    for name, parts in chains.items():
        chain = vs.Chain(*parts)
        own = schedules | ({"diagonals": in_turn._replace(diagonals=(0, 1))} if name == "left to right" else {})
        for label, schedule in own.items():
            call = partial(_passes, schedule, chain, evidence, at)
            yield f"{name}, {label}", call, partial(_in_numpy, chain, evidence)


@partial(jax.jit, static_argnums=0)
def _compiled(schedule: Schedule, *arguments: Any) -> tuple:
    smoothed = smooth(*arguments, schedule)
    return smoothed.log_likelihood, smoothed.posterior, viterbi(*arguments, schedule).log_probability


def _passes(*arguments: Any) -> tuple:
    with precision():
        return to_numpy(_compiled(*arguments))


def _in_numpy(chain: Any, evidence: np.ndarray) -> tuple:
    """Each age of a state is a state of its own."""
    initial, moves, ages = chain.initial, chain.moves, 1
    if chain.stay is not None:
        ages, moves = AGES, np.full((STATES, AGES, STATES, AGES), -np.inf)
        moves[..., 0] = chain.leave[..., None] + chain.moves[:, None]
        for state, age in np.ndindex(STATES, AGES):
            moves[state, age, state, min(age + 1, AGES - 1)] = chain.stay[state, age]
        initial = np.where(np.arange(AGES), -np.inf, initial[:, None]).ravel()
        moves = moves.reshape(len(initial), -1)
    evidence, moves = evidence.repeat(ages, 1), np.broadcast_to(moves, (ROWS, len(initial), len(initial)))
    forward, backward = np.zeros((2, *evidence.shape))
    forward[0] = best = initial + evidence[0]
    for row in range(1, ROWS):
        forward[row] = np.logaddexp.reduce(forward[row - 1, :, None] + moves[row]) + evidence[row]
        backward[-row - 1] = np.logaddexp.reduce(moves[-row] + evidence[-row] + backward[-row], axis=1)
        best = (best[:, None] + moves[row]).max(0) + evidence[row]
    total = logsumexp(forward[-1])
    return total, np.exp(forward + backward - total).reshape(ROWS, STATES, -1).sum(2), best.max()


def calls() -> Iterator[Check]:
    short, long = draw(ROWS, 2, STATES), draw((CPU_PIECES if on_cpu() else ACCELERATOR_PIECES)[0] * 9 // 8, 2, STATES)
    known = vs.HMM(vs.Gaussian(short.means, np.ones((STATES, 2))), short.uniform, short.transitions)

    def fit(model: vs.Model, x: np.ndarray, **options: Any) -> Callable[[], Any]:
        return lambda: vs.fit(model, x, STATES, max_iterations=3, tolerance=0, **options).log_likelihood

    def errors() -> np.ndarray:
        return vs.summary(vs.fit(known, short.x), short.x).table["standard_error"].to_numpy()[: 4 * STATES]

    listed = {
        "restarts side by side": fit(vs.HMM(vs.Gaussian()), short.x),
        "a gradient M-step": fit(vs.HMM(vs.StudentT()), short.x, restarts=2),
        "a fit with inputs": fit(vs.InputHMM(known.emission), short.x, inputs=np.roll(short.x, 1, axis=0)),
        "a mixture in tiles": fit(vs.Mixture(vs.FullGaussian()), short.x),
        "a fit in pieces": fit(known, long.x),
        "a query in pieces": lambda: vs.posterior(known, draw(2**20 + 1000, 2, STATES).x),
        "standard errors": errors,
    }
    for name, call in listed.items():
        yield name, call, partial(_on_the_cpu, call)


def _on_the_cpu(call: Call) -> Any:
    with jax.default_device(jax.devices("cpu")[0]):
        return call()


def main() -> int:
    began, failures = time.monotonic(), 0
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}\n{'':32}{'first, s':>10}{'warm, s':>10}")
    for is_independent, checks in ((True, kernels()), (not on_cpu(), calls())):
        for name, call, reference in checks:
            if time.monotonic() - began > LAST_START:
                print(f"Out of time before: {name}")
                return 1
            first, warm, verdict = timed(call), timed(call), "timed only, since this is the CPU"
            if is_independent:
                pairs = zip(jax.tree.leaves(warm.answer), jax.tree.leaves(reference()), strict=True)
                verdict = "agrees" if all(np.allclose(*pair, rtol=1e-5, atol=1e-7) for pair in pairs) else "DIFFERS"
            failures += verdict == "DIFFERS"
            print(f"{name:32}{first.seconds:10.2f}{warm.seconds:10.4f}  {verdict}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.FitWarning)
    sys.exit(main())
