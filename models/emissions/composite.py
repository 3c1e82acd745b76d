"""Emissions made of other emissions."""

import abc
from typing import Any, NamedTuple

from jax import Array

from vidstate.models.emissions.base import AnyEmission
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
