"""Questions to a fitted model. Each takes one sequence, a batch or a list, and answers in the same form."""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import forward, state_probabilities
from vidstate.inference.chain.forward_backward import is_scaled, silence, smooth
from vidstate.inference.chain.scaled import FLOOR, scaled_filter
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.chain.viterbi import draw_paths, viterbi
from vidstate.inference.data.reading import Source
from vidstate.inference.data.sequences import Data
from vidstate.inference.queries.asking import Answer, Query, Question, ask, asked
from vidstate.inference.runtime.jax_calls import Seed, as_key
from vidstate.models.parameters import require_whole, safe_logsumexp
from vidstate.models.structures.base import Model


def _by_row(query: Query, model: Model, data: Data, key: Any = None) -> Any:
    return data.unpack(ask(query, model, data, key)[1])


def log_likelihood(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """The log-probability of the data, summed over sequences; with `labels`, of those known states too."""
    return score(model, asked(model, Source(data, inputs, labels, by, time)))


def score(model: Model, data: Data) -> Any:
    return ask(_scoring, model, data)[0]


def posterior(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """(time, states): each state's probability at each row, given the whole sequence."""
    return _by_row(POSTERIOR, model, asked(model, Source(data, inputs, labels, by, time)))


def filtered(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """(time, states): each state's probability at each row, given that row and those before it."""
    return _by_row(Query(_filtered), model, asked(model, Source(data, inputs, labels, by, time)))


def decode(model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None) -> Any:
    """(time,): the most probable path of states."""
    return _by_row(VITERBI, model, asked(model, Source(data, inputs, labels, by, time)))


def log_densities(model: Model, data: Any, *, inputs: Any = None, by: Any = None, time: Any = None) -> Any:
    """(time, states): how well each state explains each row on its own."""
    return _by_row(Query(_densities), model, asked(model, Source(data, inputs, None, by, time)))


def sample_paths(
    model: Model,
    data: Any,
    count: int,
    *,
    seed: Seed = 0,
    inputs: Any = None,
    labels: Any = None,
    by: Any = None,
    time: Any = None,
) -> Any:
    """(count, time): paths of states drawn from the posterior."""
    require_whole("count", count, 1)
    paths = _by_row(_sampling(count), model, asked(model, Source(data, inputs, labels, by, time)), as_key(seed))
    return jax.tree.map(lambda by_row: by_row.swapaxes(-1, -2), paths)


def path_of(model: Model, data: Data) -> np.ndarray:
    """For each row of `data.x`, as is `posterior_of`."""
    return ask(VITERBI, model, data)[1]


def posterior_of(model: Model, data: Data) -> np.ndarray:
    return ask(POSTERIOR, model, data)[1]


def unclosed(question: Question) -> Answer:
    """The belief about each row given those so far, which need not be the last of their sequences."""
    chain, evidence, at, schedule = question.parts()
    if not (schedule.dense and is_scaled(chain, len(evidence), schedule)):
        total, beliefs = forward(chain._replace(final=None), evidence, at, schedule, before=question.before)
        return Answer(total, beliefs, beliefs[-1])
    found = scaled_filter(chain, evidence, at, schedule, jnp.exp((question.received or silence(chain)).onward))
    beliefs = jnp.log(found.joint - FLOOR)
    return Answer(found.log_likelihood, beliefs, beliefs[-1], None, found.is_unsafe)


def _scoring(schedule: Schedule) -> Query:
    """Scaled products need the backward pass to show that they were safe, unless the chain is dense."""
    return Query(_checked_likelihood, _summed) if schedule.scaled and not schedule.dense else Query(_summed)


def _summed(question: Question) -> Answer:
    """The forward pass of `smooth`."""
    chain, evidence, at, schedule = question.parts()
    if not is_scaled(chain, len(evidence), schedule):
        return _in_log_space(safe_logsumexp, question)
    filtered = scaled_filter(chain, evidence, at, schedule, (question.received or silence(chain)).onward)
    return Answer(filtered.log_likelihood, None, filtered.joint[-1], None, filtered.is_unsafe)


def _in_log_space(reduce: Any, question: Question) -> Answer:
    result = forward(*question.parts(), reduce, question.before)
    return Answer(result.log_likelihood, None, result.filtered[-1])


def _checked_likelihood(question: Question) -> Answer:
    return _posterior(question)._replace(by_row=None)


def _posterior(question: Question) -> Answer:
    total, posterior, _, sent, is_unsafe = smooth(*question.parts(), question.received)
    return Answer(total, posterior / posterior.sum(1, keepdims=True), *sent, is_unsafe)


def _filtered(question: Question) -> Answer:
    answer = unclosed(question)
    return answer._replace(by_row=state_probabilities(answer.by_row))


def _viterbi(question: Question) -> Answer:
    total, states, backward = viterbi(*question.parts(), question.received)
    return Answer(total, states, None, backward)


def _densities(question: Question) -> Answer:
    evidence = question.parts()[1]
    return Answer(evidence.max(1).min(), evidence, question.before)


@cache
def _sampling(count: int) -> Query:
    def paths(question: Question, key: Array) -> Answer:
        total, states, backward = draw_paths(*question.parts(), jax.random.split(key, count), question.received)
        return Answer(total, states, None, backward)

    return Query(paths, _LOG_SUMS)


_LOG_SUMS = partial(_in_log_space, safe_logsumexp)
POSTERIOR, VITERBI = Query(_posterior, _summed), Query(_viterbi, partial(_in_log_space, jnp.max))
