"""Numbering a fit's states in an order that does not depend on where EM began."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.inference.data.sequences import Data
from vidstate.models.constraints import is_circular
from vidstate.models.emissions.composite import simple_parts
from vidstate.models.parameters import Slot, Values, within
from vidstate.models.structures.base import Chain, Model

GRADES = 1000  # values nearer than this share of their range over the states are tied


def in_stable_order(model: Model, slots: dict[str, Slot], given: Values, mass: np.ndarray, data: Data) -> Model:
    """The model as it is, if its declaration or the labels tell the states apart."""
    order = np.lexsort([-mass, *reversed(_keys(model, slots, data))])
    if (order == np.arange(len(order))).all() or (data.labels is not None and data.labels.max() >= 0):
        return model

    def renumbered(name: str, value: np.ndarray) -> np.ndarray:
        axes = [*("states", *slots[name].stack[1:])[: len(slots[name].stack)], *model.axes(name)]
        for axis in (axis for axis, kind in enumerate(axes) if kind == "states"):
            value = value.take(order, axis)
        return value

    result = model.with_values({name: renumbered(name, model.values()[name]) for name in slots})
    starts, moves = model.routes(len(order))
    is_alike = (
        all(np.array_equal(renumbered(name, value), value) for name, value in given.items())
        and np.array_equal(starts[order], starts)
        and np.array_equal(moves[np.ix_(order, order)], moves)
        and (not model.priors or np.isclose(model.log_prior(model.values()), result.log_prior(result.values()), 1e-12))
        and (vars(type(model)).get("exchangeable") or _is_renumbering(model, result, order, data.inputs[:8]))
    )
    return result if is_alike else model


def _keys(model: Model, slots: dict[str, Slot], data: Data) -> list[np.ndarray]:
    """Each column's first parameter, such as its mean; then the second ones. Named columns count alphabetically."""
    columns, values = tuple(range(data.x.shape[1])), model.values()
    keys: list[tuple[Any, np.ndarray]] = []
    for path, part, own in simple_parts(model.emission, columns):
        own_slots = within(path, slots)
        if part.has_categories or any(is_circular(slot.constraint) for slot in own_slots.values()):
            continue  # their values have no order
        for rank, name in enumerate(name for name, slot in own_slots.items() if not slot.shared):
            value, depth = values[f"{path}.{name}"], len(own_slots[name].stack)
            value = value.mean(tuple(range(1, depth)))
            value = value.reshape(len(value), len(own) if part.axes(name)[:1] == ("columns",) else 1, -1).mean(2)
            grades = np.round((value - value.min(0)) / (np.ptp(value, axis=0) + 1e-300) * GRADES)
            labels = [data.names[column].casefold() if data.names else column for column in own]
            keys += [
                ((rank, label), key)
                for label, key in zip(sorted(labels) if len(grades.T) == 1 else labels, grades.T, strict=False)
            ]
    return [key for _, key in sorted(keys, key=lambda entry: entry[0])]


@eqx.filter_jit
def _is_renumbering(model: Model, other: Model, order: Any, inputs: Array) -> Array:
    """Whether a structure of the user's gives the same chain under the new numbers."""
    initial, moves, stay, leave, final = model.chain(inputs)
    if moves is not None:
        moves = (moves if moves.shape[-2] == 1 else moves[..., order, :])[..., order]
    stay, leave = jax.tree.map(lambda ages: ages[order], (stay, leave))
    expected = Chain(initial[order], moves, stay, leave, final)
    return jnp.array(jax.tree.leaves(jax.tree.map(jnp.allclose, expected, other.chain(inputs)))).all()
