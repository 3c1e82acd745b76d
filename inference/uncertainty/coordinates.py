"""A fitted model's free parameters as one vector of unconstrained steps from their estimates."""

import math
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np

from vidstate.inference.em.lbfgs import moved
from vidstate.models.constraints import bounds, from_unconstrained, has_edges, is_simplex
from vidstate.models.parameters import Slot, Values
from vidstate.models.structures.base import Model

AT_EDGE = 1e-8  # of the way from one bound to the other


class Coordinates(eqx.Module):
    """A row of probabilities is measured against its largest."""

    model: Model
    places: dict[str, Any]  # of each parameter's coordinates, in its flattened array of steps
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = eqx.field(static=True)  # of those arrays, in order
    has_edges: np.ndarray  # whether each coordinate is a logarithm or a logit
    at_edge: np.ndarray
    is_effect: np.ndarray  # of an input
    is_emission: np.ndarray
    is_high: np.ndarray  # whether the value is nearer its upper bound

    @staticmethod
    def of(model: Model, slots: dict[str, Slot]) -> "Coordinates":
        places, shapes, flags = {}, [], [np.zeros((5, 0), bool)]
        for name, slot in slots.items():
            if model.is_fixed(name):
                continue
            own = (0,) * len(slot.stack) if slot.shared else ()
            value, constraint = model.values()[name][own], slot.constraint
            shape = value.shape if is_simplex(constraint) else from_unconstrained(constraint).inverse_shape(value.shape)
            allowed = np.broadcast_to(True if slot.allowed is None else slot.allowed, slot.shape)[own]
            free, at_edge = np.ones(shape, bool), np.zeros(shape, bool)
            is_high = at_edge
            if is_simplex(constraint):
                free, at_edge = allowed & (np.arange(shape[-1]) != value.argmax(-1)[..., None]), value < AT_EDGE
            elif shape == value.shape:
                low, high = bounds(constraint)
                margin = AT_EDGE * np.where(np.isfinite(high - low), high - low, 0)
                free, at_edge = allowed, (value - low <= margin) | (high - value <= margin)
                is_high = high - value < value - low
            places[name] = np.flatnonzero(free)
            shapes.append((name, tuple(shape)))
            kinds = (
                has_edges(constraint),
                at_edge,
                "inputs" in model.axes(name),
                name.startswith("emission."),
                is_high,
            )
            flags.append(np.stack([np.broadcast_to(flag, shape).ravel()[places[name]] for flag in kinds]))
        return Coordinates(model, places, tuple(shapes), *np.hstack(flags))

    def __len__(self) -> int:
        return len(self.at_edge)

    def values_at(self, position: Any) -> Values:
        steps, first = {}, 0
        for name, shape in self.shapes:
            own = position[first : (first := first + len(self.places[name]))]
            steps[name] = jnp.zeros(math.prod(shape)).at[self.places[name]].set(own).reshape(shape)
        values = self.model.values()
        return moved({name: values[name] for name in steps}, self.model.all_specs(), steps)
