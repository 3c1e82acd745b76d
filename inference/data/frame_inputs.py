"""A model's inputs, from a data frame's columns or from a frame of their own."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vidstate.inference.data.reading import are_names, is_frame
from vidstate.inference.data.sequences import as_numbers
from vidstate.models.inputs import chosen_inputs
from vidstate.models.parameters import as_names
from vidstate.models.schema import Levels, Schema
from vidstate.models.structures.base import Model
from vidstate.tables.columns import Columns, as_frame
from vidstate.tables.levels import coded, levels_of
from vidstate.tables.names import listing

MAX_INPUT_LEVELS = 200


class Inputs(NamedTuple):
    values: Any  # None if there are none
    schema: Schema
    taken: tuple[str, ...] = ()  # the data's columns that they came from
    asked_for: int = 0  # how many of the values only a part of the declaration asked for


def frame_inputs(model: Model, data: Columns | None, inputs: Any, learning: bool) -> Inputs:
    """`inputs` is None, names among the data's columns, or values whose rows are the data's."""
    schema = model.schema or Schema()
    if schema.ignores_inputs and not learning:
        return Inputs(None, schema)
    apart = Columns(as_frame(inputs), "the inputs") if _has_names(inputs, schema) else None
    if apart is None and inputs is not None and not are_names(inputs):
        return Inputs(inputs, schema)
    passed = apart.names if apart else list(as_names(() if inputs is None else inputs))
    if not schema.inputs:
        names = passed + [item for item in chosen_inputs(model) if isinstance(item, str)]
    elif schema.inputs_apart and inputs is None:
        raise ValueError(f"the model's inputs were not the data's own {listing(schema.inputs)}: pass them as `inputs`")
    else:
        names = list(schema.inputs)

    def holder(name: str) -> Columns:
        own = data if data is not None and (apart is None or (name not in apart and name in data)) else apart
        assert own is not None
        return own

    found = {holder(name).find(name): holder(name) for name in names}
    if apart is None and (unread := [name for name in passed if holder(name).find(name) not in found]):
        raise ValueError(f"the model's inputs are {listing(schema.inputs)}, and not {listing(unread)}")
    cells = [columns[name] for name, columns in found.items()]
    if not schema.inputs:
        differ = (
            apart and data and any(name in data and not same_cells(data[name], apart[name]) for name in apart.names)
        )
        levels = tuple(_levels(column) if learning else None for column in cells)
        schema = dataclasses.replace(schema, inputs=tuple(found), input_levels=levels, inputs_apart=bool(differ))
    values = [_numbers(column, levels) for column, levels in zip(cells, schema.input_levels, strict=True)]
    asked_for = 0 if model.schema and model.schema.inputs else sum(own.shape[1] for own in values[len(set(passed)) :])
    taken = tuple(name for name, columns in found.items() if columns is data)
    return Inputs(np.hstack(values) if values else None, schema, taken, asked_for)


def _has_names(inputs: Any, schema: Schema) -> bool:
    """A series stands for a model's only input, whatever it is called."""
    if isinstance(inputs, pd.Series):
        return inputs.name is not None and (len(schema.indicators) != 1 or str(inputs.name) in schema.inputs)
    return is_frame(inputs)


def same_cells(first: pd.Series, second: pd.Series) -> bool:
    return bool(first.reset_index(drop=True).equals(second.reset_index(drop=True)))


def _levels(cells: pd.Series) -> Levels:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.remove_unused_categories()
    if (levels := levels_of(cells)) is not None and not 1 < len(levels) <= MAX_INPUT_LEVELS:
        raise ValueError(
            f"the input `{cells.name}` is not numeric, and as a factor it needs from 2 to {MAX_INPUT_LEVELS} levels, "
            f"not {len(levels):,}"
        )
    return levels


def _numbers(cells: pd.Series, levels: Levels) -> np.ndarray:
    """One column, or an indicator for each level but the first."""
    values = coded(cells, levels) if levels else as_numbers(cells, f"column `{cells.name}`")
    if not (finite := np.isfinite(values)).all():
        raise ValueError(
            f"the inputs must be finite and complete, and row {finite.argmin()}, column `{cells.name}` is not: "
            "fill that cell, or drop its row"
        )
    return (values[:, None] == np.arange(1, len(levels))).astype(float) if levels else values[:, None]
