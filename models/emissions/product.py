"""A different emission for each group of columns."""

from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from vidstate.models.emissions.base import AnyEmission, Statistic
from vidstate.models.emissions.composite import Composite, Share
from vidstate.models.emissions.rows import Given, Rows
from vidstate.models.parameters import Sizes, Slot, prefixed


def _groups(columns: Iterable[int | Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(np.ravel(np.array(group)).tolist()) for group in columns)


class Product(Composite):
    """`parts[i]` describes the columns numbered `columns[i]`. Within a state, the groups are independent."""

    parts: tuple[AnyEmission, ...] = eqx.field(converter=tuple)
    columns: tuple[tuple[int, ...], ...] = eqx.field(converter=_groups, static=True)

    def __check_init__(self) -> None:
        if not self.parts or len(self.parts) != len(self.columns) or not all(self.columns):
            raise ValueError(f"a Product needs one group of columns for each of its {len(self.parts)} parts")
        listed = [column for group in self.columns for column in group]
        if set(listed) != set(range(len(listed))):
            raise ValueError(f"a Product's groups must hold each column number from 0 once, not {self.columns}")

    def part_columns(self, count: int) -> dict[str, tuple[int, ...]]:
        return {f"parts.{index}": group for index, group in enumerate(self.columns)}

    def size(self, axis: str, depth: int = 1) -> int | None:
        if axis == "columns":
            return sum(map(len, self.columns))
        return next(filter(None, (part.size(axis, depth) for part in self.parts)), None)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        slots: dict[str, Slot] = {}
        for (name, part), group in zip(self.children(), self.columns, strict=True):
            slots |= prefixed(name, part.layout(sizes.of_columns(group), stack))
        return slots

    def prepare(self, rows: Rows) -> Rows:
        return rows.replace(features=tuple(part.prepare(own) for part, own in self._with_rows(rows)))

    def log_densities(self, rows: Rows) -> Array:
        return sum((part.log_densities(own) for part, own in self._with_rows(rows)), start=jnp.zeros(()))

    def split(self, rows: Rows, weights: Array, scatter: Array) -> dict[str, Any]:
        return {f"parts.{i}": Share(part, own, weights) for i, (part, own) in enumerate(self._with_rows(rows))}

    def draw(self, key: Array, state: Array, given: Given) -> Array:
        return self._joined(
            part.draw(key, state, given._replace(previous=given.previous[:, np.array(group)]))
            for part, group, key in zip(self.parts, self.columns, jax.random.split(key, len(self.parts)), strict=True)
        )

    def expect(self, statistic: Statistic, rows: Rows, key: Array) -> Array:
        return self._joined(
            part.expect(statistic, own, jax.random.fold_in(key, index))
            for index, (part, own) in enumerate(self._with_rows(rows))
        )

    def _with_rows(self, rows: Rows) -> Iterable[tuple[AnyEmission, Rows]]:
        return zip(self.parts, rows.features or map(rows.of_columns, self.columns), strict=True)

    def _joined(self, pieces: Iterable[Array]) -> Array:
        return jnp.concatenate(list(pieces), axis=-1)[..., np.argsort(np.concatenate(self.columns))]
