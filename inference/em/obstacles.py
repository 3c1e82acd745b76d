"""Slower ways to climb, for a declaration whose slopes are not finite or whose support moves with its parameters."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

WIDTH = 1e-6  # of a central difference, as a share of the value
STEPS = np.outer([1, -1], 2.0 ** np.arange(-24, 5)).ravel()  # along a coordinate, in standard errors


def with_finite_slopes(log_probabilities: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The same function, with a central difference for each slope that is not finite, as that of 0 log 0 is not.

    It can be differentiated once.
    """

    def tangent_plane(values: Any) -> Any:
        flat, unravel = ravel_pytree(values)
        origin = jax.lax.stop_gradient(flat)

        def at(point: Array) -> Any:
            return log_probabilities(unravel(point))

        def slopes_along(axis: Array) -> Any:
            width = WIDTH * jnp.where(origin @ axis == 0, 1, abs(origin @ axis))

            def slope(here: Array, exact: Array, ahead: Array, behind: Array) -> Array:
                finite = jnp.where(jnp.isfinite(exact), exact, (ahead - behind) / (2 * width))
                return jnp.where(jnp.isfinite(here), finite, 0)

            return jax.tree.map(
                slope, *jax.jvp(at, (origin,), (axis,)), at(origin + width * axis), at(origin - width * axis)
            )

        slopes = jax.lax.map(slopes_along, jnp.eye(len(flat)))
        return jax.tree.map(lambda here, own: here + jnp.tensordot(flat - origin, own, 1), at(origin), slopes)

    return tangent_plane


def by_coordinate(objective: Callable[[Array], Array], position: Array, is_needed: Array) -> Array:
    """The best of many steps along each coordinate in turn, so that one at an edge does not hold up the rest."""

    def along(index: Array, position: Array) -> Array:
        steps = jnp.append(0, STEPS)
        values = jax.lax.map(lambda step: objective(position.at[index].add(step)), steps)
        return position.at[index].add(steps[jnp.where(jnp.isfinite(values), values, -jnp.inf).argmax()])

    return jax.lax.fori_loop(0, is_needed * len(position), along, position)
