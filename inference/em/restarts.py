"""Running the restarts of EM to their ends: pausing for interrupts, leaping ahead, and dropping stragglers."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from vidstate.inference.data.batch import Batch
from vidstate.inference.em.acceleration import Accelerator
from vidstate.inference.em.loop import LONGEST_CALL, STARTING, IterationLimits, Run, Start
from vidstate.inference.em.outcomes import AGREEMENT, Outcome
from vidstate.inference.em.result import Status
from vidstate.inference.em.sharing import Stepper, Workload, share_out
from vidstate.models.structures.base import Model

LAP = 8  # iterations between leaps; after every second one, stragglers are dropped
PATIENCE = 64  # a restart is dropped if this many more iterations at its present gain would leave it behind
CALL_SECONDS = 1.0  # compiled code cannot be interrupted, so calls are kept about this short; results do not vary
FIRST_CALL_WORK = 10_000_000  # iterations × rows × states × columns or ages, before any call has been timed
COLLAPSE_GAIN = 7.0  # nats that a state gains in each column just by shrinking onto one row


class Restart(NamedTuple):
    model: Model
    start: Start


class RestartRules(NamedTuple):
    order: int
    columns: int
    ages: int
    rows: np.ndarray  # of each data set
    tolerance: float  # 0 runs every iteration, plainly
    max_iterations: int
    from_labels: bool  # whether runs begin by fitting their starting labels
    kept: tuple[str, ...]  # parameters that survive that beginning
    least_mass: float  # a state with fewer expected rows is starved


def stacked(trees: Sequence[Any]) -> Any:
    def stack(*leaves: Any) -> Any:
        if not eqx.is_array(leaves[0]):
            return leaves[0]
        return np.stack(leaves) if len(leaves) > 1 else np.asarray(leaves[0])[None]  # a view, since it may be large

    return jax.tree.map(stack, *trees)


def run_restarts(
    restarts: Sequence[Restart], batches: Batch, rules: RestartRules, wanted: np.ndarray
) -> list[list[Outcome]]:
    """The outcomes on each data set. Runs on those that are not `wanted` only keep the compiled shapes as they were."""
    starts = Start(*map(np.stack, zip(*(restart.start for restart in restarts), strict=True)))
    arrays, constants = eqx.partition(stacked([restart.model for restart in restarts]), eqx.is_array)
    runs = _first_runs(arrays, restarts[0].model.order or 1, starts.dataset, rules)
    advance = _safely(Workload.of(starts, batches, constants), runs)
    runs, traces, dropped = _run_all(runs._replace(active=wanted[starts.dataset]), advance, starts.dataset, rules)
    models, (is_starved, scores) = eqx.combine(runs.model, constants), _standing(runs, rules)

    def model(index: int) -> Model:
        return jax.tree.map(lambda leaf: leaf[index].copy() if eqx.is_array(leaf) else leaf, models)

    outcomes: list[list[Outcome]] = [[] for _ in wanted]
    for index in np.flatnonzero(wanted[starts.dataset]).tolist():
        status: Status = "converged" if runs.gain[index] < runs.least_gain[index] else "max_iterations"
        outcomes[starts.dataset[index]].append(
            Outcome(
                model=partial(model, index),
                trace=np.array(traces[index][1:] or traces[index]),
                objective=float(runs.objective[index]),
                score=float(scores[index]),
                is_starved=runs.mass[index, : rules.order] < rules.least_mass,
                is_dropped=bool(dropped[index]),
                status="blocked" if runs.blocked[index] else "degenerate" if is_starved[index] else status,
                entropy=max(float(runs.entropy[index]), 0.0),
                mass=runs.mass[index, : rules.order],
            )
        )
    return outcomes


def _safely(work: Workload, runs: Run) -> Stepper:
    """Once scaled products fail any run, that call is made again in log space, as are all later ones."""
    advance = share_out(work, runs)

    def checked(runs: Run, limits: IterationLimits) -> Run:
        nonlocal advance
        if not (advanced := advance(runs, limits)).is_unsafe.any():
            return advanced
        advance = share_out(
            work._replace(batches=work.batches.with_schedule(work.batches.schedule.in_log_space())), runs
        )
        return advance(runs, limits)

    return checked


def _first_runs(models: Model, width: int, datasets: np.ndarray, rules: RestartRules) -> Run:
    count = len(datasets)
    return Run(
        model=models,
        earlier=models,
        iteration=np.full(count, STARTING if rules.from_labels else 0),
        active=np.ones(count, bool),
        least_gain=(rules.tolerance or -np.inf) * rules.rows[datasets].astype(float),
        objective=np.full(count, -np.inf),
        gain=np.zeros(count),
        earlier_gain=np.zeros(count),
        entropy=np.zeros(count),
        mass=np.zeros((count, width)),
        blocked=np.zeros(count, bool),
        is_unsafe=np.zeros(count, bool),
        trace=np.zeros((count, LONGEST_CALL)),
    )


def _run_all(
    runs: Run, advance: Stepper, datasets: np.ndarray, rules: RestartRules
) -> tuple[Run, list[list[float]], np.ndarray]:
    """The finished runs, each one's log-likelihood at its start and after every iteration, and which were dropped."""

    def until(runs: Run, pause: int) -> Run:
        return advance(runs, IterationLimits.of(rules.order, rules.max_iterations, pause))

    if rules.from_labels:
        given = {name: value for name, value in runs.model.values().items() if name in rules.kept}
        runs = until(runs, 0)
        runs = runs._replace(model=runs.model.with_values(given))
    traces: list[list[float]] = [[] for _ in runs.active]
    accelerator, dropped = Accelerator(runs.least_gain, rules.rows[datasets]), np.zeros(len(datasets), bool)
    iteration, stride, lap = (
        0,
        max(1, FIRST_CALL_WORK // int(rules.rows[datasets].sum() * rules.order * max(rules.columns, rules.ages))),
        LAP if rules.tolerance else LONGEST_CALL,
    )
    while (ran := runs.active).any():
        end = iteration + lap
        while iteration < end and runs.active.any():
            pause, began, before = min(iteration + stride, end), time.perf_counter(), runs
            runs = until(runs, pause)
            stride = max(1, int((pause - iteration) * CALL_SECONDS / (time.perf_counter() - began)))
            for index in np.flatnonzero(before.active):
                made = np.arange(before.iteration[index], runs.iteration[index])
                traces[index].extend(runs.trace[index, made % LONGEST_CALL])
            iteration = pause
        iteration = end
        if rules.tolerance and end + 1 < rules.max_iterations:
            if end % (2 * LAP) == 0:
                dropped |= _stragglers(runs, datasets, rules)
            ran = ran & ~dropped & np.isfinite(runs.objective)
            runs, leapt = accelerator.leap(
                runs._replace(active=runs.active & ran), ran, end, partial(until, pause=end + 1)
            )
            for index in np.flatnonzero(leapt):
                traces[index].append(runs.trace[index, end % LONGEST_CALL])
    return runs, traces, dropped


def _standing(runs: Run, rules: RestartRules) -> tuple[np.ndarray, np.ndarray]:
    """Whether each run has a starved state, and its objective less what those may have gained by collapsing."""
    starved = (runs.mass[:, : rules.order] < rules.least_mass).sum(1)
    handicap = starved * COLLAPSE_GAIN * rules.columns
    return starved > 0, np.where(np.isfinite(runs.objective), runs.objective - handicap, -np.inf)


def _stragglers(runs: Run, datasets: np.ndarray, rules: RestartRules) -> np.ndarray:
    """No run falls behind one with a starved state unless it has one too."""
    is_starved, scores = _standing(runs, rules)
    leaders = np.full((datasets.max() + 1, 2), -np.inf)
    np.maximum.at(leaders, (datasets, is_starved.astype(int)), scores)
    leading = np.where(is_starved, leaders[datasets].max(1), leaders[datasets, 0])
    return runs.active & (scores + PATIENCE * np.where(runs.active, runs.gain, 0) < leading - AGREEMENT)
