"""Reading what a user passes as a model asks for it: arrays by position, and data frames by name."""

import dataclasses
import warnings
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np

from vidstate.inference.data.checks import require_model
from vidstate.inference.data.sequences import Data, read_data, read_inputs
from vidstate.models.inputs import chosen_inputs, readers
from vidstate.models.schema import Schema
from vidstate.models.structures.base import Model
from vidstate.tables.names import name_key


class DataWarning(UserWarning):
    """A frame was read in a way that its owner may not have meant."""


class Source(NamedTuple):
    """The arguments that say what the data are."""

    data: Any
    inputs: Any = None
    labels: Any = None
    by: Any = None
    time: str | bool | None = None
    columns: Any = None


class Purpose(NamedTuple):
    learning: bool = False  # whether text may give a model new levels
    ordered: bool = False  # whether times count even if the model ignores them, as beside others in a sweep
    reserved: Collection[str] = ()  # columns that are other variants' inputs


QUERY, FIT = Purpose(), Purpose(learning=True)


def is_frame(data: Any) -> bool:
    """A series counts."""
    return hasattr(data, "columns") or hasattr(data, "iloc")


def are_names(value: Any) -> bool:
    is_listed = isinstance(value, list | tuple) or getattr(value, "inferred_type", None) == "string"
    return isinstance(value, str) or (is_listed and all(isinstance(item, str) for item in value))


def read(model: Model, source: Source, purpose: Purpose = QUERY) -> Data:
    require_model(model)
    data, inputs = source.data, source.inputs
    if type(data) is np.ndarray and not model.schema and all(option is None for option in source[1:]):
        return read_data(data)
    listed = isinstance(data, list | tuple) and data and all(map(is_frame, data))
    if listed or is_frame(data) or source.by is not None:
        from vidstate.inference.data.frames import read_frames  # arrays need no pandas

        return read_frames(model, source, purpose)
    for option in ("inputs", "labels", "time", "columns"):
        value = getattr(source, option)
        if (are_names(value) and len(value)) or (
            option in ("time", "columns") and value is not None and value is not False
        ):
            raise ValueError(f"`{option}` names columns, which needs the data as a data frame")
    if not is_frame(inputs):
        return dataclasses.replace(read_data(data, inputs, source.labels), schema=model.schema)
    schema, values = named_inputs(model, inputs, purpose.learning)
    return dataclasses.replace(read_data(data, values, source.labels), schema=schema)


def named_inputs(model: Model, inputs: Any, learning: bool = False) -> tuple[Schema | None, Any]:
    """Inputs that come on their own, as numbers in the model's order."""
    if isinstance(inputs, list) and inputs and all(map(is_frame, inputs)):
        return model.schema, [named_inputs(model, own)[1] for own in inputs]
    if not is_frame(inputs):
        return model.schema, inputs
    from vidstate.inference.data.frame_inputs import frame_inputs

    found = frame_inputs(model, None, inputs, learning)
    return found.schema, found.values


def inputs_alone(model: Model, inputs: Any, length: int) -> tuple[Model, Any]:
    """For a call with no data: the model as the kernels take it, and its inputs."""
    require_model(model)
    schema, values = named_inputs(model, inputs)
    values = read_inputs(values, (length,))
    return numbered(model, schema, values.shape[1]), values


def bound(model: Model, data: Data) -> Model:
    return numbered(model, data.schema, data.inputs.shape[1], data.inputs_asked_for)


def numbered(model: Model, schema: Schema | None, count: int, asked_for: int = 0) -> Model:
    """The model with numbers for its inputs' names, and with no schema, so that names cause no compilation.

    The last `asked_for` of the `count` inputs are read only by the parts that name them.
    """
    names = [name for name, _ in schema.indicators] if schema else []
    if names and len(names) != count and count:
        raise ValueError(f"the model reads {len(names)} inputs, and {count} were given")
    if not names and len(mentioned := [item for item in chosen_inputs(model) if isinstance(item, str)]) == count:
        names = mentioned
    changes: dict[str, Any] = {"schema": None} if model.schema else {}
    for prefix, reader in readers(model).items():
        if reader.inputs is not None:
            changes[f"{prefix}inputs"] = tuple(place for item in reader.inputs for place in _places(item, names))
        elif asked_for:
            changes[f"{prefix}inputs"] = tuple(range(count - asked_for))
    return model.with_values(changes) if changes else model


def _places(item: str | int, names: list[str]) -> list[Any]:
    if isinstance(item, int):
        return [item]
    exact, loose = ([i for i, name in enumerate(names) if same(name) == same(item)] for same in (str, name_key))
    return exact or loose or [item]


def warn_of(datasets: Iterable[Data]) -> None:
    for text in dict.fromkeys(note.text for data in datasets for note in data.notes if note.is_warning):
        warnings.warn(text, DataWarning, stacklevel=3)
