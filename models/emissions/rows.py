"""What an emission is shown: observed rows, and what is known before each is seen."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class Given(NamedTuple):
    """What a conditional emission may read about one row."""

    time: Array  # the row's number within its sequence, from 0
    previous: Array  # (lags, columns), the latest row first
    inputs: Array  # (inputs,)


class Gaps(NamedTuple):
    """Which cells are observed, grouped so that work on a pattern is done once."""

    patterns: Array  # (patterns, columns), true where observed
    of_row: Array | None  # each row's pattern; None if every row has its own


class Ranges(NamedTuple):
    """Each column's units, measured on the data being fitted."""

    centre: Array
    spread: Array
    resolution: Array  # how closely a few values come together by chance
    grain: Array  # the error of rounding, where values were rounded
    low: Array
    high: Array

    def least_scale(self, mass: Array, exact: float, sharpest: float) -> Array:
        """A floor on the standard deviations of a state with `mass` rows, which could fit `exact` rows perfectly.

        A state with few rows is held to the resolution, or it would gain without end by collapsing onto them.
        One with many has earned its precision, down to `sharpest` resolutions.
        """
        share = jnp.clip(((exact + 1) / jnp.maximum(mass, 1)) ** 3, sharpest, 1)
        return jnp.maximum(share * self.resolution, self.grain)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Rows:
    x: Array  # (rows, columns), NaN where missing
    given: Given  # with a leading axis over rows
    gaps: Gaps | None = None  # None if no row is partly observed
    ranges: Ranges | None = None  # only while fitting
    features: Any = None  # whatever `AnyEmission.prepare` worked out ahead
    # True if no cell lies so far from the centre that sums of squares lose their precision.
    compact: bool = dataclasses.field(default=False, metadata={"static": True})
    # True if the declaration's own slopes, or the edge of its support, have stopped a fit: see `em/obstacles.py`.
    careful: bool = dataclasses.field(default=False, metadata={"static": True})
    # For long data, the rows to work on at a time, which bounds memory. It divides their number.
    piece_length: int | None = dataclasses.field(default=None, metadata={"static": True})

    @staticmethod
    def of(x: Array) -> "Rows":
        """Complete rows with nothing given."""
        count, columns = x.shape
        return Rows(x, Given(jnp.zeros(count), jnp.zeros((count, 0, columns)), jnp.zeros((count, 0))))

    @property
    def observed(self) -> Array:
        return ~jnp.isnan(self.x)

    @property
    def units(self) -> Ranges:
        assert self.ranges is not None, "ranges are measured for every fit"
        return self.ranges

    @property
    def centred(self) -> Array:
        """Zero where missing."""
        return jnp.where(self.observed, self.x - self.units.centre, 0)

    def replace(self, **changes: Any) -> "Rows":
        return dataclasses.replace(self, **changes)

    def of_columns(self, columns: tuple[int, ...]) -> "Rows":
        index = np.array(columns)
        return self.replace(
            x=self.x[:, index],
            given=self.given._replace(previous=self.given.previous[..., index]),
            gaps=self.gaps and self.gaps._replace(patterns=self.gaps.patterns[:, index]),
            ranges=jax.tree.map(lambda values: values[index], self.ranges),
            features=None,
        )

    def piece(self, first: Array, length: int) -> "Rows":
        """Only for packed, concrete data, whose gaps are grouped by pattern."""
        x, given = piece_of((self.x, self.given), first, length)
        gaps = self.gaps and self.gaps._replace(of_row=piece_of(self.gaps.of_row, first, length))
        return self.replace(x=x, given=given, gaps=gaps, features=None, piece_length=None)

    def each(self, function: Callable[["Rows"], Array]) -> Array:
        """A result for each row, from a function that treats rows one by one."""
        if not (length := self.piece_length):
            return function(self)
        firsts = jnp.arange(0, len(self.x), length)
        return jnp.concatenate(jax.lax.map(lambda first: function(self.piece(first, length)), firsts))

    def total(self, function: Callable[["Rows", Array], Any], weights: Array) -> Any:
        """The result of a function that adds something up over rows and their weights."""
        if not (length := self.piece_length):
            return function(self, weights)
        firsts = jnp.arange(0, len(self.x), length)
        parts = jax.lax.map(lambda first: function(self.piece(first, length), piece_of(weights, first, length)), firsts)
        return jax.tree.map(lambda values: values.sum(0), parts)

    def take(self, index: Any) -> "Rows":
        x = self.x[index]
        given = jax.tree.map(lambda values: values[index], self.given)
        return self.replace(x=x, given=given, gaps=self.gaps and Gaps(x == x, None), features=None, piece_length=None)


def piece_of(by_row: Any, first: Array, length: int) -> Any:
    return jax.tree.map(lambda values: jax.lax.dynamic_slice_in_dim(values, first, length), by_row)
