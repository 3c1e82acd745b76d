"""Residuals for checking a fit."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtri
from numpyro.distributions import Distribution

from vidstate.inference.chain.forward import predictions, state_probabilities
from vidstate.inference.data.reading import Source
from vidstate.inference.data.sequences import Data
from vidstate.inference.queries.asking import Answer, Query, Question, ask, asked
from vidstate.inference.queries.posteriors import unclosed
from vidstate.inference.runtime.jax_calls import Seed, as_key
from vidstate.models.constraints import as_supported
from vidstate.models.structures.base import Model

RANKING_DRAWS = 255  # where a distribution has no CDF, a cell is ranked among this many draws


def residuals(
    model: Model, data: Any, *, seed: Seed = 0, inputs: Any = None, labels: Any = None, by: Any = None, time: Any = None
) -> Any:
    """(time, columns): where each cell falls in its forecast from the rows before, as a standard normal score.

    Under a right model each column is white noise. Discrete cells are spread at random over their step of the CDF.
    A cell that is missing, or lacks the past that its emission reads, is NaN.
    """
    read = asked(model, Source(data, inputs, labels, by, time))
    return read.unpack(normal_scores(model, read, seed))


def normal_scores(model: Model, data: Data, seed: Seed) -> Any:
    return ask(Query(_residuals), model, data, as_key(seed))[1]


def _residuals(question: Question, key: Array) -> Answer:
    result, chain = unclosed(question), question.model.chain(question.batch.inputs)
    before = result.by_row[0] if question.before is None else question.before
    below = question.model.emission.expect(_probability_below, question.batch.rows, key)
    share = (
        state_probabilities(predictions(chain, result.by_row, question.batch.positions, before))[..., None] * below
    ).sum(1)
    edge = jnp.finfo(share.dtype).eps
    return result._replace(by_row=ndtri(jnp.clip(share, edge, 1 - edge)))


def _probability_below(distribution: Distribution, x: Array, key: Array) -> Array:
    tie_key, draw_key = jax.random.split(key)
    ties = jax.random.uniform(tie_key, x.shape)
    value = as_supported(distribution.support, jnp.nan_to_num(x))
    if distribution.event_shape:
        below = _ranked(distribution, value, ties, draw_key)
    elif distribution.support.is_discrete:
        count = value.astype(int)
        own = jnp.where(distribution.support(count), jnp.exp(distribution.log_prob(count)), 0)
        below = _mass_below(distribution, count) + ties * own
    else:
        try:
            below = distribution.cdf(value)
        except NotImplementedError:
            below = _ranked(distribution, value, ties, draw_key)
    return jnp.where(jnp.isnan(x), jnp.nan, below)


def _mass_below(distribution: Distribution, count: Array) -> Array:
    try:
        return jnp.where(count > 0, distribution.cdf(jnp.maximum(count - 1, 0).astype(float)), 0)
    except NotImplementedError:
        return jax.lax.fori_loop(
            0,
            count.max(),
            lambda k, total: total + jnp.where(k < count, jnp.exp(distribution.log_prob(k)), 0),
            jnp.zeros(count.shape),
        )


def _ranked(distribution: Distribution, x: Array, ties: Array, key: Array) -> Array:
    def add_draw(index: Array, rank: Array) -> Array:
        draw = distribution.sample(jax.random.fold_in(key, index))
        return rank + (draw < x) + ties * (draw == x)

    return jax.lax.fori_loop(0, RANKING_DRAWS, add_draw, ties) / (RANKING_DRAWS + 1)
