"""The one EM loop. A compiled call advances a whole batch of runs: every restart on every data set."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.ascent import weighted_sum
from vidstate.inference.batch import Batch
from vidstate.inference.forward import with_labels
from vidstate.inference.forward_backward import smooth
from vidstate.inference.m_step import Effort, maximise
from vidstate.models.model import Chain, Model

LAP = 16  # the most iterations in one call
STARTING = -1  # the number of the iteration that fits a run's starting labels in place of a posterior
STARTING_TRIES, TRIES = 200, 12  # evaluations for a gradient M-step


class Start(NamedTuple):
    """A run's data, and its first guess at the states."""

    dataset: Any
    labels: Any  # (rows,), -1 where there is no guess
    doubt: Any  # the log-odds of each other state against the guessed one
    scatter: Any  # see `Composite.split`


class Run(NamedTuple):
    """While a run is active, its scores are those of the model before the last M-step."""

    model: Any
    iteration: Any
    active: Any
    objective: Any  # the log-likelihood plus the log prior
    gain: Any
    entropy: Any  # of the posterior over paths
    mass: Any  # (states,) expected rows
    trace: Any  # (LAP,) log-likelihoods, at the iteration's number modulo LAP


class Limits(NamedTuple):
    order: Any  # states beyond it are padding
    least_gain: Any  # for each data set
    max_iterations: Any
    pause: Any  # the iteration before which this call returns


@eqx.filter_jit
def advance(runs: Run, starts: Start, batches: Batch, limits: Limits, dense: bool) -> Run:
    """Iterate each active run up to the pause. Arrays have a leading axis over runs, or in `batches` over data sets."""
    arrays, constants = eqx.partition(runs.model, eqx.is_array)

    def prepared(batch: Batch) -> Batch:
        emission = eqx.combine(jax.tree.map(lambda leaf: leaf[0], arrays), constants).emission
        return eqx.tree_at(lambda batch: batch.rows, batch, emission.prepare(batch.rows))

    def finish_lap(run: Run, start: Start, batch: Batch) -> Run:
        return jax.lax.while_loop(
            lambda run: run.active & (run.iteration < limits.pause),
            lambda run: _iterate(run, constants, start, batch, limits, dense),
            run,
        )

    def dataset(index: Any) -> Batch:
        return prepared(jax.tree.map(lambda leaf: leaf[index], batches))

    only = dataset(0) if len(batches.live) == 1 else None
    runs = jax.lax.map(
        lambda job: finish_lap(job[0], job[1], dataset(job[1].dataset) if only is None else only),
        (runs._replace(model=arrays), starts),
    )
    return runs._replace(model=eqx.combine(runs.model, constants))


def _iterate(run: Run, constants: Model, start: Start, batch: Batch, limits: Limits, dense: bool) -> Run:
    model, starting = eqx.combine(run.model, constants), run.iteration == STARTING
    states = jnp.arange(len(run.mass))
    chain = jax.tree.map(lambda logs: jnp.where(starting & (logs > -jnp.inf), 0, logs), model.chain(batch.inputs))
    guessed = jnp.where((start.labels[:, None] < 0) | (start.labels[:, None] == states), 0, start.doubt)
    evidence = jnp.where(starting, guessed, model.emission.log_densities(batch.rows))
    evidence = with_labels(jnp.where(states < limits.order, evidence, -jnp.inf), batch.labels)
    if model.independent:  # an empty row tells a mixture nothing
        informative = batch.rows.observed.any(1) | (False if batch.labels is None else batch.labels >= 0)
        batch = eqx.tree_at(lambda batch: batch.live, batch, informative)
    log_likelihood, posterior, expected = smooth(chain, evidence, batch, dense)

    objective = jnp.where(starting, -jnp.inf, log_likelihood + model.log_prior(model.values()))
    gain = objective - run.objective
    finished = (run.iteration >= limits.max_iterations) | (gain < limits.least_gain[start.dataset])
    active = starting | (jnp.isfinite(objective) & ~finished)

    def improve() -> tuple[Any, Array]:
        effort = Effort(jnp.where(starting, STARTING_TRIES, TRIES), start.scatter * starting)
        counts = _softened(expected, chain, starting * (1 + 0.01 * batch.live.sum() / limits.order) / limits.order)
        return eqx.filter(maximise(model, batch.rows, posterior, counts, effort), eqx.is_array), run.entropy

    def conclude() -> tuple[Any, Array]:
        return run.model, log_likelihood - weighted_sum((chain, evidence), (expected, posterior))

    arrays, entropy = jax.lax.cond(active, improve, conclude)
    mass = batch.rows.observed.any(1).astype(float) @ posterior
    trace = run.trace.at[run.iteration % LAP].set(log_likelihood)
    return Run(arrays, run.iteration + 1, active, objective, gain, entropy, mass, trace)


def _softened(expected: Chain, chain: Chain, extra: Array) -> Chain:
    """Counts with a little added to all that is allowed, so that starting labels rule nothing out."""
    initial = expected.initial + extra * (chain.initial > -jnp.inf)
    if expected.moves is None or chain.moves is None:
        return expected._replace(initial=initial)
    matrices = chain.moves.size // len(initial) ** 2
    return expected._replace(initial=initial, moves=expected.moves + extra / matrices * (chain.moves > -jnp.inf))
