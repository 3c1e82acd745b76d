"""Rough values for an emission's parameters that suit the data as a whole, in whatever units they come."""

import itertools
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.data.batch import Batch
from vidstate.inference.em.blocks import blockwise, expected_density
from vidstate.inference.em.lbfgs import Ascent, no_prior
from vidstate.inference.runtime.jax_calls import quickly_compiled, to_numpy
from vidstate.models.constraints import satisfies
from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.emissions.composite import simple_parts
from vidstate.models.emissions.rows import Ranges, Rows
from vidstate.models.parameters import Slot, Values, prefixed, within

SAMPLE = 128  # rows on which candidates are compared
MAX_COMBINATIONS = 4096
CANDIDATES = 8


def initial_values(
    emission: AnyEmission, batch: Batch, usable: Callable[[], np.ndarray], slots: dict[str, Slot], given: Values
) -> Values:
    """By full name: values for all states alike, and the constants that the emission takes from the `usable` rows."""
    found: Values = {}
    for path, part, columns in simple_parts(emission, tuple(range(batch.rows.x.shape[1]))):
        units, own_slots = Ranges(*(values[list(columns)] for values in batch.rows.units)), within(path, slots)
        part = part.calibrate(units)
        fields = {prefix + name: value for prefix, each in part.descendants() for name, value in vars(each).items()}
        constants = {name: value for name, value in fields.items() if name not in own_slots and eqx.is_array(value)}
        values = {} if own_slots.keys() <= within(path, given).keys() else part.initial_values(units)
        if values is None:
            one_state = {name: slot.first_state(slot.neutral())[None] for name, slot in own_slots.items()}
            rows = (rows := usable())[np.linspace(0, len(rows) - 1, SAMPLE).astype(int)]
            own = jax.tree.map(np.asarray, batch.rows.take(rows)).of_columns(columns)
            values = to_numpy(_search(part.with_values(one_state), own)).state(0).values()
        stacked = {name: np.broadcast_to(value, own_slots[name].shape) for name, value in values.items()}
        found |= prefixed(path, constants | stacked)
    return found


@quickly_compiled
def _search(emission: SimpleEmission, rows: Rows) -> SimpleEmission:
    return emission.with_values(
        blockwise(_likeliest, emission, emission.scored(rows), jnp.ones((len(rows.x), 1))).values
    )


def _likeliest(emission: SimpleEmission, rows: Rows, weights: Array) -> Ascent:
    """Nothing says which field is a location or a scale, so try each in every role and keep the best combination."""
    candidates = {name: _candidates(emission, name, rows.units) for name in emission.all_specs()}
    if CANDIDATES ** len(candidates) <= MAX_COMBINATIONS:
        combinations = np.array(list(itertools.product(range(CANDIDATES), repeat=len(candidates))))
    else:
        combinations = np.random.default_rng(0).integers(CANDIDATES, size=(MAX_COMBINATIONS, len(candidates)))
    objective = expected_density(emission, rows, weights, no_prior)

    def values(combination: Array) -> Values:
        return {name: options[choice] for (name, options), choice in zip(candidates.items(), combination, strict=True)}

    def score(combination: Array) -> Array:
        # Rows outside the support count heavily but finitely, so that the rest still decide.
        finite = objective._replace(terms=lambda values: jnp.fmax(objective.terms(values), -1e100))
        return jnp.nan_to_num(finite(values(combination))[0], nan=-jnp.inf, posinf=-jnp.inf)

    return Ascent(values(jnp.asarray(combinations)[jax.lax.map(score, combinations).argmax()]), jnp.array(False))


def _candidates(emission: SimpleEmission, name: str, ranges: Ranges) -> Array:
    neutral, constraint, axes = emission.values()[name], emission.all_specs()[name].constraint, emission.axes(name)
    centre, spread = ranges.centre, ranges.spread
    options, above = [neutral], ranges.high + spread  # the last two suit the ends of a support
    below = jnp.where(ranges.low > 0, jnp.maximum(ranges.low / 2, ranges.low - spread), ranges.low - spread)
    for size in (centre, spread, 1 / spread, spread**2, jnp.log(abs(centre)), below, above):
        if axes == ("columns", "columns"):
            option = jnp.diag(size)[None]
        else:
            option = jnp.broadcast_to(size if axes == ("columns",) else size.mean(), neutral.shape)
        options.append(jnp.where(satisfies(constraint, option), option, neutral))
    return jnp.stack(options)
