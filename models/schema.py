"""What a model remembers of the data frame that it was fitted to."""

from dataclasses import dataclass
from typing import Any

Levels = tuple[Any, ...] | None  # the values that a column's codes stand for, or None if it holds numbers


@dataclass(frozen=True)
class Schema:
    """Later frames are matched to these names. Where there are none, the data go by position."""

    columns: tuple[str, ...] = ()
    levels: tuple[Levels, ...] = ()  # for each column
    inputs: tuple[str, ...] = ()
    input_levels: tuple[Levels, ...] = ()  # for each input; it has an indicator for each level but the first
    inputs_apart: bool = False  # whether the inputs differed from the frame's own columns of those names
    ignores_inputs: bool = False  # as a variant in a sweep may
    by: tuple[str, ...] = ()  # kept only to warn where it is forgotten
    time: str | bool | None = None  # the fit's `time` option
    step: tuple[str, float] | None = None  # the unit and the size of the clock's step, if there was a clock

    @property
    def indicators(self) -> list[tuple[str, Any]]:
        """For each number that a model reads from the inputs: its input's name, and its level or None."""
        named = zip(self.inputs, self.input_levels, strict=True)
        return [(name, level) for name, levels in named for level in (levels[1:] if levels else [None])]

    @property
    def input_names(self) -> list[str]:
        return [name if level is None else f"{name}={level}" for name, level in self.indicators]
