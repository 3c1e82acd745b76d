"""Questions to a fitted model. Each takes one sequence, a batch or a list, and answers in the same form."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import Forward, Positions, forward, state_probabilities, with_labels
from vidstate.inference.chain.forward_backward import smooth
from vidstate.inference.chain.schedule import Schedule
from vidstate.inference.chain.viterbi import draw_paths, viterbi
from vidstate.inference.data.batch import Batch, pack
from vidstate.inference.data.checks import check_labels, complete, is_valid, refuse_impossible
from vidstate.inference.data.reading import Source, bound, read, warn_of
from vidstate.inference.data.sequences import Data, require_observations
from vidstate.inference.runtime.jax_calls import Seed, as_key, is_staging, precision, to_numpy
from vidstate.models.parameters import is_traced, require_whole
from vidstate.models.structures.base import Chain, Model


class Question(eqx.Module):
    """What every query's kernel starts from."""

    model: Model
    batch: Batch

    def filter(self) -> Forward:
        """The forward pass over rows that need not be the last of their sequences."""
        chain, evidence, at, schedule = self.parts()
        return forward(chain._replace(final=None), evidence, at, schedule)

    def parts(self) -> tuple[Chain, Array, Positions, Schedule]:
        evidence = with_labels(self.batch.rows.each(self.model.emission.log_densities), self.batch.labels)
        return self.model.chain(self.batch.inputs), evidence, self.batch.positions, self.batch.schedule


def asked(model: Model, source: Source) -> Data:
    """The data of a query."""
    data = read(model, source)
    warn_of([data])
    return data


def ask(kernel: Callable[..., tuple[Array, Any]], model: Model, data: Data, *arguments: Any) -> tuple[Any, Any]:
    """Check everything and run a kernel, which returns a log-probability and its answer, if it has one."""
    traced = is_traced(model, data.x, data.inputs, data.labels) or is_staging()
    with precision(traced):
        model, sizes = complete(bound(model, data), require_observations(data).x.shape[1], data.inputs.shape[1])
        check_labels(data, sizes.states)
        batch = pack(data, model.emission.reach())
        question = Question(model, batch.with_scaling(not traced and model.is_dense()))
        total, answer = to_numpy(_run(kernel, question, *arguments))
        if traced:
            return jnp.where(is_valid(model) & ~jnp.isinf(data.x).any(), total, jnp.nan), answer
        if not np.isfinite(total):
            refuse_impossible([model.emission], batch, data)
            if answer is not None:
                raise ValueError("the model gives these data no probability: no allowed path of states produces them")
        return total, answer


@eqx.filter_jit
def _run(kernel: Callable[..., Any], question: Question, *arguments: Any) -> Any:
    return kernel(question, *arguments)


def _by_row(kernel: Callable[..., tuple[Array, Array]], model: Model, data: Data, *arguments: Any) -> Any:
    return data.unpack(ask(kernel, model, data, *arguments)[1])


def log_likelihood(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """The log-probability of the data, summed over sequences; with `labels`, of those known states too."""
    return score(model, asked(model, Source(data, inputs, labels, by, time)))


def score(model: Model, data: Data) -> Any:
    return ask(_likelihood, model, data)[0][()]


def posterior(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """(time, states): each state's probability at each row, given the whole sequence."""
    return _by_row(_posterior, model, asked(model, Source(data, inputs, labels, by, time)))


def filtered(
    model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """(time, states): each state's probability at each row, given that row and those before it."""
    return _by_row(_filtered, model, asked(model, Source(data, inputs, labels, by, time)))


def decode(model: Model, data: Any, *, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None) -> Any:
    """(time,): the most probable path of states."""
    return _by_row(_viterbi, model, asked(model, Source(data, inputs, labels, by, time)))


def log_densities(model: Model, data: Any, *, inputs: Any = None, by: Any = None, time: Any = None) -> Any:
    """(time, states): how well each state explains each row on its own."""
    return _by_row(_densities, model, asked(model, Source(data, inputs, None, by, time)))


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
    paths = _by_row(
        _paths, model, asked(model, Source(data, inputs, labels, by, time)), jax.random.split(as_key(seed), count)
    )
    return jax.tree.map(lambda by_row: by_row.swapaxes(-1, -2), paths)


def path_of(model: Model, data: Data) -> np.ndarray:
    """For each row of `data.x`, as is `posterior_of`."""
    return ask(_viterbi, model, data)[1][: len(data.x)]


def posterior_of(model: Model, data: Data) -> np.ndarray:
    return ask(_posterior, model, data)[1][: len(data.x)]


def _likelihood(question: Question) -> tuple[Array, None]:
    result = (smooth if question.batch.schedule.scaled else forward)(*question.parts())
    return result.log_likelihood, None


def _posterior(question: Question) -> tuple[Array, Array]:
    smoothed = smooth(*question.parts())
    return smoothed.log_likelihood, smoothed.posterior / smoothed.posterior.sum(1, keepdims=True)


def _filtered(question: Question) -> tuple[Array, Array]:
    result = question.filter()
    return result.log_likelihood, state_probabilities(result.filtered)


def _viterbi(question: Question) -> tuple[Array, Array]:
    return viterbi(*question.parts())


def _densities(question: Question) -> tuple[Array, Array]:
    evidence = question.parts()[1]
    return evidence.max(1).min(), evidence


def _paths(question: Question, keys: Array) -> tuple[Array, Array]:
    return draw_paths(*question.parts(), keys)
