"""Running the restarts of EM to their ends: pausing for interrupts, dropping stragglers, and picking the best."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from vidstate.inference.data.batch import Batch
from vidstate.inference.em.loop import LONGEST_CALL, STARTING, IterationLimits, Run, Start
from vidstate.inference.em.result import Status
from vidstate.inference.em.sharing import Stepper, Workload, share_out
from vidstate.models.structures.base import Model

LAP = 16  # iterations between looks for stragglers
PATIENCE = 2 * LAP  # a restart is dropped if this many more iterations at its present gain would leave it behind
CALL_SECONDS = 1.0  # compiled code cannot be interrupted, so calls are kept about this short; results do not vary
AGREEMENT = 0.5  # nats within which two restarts found the same thing
COLLAPSE_GAIN = 7.0  # nats that a state gains in each column just by shrinking onto one row


class Restart(NamedTuple):
    model: Model
    start: Start


class RestartRules(NamedTuple):
    order: int
    columns: int
    least_gain: np.ndarray  # for each data set; -inf runs every iteration
    max_iterations: int
    from_labels: bool  # whether runs begin by fitting their starting labels
    kept: tuple[str, ...]  # parameters that survive that beginning
    least_mass: float  # a state with fewer expected rows is starved


class BestRestart(NamedTuple):
    model: Model
    trace: np.ndarray
    entropy: float
    status: Status
    restarts: int
    agreeing: int


def stacked(trees: Sequence[Any]) -> Any:
    def stack(*leaves: Any) -> Any:
        if not eqx.is_array(leaves[0]):
            return leaves[0]
        return np.stack(leaves) if len(leaves) > 1 else np.asarray(leaves[0])[None]  # a view, since it may be large

    return jax.tree.map(stack, *trees)


def best_restarts(restarts: Sequence[Restart], batches: Batch, rules: RestartRules) -> list[BestRestart | None]:
    """The best run on each data set, or None where none has a finite likelihood."""
    starts = Start(*map(np.stack, zip(*(restart.start for restart in restarts), strict=True)))
    arrays, constants = eqx.partition(stacked([restart.model for restart in restarts]), eqx.is_array)
    runs = _first_runs(arrays, restarts[0].model.order or 1, starts.dataset, rules)
    advance = share_out(Workload.of(starts, batches, constants), runs)
    runs, traces = _run_all(runs, advance, starts.dataset, rules)
    runs, scores = runs._replace(model=eqx.combine(runs.model, constants)), _scores(runs, rules)
    return [
        _best(runs, traces, scores, np.flatnonzero(starts.dataset == index), rules)
        for index in range(len(rules.least_gain))
    ]


def _first_runs(models: Model, width: int, datasets: np.ndarray, rules: RestartRules) -> Run:
    count = len(datasets)
    return Run(
        model=models,
        iteration=np.full(count, STARTING if rules.from_labels else 0),
        active=np.ones(count, bool),
        least_gain=rules.least_gain[datasets],
        objective=np.full(count, -np.inf),
        gain=np.zeros(count),
        entropy=np.zeros(count),
        mass=np.zeros((count, width)),
        trace=np.zeros((count, LONGEST_CALL)),
    )


def _run_all(runs: Run, advance: Stepper, datasets: np.ndarray, rules: RestartRules) -> tuple[Run, list[list[float]]]:
    """The finished runs, and each one's log-likelihood at its start and after every iteration."""

    def until(runs: Run, pause: int) -> Run:
        return advance(runs, IterationLimits.of(rules.order, rules.max_iterations, pause))

    if rules.from_labels:
        given = {name: value for name, value in runs.model.values().items() if name in rules.kept}
        runs = until(runs, 0)
        runs = runs._replace(model=runs.model.with_values(given))
    traces: list[list[float]] = [[] for _ in runs.active]
    drops = len(datasets) > len(rules.least_gain) and np.isfinite(rules.least_gain).all()
    iteration, stride, lap = 0, 1, LAP if drops else LONGEST_CALL
    while runs.active.any():
        pause = min(iteration + stride, (iteration // lap + 1) * lap)
        began, running = time.perf_counter(), np.flatnonzero(runs.active)
        runs = until(runs, pause)
        stride = max(1, int((pause - iteration) * CALL_SECONDS / (time.perf_counter() - began)))
        for index in running:
            traces[index].extend(runs.trace[index, np.arange(iteration, runs.iteration[index]) % LONGEST_CALL])
        if drops and pause % lap == 0:
            runs = _without_stragglers(runs, datasets, _scores(runs, rules))
        iteration = pause
    return runs, traces


def _starved(runs: Run, rules: RestartRules) -> np.ndarray:
    return (runs.mass[:, : rules.order] < rules.least_mass).sum(1)


def _scores(runs: Run, rules: RestartRules) -> np.ndarray:
    """Objectives, less what starved states may have gained by collapsing."""
    handicap = _starved(runs, rules) * COLLAPSE_GAIN * rules.columns
    return np.where(np.isfinite(runs.objective), runs.objective - handicap, -np.inf)


def _without_stragglers(runs: Run, datasets: np.ndarray, scores: np.ndarray) -> Run:
    leaders = np.full(datasets.max() + 1, -np.inf)
    np.maximum.at(leaders, datasets, scores)
    prospects = scores + PATIENCE * np.where(runs.active, runs.gain, 0)
    behind = runs.active & (prospects < leaders[datasets] - AGREEMENT)
    return runs._replace(active=runs.active & ~behind, objective=np.where(behind, -np.inf, runs.objective))


def _best(
    runs: Run, traces: list[list[float]], scores: np.ndarray, own: np.ndarray, rules: RestartRules
) -> BestRestart | None:
    best = own[scores[own].argmax()]
    if np.isneginf(scores[best]):
        return None
    status: Status = "converged" if runs.gain[best] < runs.least_gain[best] else "max_iterations"
    return BestRestart(
        model=jax.tree.map(lambda leaf: leaf[best].copy() if eqx.is_array(leaf) else leaf, runs.model),
        trace=np.array(traces[best][1:] or traces[best]),
        entropy=max(float(runs.entropy[best]), 0.0),
        status="degenerate" if (runs.mass[best, : rules.order] < rules.least_mass).any() else status,
        restarts=len(own),
        agreeing=int((abs(runs.objective[own] - runs.objective[best]) <= AGREEMENT).sum()),
    )
