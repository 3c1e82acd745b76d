"""The log-likelihood as a function of a model's parameters, for what differentiates it."""

from collections.abc import Callable
from functools import partial

import jax
from jax import Array

from vidstate.inference.chain.forward import Positions, forward
from vidstate.inference.chain.forward_backward import is_scaled, smooth
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.em.obstacles import with_finite_slopes
from vidstate.inference.queries.asking import Question
from vidstate.models.parameters import Values
from vidstate.models.structures.base import Chain


def terms_of(question: Question) -> Callable[[Values], tuple[Chain, Array]]:
    """The chain, and each row's log-densities."""
    batch = question.batch
    if batch.schedule.fused and batch.rows.ranges is not None:  # a concrete call, so in double precision
        batch = batch.with_rows(question.model.emission.prepare(batch.rows))

    def terms(values: Values) -> tuple[Chain, Array]:
        return Question(question.model.with_values(values), batch).parts()[:2]

    return with_finite_slopes(terms) if question.batch.rows.careful else terms


def likelihood_at(question: Question, values: Values) -> Array:
    (chain, evidence), batch = terms_of(question)(values), question.batch
    if is_scaled(chain, len(evidence), batch.schedule):
        return _by_smoothing(batch.schedule, chain, evidence, batch.positions)
    return forward(chain, evidence, batch.positions, batch.schedule).log_likelihood


def _smoothed(schedule: Schedule, chain: Chain, evidence: Array, at: Positions) -> tuple[Array, tuple[Chain, Array]]:
    """Fisher's identity: the slope by each log-probability is its expected use."""

    def in_log_space() -> tuple[Array, Array, Chain]:
        return smooth(chain, evidence, at, schedule.in_log_space())[:3]

    scaled = smooth(chain, evidence, at, schedule)
    total, posterior, expected = jax.lax.cond(scaled.is_unsafe, in_log_space, lambda: scaled[:3])
    return total, (expected, posterior)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _by_smoothing(schedule: Schedule, chain: Chain, evidence: Array, at: Positions) -> Array:
    return _smoothed(schedule, chain, evidence, at)[0]


_by_smoothing.defvjp(_smoothed, lambda _, slopes, weight: (*jax.tree.map(lambda own: weight * own, slopes), None))
