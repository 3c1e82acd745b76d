"""Cutting an emission's M-step into independent problems: one for each state, and for each column where possible."""

from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from vidstate.inference.em.lbfgs import Ascent, Objective
from vidstate.inference.runtime.devices import blocks_in_turn
from vidstate.models.emissions.base import SimpleEmission, by_column
from vidstate.models.emissions.multivariate_normal import LOG_TWO_PI
from vidstate.models.emissions.rows import Given, Ranges, Rows
from vidstate.models.parameters import Values

# Improves an emission with one state, from rows and their (rows, 1) weights.
Improve = Callable[[SimpleEmission, Rows, Array], Ascent]


def blockwise(improve: Improve, emission: SimpleEmission, rows: Rows, weights: Array) -> Ascent:
    """Apply `improve` to each block. A column on its own sees its missing cells as missing rows."""
    columnwise = is_columnwise(emission, rows)

    columns, blocks = rows.x.T, weights.shape[1] * (rows.x.shape[1] if columnwise else 1)
    each = jax.lax.map if blocks_in_turn(blocks, len(rows.x)) else lambda function, items: jax.vmap(function)(items)

    def one_column(weights: Array, column: tuple[Values, Array, Ranges | None]) -> Ascent:
        values, x, ranges = column
        own = Rows(x[:, None], rows.given, ranges=jax.tree.map(lambda value: value[None], ranges), careful=rows.careful)
        better = improve(emission.with_values(_with_axes(values, 2)), own, weights[:, None])
        return better._replace(values={name: value[0, 0] for name, value in better.values.items()})

    def one_state(state: tuple[Values, Array]) -> Ascent:
        values, weights = state
        if columnwise:
            return each(partial(one_column, weights), (values, columns, rows.ranges))
        better = improve(emission.with_values(_with_axes(values, 1)), rows, weights[:, None])
        return better._replace(values={name: value[0] for name, value in better.values.items()})

    values, blocked = each(one_state, (emission.values(), weights.T))
    return Ascent(values, blocked.any())


def is_columnwise(emission: SimpleEmission, rows: Rows) -> bool:
    """Whether each column has parameters of its own, which describe it with no reference to the others."""
    all_axes = [emission.axes(name) for name in emission.all_specs()]
    if any(axes[:1] != ("columns",) or "columns" in axes[1:] for axes in all_axes):
        return False

    def describes_one_column(state: SimpleEmission, given: Given) -> bool:
        distribution = by_column(state.at(given))
        return distribution.batch_shape == (1,) and not distribution.event_shape

    try:
        return eqx.filter_eval_shape(describes_one_column, emission.state((0, slice(1))), _first_given(rows))
    except (IndexError, TypeError, ValueError):  # the user's code needs all the columns
        return False


def expected_density(
    emission: SimpleEmission, rows: Rows, weights: Array, log_prior: Callable[[Values], Array]
) -> Objective:
    """The emission's objective, penalised where a state is sharper than the data's resolution.

    That does for any continuous distribution what a floor on the variance does for a Gaussian.
    """

    def terms(values: Values) -> Array:
        return emission.with_values(values).cell_densities(rows)

    joint = jax.eval_shape(terms, {}).shape[2] < rows.x.shape[1]
    cell_weights = weights[..., None] * (rows.observed.any(1, keepdims=True) if joint else rows.observed)[:, None]

    def penalty(cells: Array) -> Array:
        # A row that the distribution cannot score has a density of 1.
        counted = jnp.where((cells != 0) & ~emission.atoms(rows.x)[:, None, : cells.shape[2]], cell_weights, 0)
        mass = counted.sum(0)
        exact = sum(value[0].size for value in emission.values().values()) / rows.x.shape[1] - 1
        least = rows.units.least_scale(mass, exact, emission.sharpest)
        ceiling = -(jnp.log(least) + LOG_TWO_PI / 2 + 1)  # the penalty balances the gain one nat above this
        total = (counted * jnp.where(counted > 0, cells, 0)).sum(0)
        excess = total - mass * (ceiling.sum(1, keepdims=True) if joint else ceiling)
        return (jax.nn.relu(excess) ** 2 / (2 * mass + 1e-100)).sum()

    discrete = eqx.filter_eval_shape(
        lambda state, given: state.at(given).support.is_discrete, emission.state(0), _first_given(rows)
    )
    return Objective(terms, cell_weights, log_prior) if discrete else Objective(terms, cell_weights, log_prior, penalty)


def _first_given(rows: Rows) -> Given:
    return jax.tree.map(lambda values: values[0], rows.given)


def _with_axes(values: Values, count: int) -> Values:
    return {name: value[(None,) * count] for name, value in values.items()}
