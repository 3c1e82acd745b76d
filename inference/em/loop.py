"""The one EM loop. A compiled call advances a batch of runs, each a restart on some data set."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import first_belief
from vidstate.inference.data.batch import Batch
from vidstate.inference.em.e_step import InitialLabels, Scorer, expect, prepare
from vidstate.inference.em.lbfgs import STARTING_TRIES, TRIES, weighted_sum
from vidstate.inference.em.m_step import Effort, maximise
from vidstate.inference.runtime.devices import runs_together
from vidstate.models.emissions.base import AnyEmission
from vidstate.models.structures.base import Chain, Model

LONGEST_CALL = 64  # iterations
STARTING = -1  # the number of the iteration that fits a run's starting labels in place of a posterior


class Start(NamedTuple):
    """A run's data, and its initial labels."""

    dataset: Any
    labels: Any  # (rows,), -1 where there is none
    doubt: Any  # the log-odds of each other state against the labelled one
    scatter: Any  # see `Composite.split`


class Run(NamedTuple):
    """While a run is active, its scores are those of the model before the last M-step."""

    model: Any
    earlier: Any  # the model before the last M-step
    iteration: Any
    active: Any
    least_gain: Any
    objective: Any  # the log-likelihood plus the log prior
    gain: Any
    earlier_gain: Any
    entropy: Any  # of the posterior over paths
    mass: Any  # (states,) expected rows
    blocked: Any  # whether the last M-step was
    is_unsafe: Any  # whether scaled products have failed it
    trace: Any  # (LONGEST_CALL,) log-likelihoods, at the iteration's number modulo that length


class IterationLimits(NamedTuple):
    order: Any  # states beyond it are padding
    max_iterations: Any
    pause: Any  # the iteration before which this call returns

    @staticmethod
    def of(*numbers: int) -> "IterationLimits":
        """As arrays, so that their values are not compiled in."""
        return IterationLimits(*map(np.asarray, numbers))


def advance(runs: Run, limits: IterationLimits, starts: Start, batches: Batch, constants: Model) -> Run:
    """Iterate each active run up to the pause. Arrays have a leading axis over runs, or in `batches` over data sets.

    `runs.model` has the model's arrays, and `constants` all else.
    """
    model = eqx.combine(jax.tree.map(lambda leaf: leaf[0], runs.model), constants)

    def dataset(index: Any) -> Batch:
        return prepare(model, jax.tree.map(lambda leaf: leaf[index], batches))

    only = dataset(0) if len(batches.live) == 1 else None

    def to_the_pause(job: tuple[Run, Start]) -> Run:
        run, start = job
        batch = dataset(start.dataset) if only is None else only
        return jax.lax.while_loop(
            lambda run: run.active & (run.iteration < limits.pause),
            lambda run: _iterate(run, constants, start, batch, limits),
            run,
        )

    beliefs = first_belief(model.chain(batches.inputs[0])).size
    _, rows, columns = batches.rows.x.shape
    together = runs_together(
        rows * beliefs * max(columns, beliefs if batches.schedule.chunk_length(rows, beliefs) else 1)
    )
    return jax.lax.map(to_the_pause, (runs, starts), batch_size=together)


def _iterate(run: Run, constants: Model, start: Start, batch: Batch, limits: IterationLimits) -> Run:
    model, starting = eqx.combine(run.model, constants), run.iteration == STARTING
    chain, emission = _without_padding(model, batch, limits.order)
    chain = jax.tree.map(lambda logs: jnp.where(starting & (logs > -jnp.inf), 0, logs), chain)
    scorer = Scorer(chain, emission, InitialLabels(starting, start.labels, start.doubt))
    log_likelihood, weights, expected, mass, expected_evidence, is_unsafe = expect(model, scorer, batch)

    objective = jnp.where(starting, -jnp.inf, log_likelihood + model.log_prior(model.values()))
    gain = objective - run.objective
    finished = (run.iteration >= limits.max_iterations) | (gain < run.least_gain)
    active = starting | (jnp.isfinite(objective) & ~finished)

    def improve() -> tuple[Any, Array, Array]:
        effort = Effort(jnp.where(starting, STARTING_TRIES, TRIES), start.scatter * starting)
        counts = _softened(expected, chain, starting * (1 + 0.01 * batch.live.sum() / limits.order) / limits.order)
        better, blocked = maximise(model, batch.rows, weights, counts, effort)
        return eqx.filter(better, eqx.is_array), blocked, run.entropy

    def conclude() -> tuple[Any, Array, Array]:
        return run.model, run.blocked, log_likelihood - weighted_sum(chain, expected) - expected_evidence()

    arrays, blocked, entropy = jax.lax.cond(active, improve, conclude)
    trace = run.trace.at[run.iteration % LONGEST_CALL].set(log_likelihood)
    masses = jax.lax.cond(active & (run.iteration + 1 < limits.pause), lambda: run.mass, mass)
    earlier = jax.tree.map(lambda new, old: jnp.where(active, new, old), run.model, run.earlier)
    scores = (objective, gain, run.gain, entropy, masses, blocked, run.is_unsafe | (is_unsafe & ~starting), trace)
    return Run(arrays, earlier, run.iteration + 1, active, run.least_gain, *scores)


def _without_padding(model: Model, batch: Batch, order: Array) -> tuple[Chain, AnyEmission]:
    """States beyond the order start no sequence, and repeat the last real one, so they never explain a row best."""
    chain = model.chain(batch.inputs)
    states = jnp.arange(len(chain.initial))
    initial = jnp.where(states < order, chain.initial, -jnp.inf)
    return chain._replace(initial=initial), model.emission.state(jnp.minimum(states, order - 1))


def _softened(expected: Chain, chain: Chain, extra: Array) -> Chain:
    """Counts with a little added to all that is allowed, so that starting labels rule nothing out."""
    initial = expected.initial + extra * (chain.initial > -jnp.inf)
    if expected.moves is None or chain.moves is None:
        return expected._replace(initial=initial)
    matrices = len(chain.moves) if chain.moves.ndim == 3 else 1
    return expected._replace(initial=initial, moves=expected.moves + extra / matrices * (chain.moves > -jnp.inf))
