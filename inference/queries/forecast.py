"""What comes after the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import Distribution

from vidstate.inference.chain.forward import moves_by_row, predict, state_probabilities
from vidstate.inference.data.checks import complete
from vidstate.inference.data.kinds import column_kinds
from vidstate.inference.data.reading import Source, are_names, bound, is_frame, named_inputs
from vidstate.inference.data.sequences import Data, read_inputs
from vidstate.inference.queries.asking import Query, ask, asked
from vidstate.inference.queries.posteriors import unclosed
from vidstate.inference.queries.sample import simulate
from vidstate.inference.runtime.jax_calls import Seed, as_key, precision, quickly_compiled, to_numpy
from vidstate.models.constraints import is_circular, wrapped
from vidstate.models.emissions.rows import Given, Rows
from vidstate.models.parameters import as_names, require_whole
from vidstate.models.structures.base import Model

ANGLES = 256  # at which a density on the circle is summed


@dataclass(frozen=True, eq=False)
class Forecast:
    """The next rows of one sequence. For a batch, every array has a further leading axis."""

    states: np.ndarray  # (steps, states) probabilities, exact
    mean: np.ndarray  # (steps, columns): exact, unless the emission reads earlier rows; circular for angles
    draws: np.ndarray  # (draws, steps, columns) simulated futures
    id: Any = None  # the sequence's, where `by` names them
    angles: Any = False  # (columns,) whether each is one

    def quantile(self, share: Any) -> np.ndarray:
        """Those of an angle are counted from the direction opposite its mean."""
        mean = self.mean[..., None, :, :]
        return np.quantile(np.where(self.angles, mean + wrapped(self.draws - mean), self.draws), share, axis=-3)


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
    by: Any = None,
    time: Any = None,
) -> Any:
    """A `Forecast` of the `steps` rows after each sequence; a list of them for a list, or for the ids in `by`."""
    require_whole("steps", steps, 1)
    require_whole("draws", draws, 1)
    past = asked(model, Source(data, inputs, labels, by, time))
    if past.schema and past.schema.ignores_inputs and not past.inputs.size:
        future_inputs = None
    if bool(past.inputs.size) != (future_inputs is not None):
        raise ValueError("a forecast needs both `inputs` and `future_inputs`, or neither")
    ids = past.origin and past.origin.ids
    # Where a long gap split a group, only its last sequence goes on.
    last = np.append(np.diff(past.origin.groups) != 0, True) if past.origin else np.ones(len(past.lengths), bool)
    count, ends = int(last.sum()), np.cumsum(past.lengths)[last]
    future = named_inputs(model.with_values({"schema": past.schema}), _for_each_id(future_inputs, by, past))[1]
    ahead = read_inputs(future, (steps,) * count, "list" if ids else past.form)
    if ahead.shape[1] != past.inputs.shape[1]:
        raise ValueError(f"`future_inputs` has {ahead.shape[1]} columns, and `inputs` has {past.inputs.shape[1]}")
    _, beliefs = ask(Query(unclosed), model, past, only=ends - 1)
    back = np.arange(1, model.emission.reach() + 1)
    lengths = np.array(past.lengths)[last, None]
    previous = np.where((back <= lengths)[..., None], past.x[np.maximum(ends[:, None] - back, 0)], np.nan)
    with precision():
        model, _ = complete(bound(model, past), past.x.shape[1], ahead.shape[1])
        keys = jax.random.split(as_key(seed), (count, draws))
        times, ahead = lengths + np.arange(float(steps)), ahead.reshape(count, steps, ahead.shape[1])
        parts = to_numpy(_futures(model, (keys, beliefs, previous, times, ahead)))
        angles = np.array(column_kinds(model.emission, past.x.shape[1], ahead.shape[2])) == "angle"
    if past.form == "batch":
        return replace(Forecast(*parts), angles=angles)
    forecasts = [replace(Forecast(*own), angles=angles) for own in zip(*parts, ids or [None] * count, strict=True)]
    return forecasts if past.form == "list" or ids else forecasts[0]


def _for_each_id(future: Any, by: Any, past: Data) -> Any:
    """A frame of future inputs is put in order of time, and split by its ids. With none, it serves each sequence."""
    ids = past.origin and past.origin.ids
    if isinstance(future, list) and all(map(is_frame, future)):
        return [_in_order(own, past) for own in future]
    if future is None or isinstance(future, list) or np.ndim(future) == 3:
        return future
    if not is_frame(future):
        return [future] * len(ids) if ids else future
    from vidstate.tables.columns import Columns, as_frame

    columns = Columns(as_frame(future), "the future inputs")
    if not (ids and are_names(by) and all(name in columns for name in as_names(by))):
        return [_in_order(future, past)] * len(ids) if ids else _in_order(future, past)
    keys = [columns[name].to_numpy() for name in as_names(by)]
    own = dict(iter(future.groupby(keys if len(keys) > 1 else keys[0])))
    if absent := [name for name in ids if name not in own]:
        raise ValueError(f"`future_inputs` has no rows for the id {absent[0]!r}")
    return [_in_order(own[name], past) for name in ids]


def _in_order(future: Any, past: Data) -> Any:
    from vidstate.tables.clock import clocks
    from vidstate.tables.columns import Columns, as_frame
    from vidstate.tables.timeline import lay_out

    if not (past.origin and past.origin.clock and past.schema):
        return future
    columns, name = Columns(as_frame(future)), past.schema.time
    found = clocks(columns, (), name if isinstance(name, str) and name in columns else None)
    return future.iloc[np.argsort(lay_out(np.zeros(len(future), int), found, past.schema.step).places)]


@quickly_compiled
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
    is_angle = np.array(column_kinds(model.emission, previous.shape[1], inputs.shape[1])) == "angle"
    unseen = Rows(jnp.full_like(draws[0], jnp.nan), Given(times, jnp.zeros((len(times), *previous.shape)), inputs))

    def mean(of: Callable[[Array], Array]) -> Array:
        """The expectation of the cells, or of a function of the angles among them."""
        simulated = jnp.where(is_angle, of(draws), draws).mean(0)
        if len(previous):
            return simulated
        exact = (states[..., None] * model.emission.expect(partial(_mean, of), unseen, keys[0])).sum(1)
        return jnp.where(jnp.isfinite(exact), exact, simulated)

    east = mean(jnp.cos)
    return states, jnp.where(is_angle, jnp.arctan2(mean(jnp.sin), east), east) if is_angle.any() else east, draws


def _mean(of: Callable[[Array], Array], distribution: Distribution, x: Array, key: Array) -> Array:
    try:
        mean = distribution.mean
    except NotImplementedError:
        return jnp.array(jnp.nan)
    if not is_circular(distribution.support):
        return mean
    angles = wrapped(mean + np.linspace(-np.pi, np.pi, ANGLES, endpoint=False)[:, None])
    return (jax.nn.softmax(distribution.log_prob(angles), axis=0) * of(angles)).sum(0)
