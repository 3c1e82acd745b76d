"""Choosing which of the inputs a declaration reads."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import equinox as eqx
import numpy as np

from vidstate.models.parameters import Declaration, Sizes, Slot


def _chosen(inputs: str | int | Iterable[str | int] | None) -> tuple[str | int, ...] | None:
    if inputs is None:
        return None
    listed = [inputs] if isinstance(inputs, str | int) else list(inputs)
    if not all(isinstance(item, str | int | np.integer) for item in listed):
        raise ValueError("a declaration's `inputs` are names or column numbers; their values go to the fit")
    return tuple(item if isinstance(item, str) else int(item) for item in listed)


class InputReader(Declaration):
    """`inputs` lists those that it reads, by name or by number. By default it reads all that the fit is given."""

    inputs: tuple[str | int, ...] | None = eqx.field(default=None, converter=_chosen, static=True, kw_only=True)

    def own_inputs(self, inputs: Any) -> Any:
        """Names must have been replaced by numbers."""
        return inputs if self.inputs is None else inputs[..., np.array(self.inputs, int)]

    def own_size(self, axis: str, depth: int) -> int | None:
        return None if axis == "inputs" and self.inputs is not None else super().own_size(axis, depth)

    def layout(self, sizes: Sizes, stack: tuple[int, ...]) -> dict[str, Slot]:
        if self.inputs is None:
            return super().layout(sizes, stack)
        if absent := [item for item in self.inputs if item not in range(sizes.inputs)]:
            raise ValueError(f"{type(self).__name__} reads the input {absent[0]!r}, which was not given")
        return super().layout(dataclasses.replace(sizes, inputs=len(self.inputs)), stack)


def readers(declaration: Declaration) -> dict[str, InputReader]:
    """Each part that can read inputs, under the prefix of its fields' names."""
    return {prefix: part for prefix, part in declaration.descendants() if isinstance(part, InputReader)}


def chosen_inputs(declaration: Declaration) -> list[str | int]:
    """The inputs that any part asks for, in the order of their first mention."""
    return list(dict.fromkeys(item for reader in readers(declaration).values() for item in reader.inputs or ()))
