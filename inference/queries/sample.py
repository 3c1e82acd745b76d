"""Simulation."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.chain.forward import first_belief, moves_by_row, predict
from vidstate.inference.chain.viterbi import choose
from vidstate.inference.data.checks import complete
from vidstate.inference.data.reading import inputs_alone
from vidstate.inference.runtime.jax_calls import Seed, as_key, precision, to_numpy
from vidstate.models.emissions.rows import Given
from vidstate.models.parameters import require_whole
from vidstate.models.structures.base import Model


def sample(model: Model, length: int, *, seed: Seed = 0, inputs: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """One sequence drawn from a model: its (length,) states and its (length, columns) observations."""
    require_whole("length", length, 1)
    model, inputs = inputs_alone(model, inputs, length)
    with precision():
        model, sizes = complete(model, None, inputs.shape[1])
        previous = np.full((model.emission.reach(), sizes.columns), np.nan)
        return to_numpy(simulate(model, as_key(seed), None, previous, np.arange(float(length)), inputs))


@eqx.filter_jit
def simulate(
    model: Model, key: Array, belief: Array | None, previous: Any, times: Any, inputs: Any
) -> tuple[Array, Array]:
    """States and rows at `times`, following the rows `previous` and the belief about the latest, if there is one."""
    chain = model.chain(inputs)
    belief = first_belief(chain) if belief is None else belief
    states, ages = belief.shape

    def step(carry: tuple[Array, Array], row: Any) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        (belief, previous), (moves, time, inputs, uniform, key) = carry, row
        place = choose(predict(chain, moves, belief, time == 0), uniform)
        x = model.emission.draw(key, place // ages, Given(time, previous, inputs))
        certain = jnp.where(jnp.arange(states * ages) == place, 0, -jnp.inf).reshape(belief.shape)
        return (certain, jnp.concatenate([x[None], previous])[: len(previous)]), (place // ages, x)

    state_key, row_key = jax.random.split(key)
    randomness = (jax.random.uniform(state_key, times.shape), jax.random.split(row_key, len(times)))
    return jax.lax.scan(step, (belief, previous), (moves_by_row(chain), times, inputs, *randomness))[1]
