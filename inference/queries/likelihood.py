"""The log-likelihood as a function of a model's parameters, for what differentiates it."""

from collections.abc import Callable

from jax import Array

from vidstate.inference.chain.forward import forward
from vidstate.inference.em.obstacles import with_finite_slopes
from vidstate.inference.queries.asking import Question
from vidstate.models.parameters import Values
from vidstate.models.structures.base import Chain


def terms_of(question: Question) -> Callable[[Values], tuple[Chain, Array]]:
    """The chain, and each row's log-densities."""

    def terms(values: Values) -> tuple[Chain, Array]:
        return Question(question.model.with_values(values), question.batch).parts()[:2]

    return with_finite_slopes(terms) if question.batch.rows.careful else terms


def likelihood_at(question: Question, values: Values) -> Array:
    return forward(*terms_of(question)(values), question.batch.positions, question.batch.schedule).log_likelihood
