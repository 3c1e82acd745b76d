"""What comes after the data."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import Distribution

from vidstate.inference.chain.forward import moves_by_row, predict, state_probabilities
from vidstate.inference.data.checks import complete
from vidstate.inference.data.sequences import read_data, read_inputs
from vidstate.inference.queries.posteriors import Question, ask
from vidstate.inference.queries.sample import simulate
from vidstate.inference.runtime.jax_calls import Seed, as_key, precision, to_numpy
from vidstate.models.emissions.rows import Given, Rows
from vidstate.models.parameters import require_whole
from vidstate.models.structures.base import Model


@dataclass(frozen=True, eq=False)
class Forecast:
    """The next rows of one sequence. For a batch, every array has a further leading axis."""

    states: np.ndarray  # (steps, states) probabilities, exact
    mean: np.ndarray  # (steps, columns): exact, or the draws' mean where the emission reads earlier rows
    draws: np.ndarray  # (draws, steps, columns) simulated futures

    def quantile(self, share: Any) -> np.ndarray:
        return np.quantile(self.draws, share, axis=-3)


def forecast(
    model: Model,
    data: Any,
    steps: int,
    *,
    draws: int = 1000,
    seed: Seed = 0,
    inputs: Any = None,
    future_inputs: Any = None,
    labels: Any = None,
) -> Any:
    """A `Forecast` of the `steps` rows after each sequence; a list of them for a list."""
    require_whole("steps", steps, 1)
    require_whole("draws", draws, 1)
    if (inputs is None) != (future_inputs is None):
        raise ValueError("a forecast needs both `inputs` and `future_inputs`, or neither")
    past = read_data(data, inputs, labels)
    count, ends = len(past.lengths), np.cumsum(past.lengths)
    ahead = read_inputs(future_inputs, (steps,) * count, past.form)
    if ahead.shape[1] != past.inputs.shape[1]:
        raise ValueError(f"`future_inputs` has {ahead.shape[1]} columns, and `inputs` has {past.inputs.shape[1]}")
    _, beliefs = ask(_last_beliefs, model, past, ends - 1)
    back = np.arange(1, model.emission.reach() + 1)
    lengths = np.array(past.lengths)[:, None]
    previous = np.where((back <= lengths)[..., None], past.x[np.maximum(ends[:, None] - back, 0)], np.nan)
    with precision():
        model, _ = complete(model, past.x.shape[1], ahead.shape[1])
        keys = jax.random.split(as_key(seed), (count, draws))
        times, ahead = lengths + np.arange(float(steps)), ahead.reshape(count, steps, ahead.shape[1])
        parts = to_numpy(_futures(model, (keys, beliefs, previous, times, ahead)))
    if past.form == "batch":
        return Forecast(*parts)
    forecasts = [Forecast(*own) for own in zip(*parts, strict=True)]
    return forecasts if past.form == "list" else forecasts[0]


def _last_beliefs(question: Question, last_rows: Array) -> tuple[Array, Array]:
    result = question.filter()
    return result.log_likelihood, result.filtered[last_rows]


@eqx.filter_jit
def _futures(model: Model, sequences: tuple[Any, ...]) -> tuple[Array, Array, Array]:
    return jax.lax.map(lambda sequence: _future(model, *sequence), sequences)


def _future(
    model: Model, keys: Array, belief: Array, previous: Array, times: Array, inputs: Array
) -> tuple[Array, ...]:
    chain = model.chain(inputs)

    def step(belief: Array, moves: Array | None) -> tuple[Array, Array]:
        belief = predict(chain, moves, belief, jnp.array(False))
        return belief, state_probabilities(belief)

    _, states = jax.lax.scan(step, belief, moves_by_row(chain), length=len(times))
    _, draws = jax.vmap(lambda key: simulate(model, key, belief, previous, times, inputs))(keys)
    if len(previous):
        return states, draws.mean(0), draws
    unseen = Rows(jnp.full_like(draws[0], jnp.nan), Given(times, jnp.zeros((len(times), *previous.shape)), inputs))
    exact = (states[..., None] * model.emission.expect(_mean, unseen, keys[0])).sum(1)
    return states, jnp.where(jnp.isfinite(exact), exact, draws.mean(0)), draws


def _mean(distribution: Distribution, x: Array, key: Array) -> Array:
    try:
        return distribution.mean
    except NotImplementedError:
        return jnp.array(jnp.nan)
