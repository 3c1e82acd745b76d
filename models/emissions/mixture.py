"""A mixture within each state."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.stats import norm
from numpyro.distributions import constraints

from vidstate.models.emissions.base import AnyEmission, Statistic
from vidstate.models.emissions.composite import Composite, Share
from vidstate.models.emissions.gaussian import EMPTY
from vidstate.models.emissions.rows import Given, Rows
from vidstate.models.parameters import Sizes, Slot, param, prefixed, require_whole, safe_log, safe_logsumexp

MAX_COMPONENTS = 1024
START_LEAK = 0.02  # the share of a row that every component starts with, so that none rules a value out


class MixtureEmission(Composite):
    """Each state mixes `components` copies of `component`, whose parameters have the axes (states, components)."""

    component: AnyEmission
    components: int = eqx.field(default=2, static=True)
    weights: Array = param(constraints.simplex, shape=("components",))

    def __check_init__(self) -> None:
        require_whole("components", self.components, 1, MAX_COMPONENTS)

    def part_columns(self, count: int) -> dict[str, tuple[int, ...]]:
        return {"component": tuple(range(count))}

    def column_names(self) -> tuple[str, ...]:
        return self.component.column_names()

    def size(self, axis: str, depth: int = 1) -> int | None:
        return self.component.size(axis, depth + 1)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        inner = self.component.layout(sizes, (*stack, self.components))
        return super().layout(sizes, stack) | prefixed("component", inner)

    def prepare(self, rows: Rows) -> Rows:
        return self.component.prepare(rows)

    def log_densities(self, rows: Rows) -> Array:
        return safe_logsumexp(self._joint(rows), axis=2)

    def split(self, rows: Rows, weights: Array, scatter: Array) -> dict[str, Any]:
        shares = jax.lax.cond(
            scatter.any(),
            lambda: self._slices(rows, weights, scatter),
            lambda: jnp.nan_to_num(jax.nn.softmax(self._joint(rows), axis=2)),
        )
        weights = (weights * rows.observed.any(-1, keepdims=True))[..., None] * shares
        return {"component": Share(self.component, rows, weights), "weights": weights.sum(0)}

    def draw(self, key: Array, state: Array, given: Given) -> Array:
        choice_key, row_key = jax.random.split(key)
        choice = jax.random.categorical(choice_key, safe_log(self.weights[state]))
        return self.component.state(state).draw(row_key, choice, given)

    def expect(self, statistic: Statistic, rows: Rows, key: Array) -> Array:
        each = self._flat().expect(statistic, rows, key)
        return (each.reshape(len(each), *self.weights.shape, -1) * self.weights[..., None]).sum(2)

    def _flat(self) -> AnyEmission:
        """The components of all states as one stack."""
        values = self.component.values()
        return self.component.with_values({name: value.reshape(-1, *value.shape[2:]) for name, value in values.items()})

    def _joint(self, rows: Rows) -> Array:
        return self._flat().log_densities(rows).reshape(-1, *self.weights.shape) + safe_log(self.weights)

    def _slices(self, rows: Rows, weights: Array, direction: Array) -> Array:
        """Cut each state's rows into slices of about equal weight along a direction."""
        position = (jnp.nan_to_num((rows.x - rows.units.centre) / rows.units.spread) @ direction)[:, None]
        shares = weights / jnp.maximum(weights.sum(0), EMPTY)
        position -= (shares * position).sum(0)
        quantile = norm.cdf(position / jnp.sqrt((shares * position**2).sum(0) + EMPTY))
        slices = jax.nn.one_hot(
            jnp.minimum(quantile * self.components, self.components - 1).astype(int), self.components
        )
        return (1 - START_LEAK) * slices + START_LEAK / self.components
