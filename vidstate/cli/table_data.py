"""What `sweep` and `predict` share: a table read as its models need it, and the table of states that they write."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from vidstate.inference.data.reading import DataWarning
from vidstate.inference.em.result import FitWarning
from vidstate.inference.queries.predict import predict
from vidstate.io.files import write_csv
from vidstate.models.emissions.composite import category_columns
from vidstate.models.inputs import chosen_inputs
from vidstate.models.schema import Schema
from vidstate.models.structures.base import Model
from vidstate.tables.names import name_key, time_kind
from vidstate.tables.observations import Observations, read_observations
from vidstate.tables.reader import Table


def listed(values: list[str] | None, table: Table) -> list[str]:
    """The items of a repeated option, split at commas unless the whole is a column's name."""
    split = ([value] if value in table else value.split(",") for value in values or ())
    return [table.columns[table.position(item.strip())] for items in split for item in items if item.strip()]


def observations_for(
    models: Collection[Model], table: Table, columns: Sequence[str], others: Sequence[str], by: Sequence[str]
) -> Observations:
    """`others` are further columns that the user named. Text is kept only where every model takes it as levels."""
    needed, verbatim, levelled, takes_all = {*columns, *others}, set(by), set(table.columns), False
    for model in models:
        schema = model.schema or Schema()
        own = [
            table.columns[table.position(name)] for name in schema.columns or model.emission.column_names() or columns
        ]
        needed |= {
            *own,
            *schema.inputs,
            *(item for item in (*chosen_inputs(model), schema.time) if isinstance(item, str)),
        }
        named = zip(
            (*schema.columns, *schema.inputs),
            (*schema.levels[: len(schema.columns)], *schema.input_levels),
            strict=True,
        )
        verbatim |= {name for name, levels in named if levels and isinstance(levels[0], str)}
        takes_all |= not own
        if own:
            levelled &= {own[column] for column in category_columns(model.emission, len(own))}
        elif model.size("columns") or not category_columns(model.emission, 1):
            levelled.clear()
    return read_observations(table, needed, levelled, verbatim, others=takes_all)


def write_states(
    path: Path, model: Model, table: Table, frame: pd.DataFrame, by: list[str], time: str | bool | None
) -> None:
    """A row for each of the table's, after its ids and times as they were written."""
    states = predict(model, frame, by=by or None, time=time)
    time = (model.schema or Schema()).time if time is None else time
    keys = [*by, *([time] if isinstance(time, str) else filter(_may_be_clock, table.columns))]
    beside = {f"{name} (table)" if name in states else name: _as_written(table, name) for name in keys}
    write_csv(path, pd.concat([pd.DataFrame(beside), states], axis=1))


def _may_be_clock(name: str) -> bool:
    return bool(time_kind(name)) or name_key(name) == "year"


def _as_written(table: Table, name: str) -> pd.Series:
    """Numbers that would come back the same are numbers, so that a minus sign is not taken for a formula."""
    text = pd.Series(table.text(name))
    numbers = pd.to_numeric(text, errors="coerce")
    return numbers if text.str.startswith("-").any() and numbers.notna().all() else text


@contextmanager
def without_warnings_said_otherwise() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        warnings.simplefilter("ignore", FitWarning)
        yield
