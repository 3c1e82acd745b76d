"""Emissions made of other emissions."""

import abc
from collections.abc import Iterator
from typing import Any, NamedTuple

from jax import Array

from vidstate.models.emissions.base import AnyEmission, SimpleEmission
from vidstate.models.emissions.rows import Rows


class Share(NamedTuple):
    """One part's share of an M-step. Every axis of `weights` after the first is a leading axis of its parameters."""

    emission: AnyEmission
    rows: Rows
    weights: Array


class Composite(AnyEmission):
    @abc.abstractmethod
    def part_columns(self, count: int) -> dict[str, tuple[int, ...]]:
        """Which of `count` columns each part describes, by the part's dotted name."""

    @abc.abstractmethod
    def split(self, rows: Rows, weights: Array, scatter: Array) -> dict[str, Any]:
        """The M-step as a `Share` for each part, and expected counts for each of the composite's own probabilities.

        `scatter` (columns,) is zero, except at the start of a fit. It is then a random direction, along which
        parts that are still identical may share out the rows.
        """


class Part(NamedTuple):
    path: str  # its dotted name
    emission: SimpleEmission
    columns: tuple[int, ...]


def simple_parts(emission: AnyEmission, columns: tuple[int, ...], path: str = "emission") -> Iterator[Part]:
    """Each emission that is not made of others, with those of the `columns` that it describes."""
    if isinstance(emission, Composite):
        parts: dict[str, Any] = dict(emission.children())
        for name, own in emission.part_columns(len(columns)).items():
            yield from simple_parts(parts[name], tuple(columns[index] for index in own), f"{path}.{name}")
    else:
        assert isinstance(emission, SimpleEmission)
        yield Part(path, emission, columns)


def category_columns(emission: AnyEmission, count: int) -> set[int]:
    parts = simple_parts(emission, tuple(range(count)))
    return {column for part in parts if part.emission.has_categories for column in part.columns}
