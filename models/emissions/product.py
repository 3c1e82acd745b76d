"""A different emission for each group of columns."""

from collections.abc import Iterable, Mapping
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


class Product(Composite):
    """A part for each group of columns. Within a state, the groups are independent.

    Give a dict from a column's name, or a tuple of names, to its part. Or give a list of parts, and in `columns` the
    numbers or names of each one's group.
    """

    parts: tuple[AnyEmission, ...]
    columns: tuple[tuple[int, ...], ...] = eqx.field(static=True)
    names: tuple[str, ...] = eqx.field(default=(), static=True)  # of the columns, by number

    def __init__(
        self, parts: Iterable[AnyEmission] | Mapping[Any, AnyEmission], columns: Iterable[Any] = (), **fields: Any
    ) -> None:
        by_name = isinstance(parts, Mapping)
        if isinstance(parts, Mapping):
            columns, parts = parts.keys(), parts.values()
        groups = [np.ravel(np.array(group, object)).tolist() for group in columns]
        listed = [column for group in groups for column in group]
        if by_name or any(isinstance(column, str) for column in listed):
            fields["names"] = tuple(map(str, listed))
            groups = [[fields["names"].index(str(column)) for column in group] for group in groups]
        vars(self).update(
            {"parts": tuple(parts), "columns": tuple(map(tuple, groups)), "names": (), "shared": ()} | fields
        )

    def __check_init__(self) -> None:
        if not self.parts or len(self.parts) != len(self.columns) or not all(self.columns):
            raise ValueError(f"a Product needs one group of columns for each of its {len(self.parts)} parts")
        if repeated := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"a Product names the column `{repeated[0]}` twice")
        listed = [column for group in self.columns for column in group]
        if set(listed) != set(range(len(listed))):
            raise ValueError(f"a Product's groups must hold each column number from 0 once, not {self.columns}")
        for part, group in zip(self.parts, self.columns, strict=True):
            if not isinstance(part, AnyEmission):
                raise ValueError(f"a Product's parts must be emissions such as Gaussian(), not {part!r}")
            if part.column_names() not in ((), tuple(self.names[column] for column in group if self.names)):
                raise ValueError(
                    f"a part that names its columns needs the same names as its key: {part.column_names()}"
                )

    def __getitem__(self, name: str) -> AnyEmission:
        """The part that describes a named column."""
        return {self.names[i]: part for part, group in zip(self.parts, self.columns, strict=True) for i in group}[name]

    def column_names(self) -> tuple[str, ...]:
        return self.names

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
