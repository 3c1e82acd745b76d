"""What a declaration takes each column for, and which of the inputs it reads."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import equinox as eqx
import jax
import jax.numpy as jnp
from numpyro.distributions import constraints

from vidstate.models.constraints import is_circular, is_simplex
from vidstate.models.emissions.base import AnyEmission, SimpleEmission, by_column
from vidstate.models.emissions.composite import simple_parts
from vidstate.models.emissions.rows import Given
from vidstate.models.emissions.zero_inflated import ZeroInflated
from vidstate.models.inputs import InputReader, readers
from vidstate.models.structures.base import Model

# "share" is a count given its row's total, and "composition" a density over proportions that sum to 1.
Kind = Literal["category", "count", "share", "angle", "inflated", "composition", "density"]


@eqx.filter_jit
def column_kinds(emission: AnyEmission, columns: int, inputs: int) -> tuple[Kind, ...]:
    """The emission needs values. Nothing is computed: compiling it keeps the answer."""
    kinds: dict[int, Kind] = {}
    for state, own in _first_states(emission, columns):
        kinds |= dict.fromkeys(
            own, _kind(state, by_column(state.at(_given(state, len(own), jnp.ones(inputs)))).support)
        )
    return tuple(kinds[column] for column in range(columns))


def _kind(state: SimpleEmission, support: Any) -> Kind:
    if support.is_discrete:
        return (
            "category" if state.has_categories else "share" if isinstance(support, constraints.multinomial) else "count"
        )
    if isinstance(state, ZeroInflated):
        return "inflated"
    return "angle" if is_circular(support) else "composition" if is_simplex(support) else "density"


def inputs_read(model: Model, columns: int, inputs: int) -> set[int]:
    """Those that its parts chose, or all of them if the code of a part that chose none looks at them."""
    read: set[Any] = {item for reader in readers(model).values() for item in reader.inputs or ()}
    functions: list[Callable] = [
        lambda values, state=state, own=own: state.at(_given(state, len(own), values[0]))
        for state, own in _first_states(model.emission, columns)
        if [reader.inputs for reader in readers(state).values()] == [None]
    ]
    if not isinstance(model, InputReader) or model.inputs is None:
        functions.append(model.chain)
    return set(range(inputs)) if any(_looks_at(function, inputs) for function in functions) else read


def _looks_at(function: Callable[[Any], Any], inputs: int) -> bool:
    program = jax.make_jaxpr(function)(jax.ShapeDtypeStruct((1, inputs), float)).jaxpr
    sought = [program.invars[0]]
    for equation in program.eqns:
        if any(used is one for used in equation.invars for one in sought):
            sought += equation.outvars
    return any(result is one for result in program.outvars for one in sought)


def _first_states(emission: AnyEmission, columns: int) -> Iterator[tuple[SimpleEmission, tuple[int, ...]]]:
    for _, part, own in simple_parts(emission, tuple(range(columns))):
        values = {name: value[(0,) * (value.ndim - len(part.axes(name)))] for name, value in part.values().items()}
        yield part.with_values(values), own


def _given(state: SimpleEmission, columns: int, inputs: Any) -> Given:
    return Given(jnp.zeros(()), jnp.ones((state.reach(), columns)), inputs)
