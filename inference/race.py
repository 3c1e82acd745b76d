"""Driving a batch of EM runs to their ends: pausing for interrupts, dropping stragglers, and picking winners."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from vidstate.inference.batch import Batch
from vidstate.inference.em import LAP, STARTING, Limits, Run, Start, advance
from vidstate.inference.result import Status
from vidstate.inference.runtime import to_numpy
from vidstate.models.model import Model

PATIENCE = 2 * LAP  # a restart is dropped if this many more iterations at its present gain would leave it behind
CALL_SECONDS = 1.0  # compiled code cannot be interrupted, so calls are kept about this short; results do not vary
AGREEMENT = 0.5  # nats within which two restarts found the same thing
COLLAPSE_GAIN = 7.0  # nats that a state gains in each column just by shrinking onto one row


class Entrant(NamedTuple):
    model: Model
    start: Start
    active: bool


class Rules(NamedTuple):
    order: int
    least_gain: np.ndarray  # for each data set; -inf runs every iteration
    max_iterations: int
    dense: bool
    from_labels: bool  # whether runs begin by fitting their starting labels
    kept: tuple[str, ...]  # parameters that survive that beginning
    least_mass: float  # a state with fewer expected rows is starved


class Winner(NamedTuple):
    model: Model
    trace: np.ndarray
    entropy: float
    status: Status
    restarts: int
    agreeing: int


def stacked(trees: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves) if eqx.is_array(leaves[0]) else leaves[0], *trees)


def race(entrants: Sequence[Entrant], batches: Batch, rules: Rules) -> list[Winner | None]:
    """The best run on each data set, or None where none has a finite likelihood."""
    start = Start(*map(np.stack, zip(*(entrant.start for entrant in entrants), strict=True)))
    entered = np.array([entrant.active for entrant in entrants])
    runs, traces = _run_all(_at_the_line(entrants, entered, rules), start, batches, rules)
    scores = _scores(runs, rules, batches)
    return [
        _winner(runs, traces, scores, np.flatnonzero(entered & (start.dataset == index)), least_gain, rules)
        for index, least_gain in enumerate(rules.least_gain)
    ]


def _at_the_line(entrants: Sequence[Entrant], active: np.ndarray, rules: Rules) -> Run:
    count, width = len(entrants), entrants[0].model.order or 1
    return Run(
        model=stacked([entrant.model for entrant in entrants]),
        iteration=np.full(count, STARTING if rules.from_labels else 0),
        active=active,
        objective=np.full(count, -np.inf),
        gain=np.zeros(count),
        entropy=np.zeros(count),
        mass=np.zeros((count, width)),
        trace=np.zeros((count, LAP)),
    )


def _run_all(runs: Run, start: Start, batches: Batch, rules: Rules) -> tuple[Run, list[list[float]]]:
    """The finished runs, and each one's log-likelihood at its start and after every iteration."""
    on_device = jax.device_put(start)

    def until(runs: Run, pause: int) -> Run:
        limits = Limits(*map(np.asarray, (rules.order, rules.least_gain, rules.max_iterations, pause)))
        return to_numpy(advance(runs, on_device, batches, limits, rules.dense))

    if rules.from_labels:
        given = {name: value for name, value in runs.model.values().items() if name in rules.kept}
        runs = until(runs, 0)
        runs = runs._replace(model=runs.model.with_values(given))
    traces: list[list[float]] = [[] for _ in runs.active]
    iteration, stride = 0, 1
    while runs.active.any():
        pause = min(iteration + stride, (iteration // LAP + 1) * LAP)
        began, running = time.perf_counter(), np.flatnonzero(runs.active)
        runs = until(runs, pause)
        stride = max(1, int((pause - iteration) * CALL_SECONDS / (time.perf_counter() - began)))
        for index in running:
            traces[index].extend(runs.trace[index, np.arange(iteration, runs.iteration[index]) % LAP])
        if pause % LAP == 0 and np.isfinite(rules.least_gain).all():
            runs = _without_stragglers(runs, start.dataset, _scores(runs, rules, batches))
        iteration = pause
    return runs, traces


def _starved(runs: Run, rules: Rules) -> np.ndarray:
    return (runs.mass[:, : rules.order] < rules.least_mass).sum(1)


def _scores(runs: Run, rules: Rules, batches: Batch) -> np.ndarray:
    """Objectives, less what starved states may have gained by collapsing."""
    handicap = _starved(runs, rules) * COLLAPSE_GAIN * batches.rows.x.shape[-1]
    return np.where(np.isfinite(runs.objective), runs.objective - handicap, -np.inf)


def _without_stragglers(runs: Run, datasets: np.ndarray, scores: np.ndarray) -> Run:
    leaders = np.full(datasets.max() + 1, -np.inf)
    np.maximum.at(leaders, datasets, scores)
    prospects = scores + PATIENCE * np.where(runs.active, runs.gain, 0)
    behind = runs.active & (prospects < leaders[datasets] - AGREEMENT)
    return runs._replace(active=runs.active & ~behind, objective=np.where(behind, -np.inf, runs.objective))


def _winner(
    runs: Run, traces: list[list[float]], scores: np.ndarray, own: np.ndarray, least_gain: float, rules: Rules
) -> Winner | None:
    best = own[scores[own].argmax()]
    if np.isneginf(scores[best]):
        return None
    status: Status = "converged" if runs.gain[best] < least_gain else "max_iterations"
    return Winner(
        model=jax.tree.map(lambda leaf: leaf[best].copy() if eqx.is_array(leaf) else leaf, runs.model),
        trace=np.array(traces[best][1:] or traces[best]),
        entropy=max(float(runs.entropy[best]), 0.0),
        status="degenerate" if (runs.mass[best, : rules.order] < rules.least_mass).any() else status,
        restarts=len(own),
        agreeing=int((abs(runs.objective[own] - runs.objective[best]) <= AGREEMENT).sum()),
    )
