"""Which of a frame's columns a model observes, and their levels."""

from typing import Any

import numpy as np
import pandas as pd

from vidstate.inference.data.sequences import as_numbers
from vidstate.models.parameters import MAX_CATEGORIES, as_names
from vidstate.models.schema import Levels, Schema
from vidstate.models.structures.base import Model
from vidstate.tables.columns import NOT_OBSERVED, Columns, is_id, is_time_or_index
from vidstate.tables.levels import levels_of
from vidstate.tables.names import listing, time_kind
from vidstate.tables.timeline import Note


def forgotten_ids(columns: Columns, names: list[str], schema: Schema, groups: np.ndarray) -> list[Note]:
    levels = [str(name) for name in columns.frame.index.names if name is not None]
    for name in (name for name in (*columns.names, *levels) if name not in names):
        if name in schema.by or is_id(name, columns[name]):
            pairs = len(np.unique(groups * len(groups) + pd.factorize(columns[name])[0]))
            if groups.max() + 1 < pairs < len(groups):
                hint = f"To make a sequence of each `{name}`, name it with by= (--by)."
                return [Note(f"The rows were read as one sequence. {hint}", True)]
    return []


def observed(
    model: Model, columns: Columns, chosen: Any, unavailable: set[Any], groups: np.ndarray, ordered: bool
) -> tuple[list[str], list[Note]]:
    """The columns that the model or the user names, or else all that have no other part to play."""
    named = (model.schema and model.schema.columns) or model.emission.column_names()
    chosen = [columns.find(name) for name in (() if chosen is None else as_names(chosen))]
    names = [columns.find(name) for name in named] or chosen
    if chosen and set(chosen) != set(names):
        raise ValueError(f"the model's columns are {listing(named)}, and not {listing(chosen)}")
    rest = [name for name in columns.names if name not in unavailable and name not in names]
    if not names and _are_all_observed(model, [columns[name] for name in rest]):
        return rest, []
    if names:
        return names, []
    ids = [name for name in rest if is_id(name, columns[name])]
    places = {name: place for place, name in enumerate(columns.names)}
    times = [
        name
        for name in rest
        if name not in ids and is_time_or_index(name, columns[name], places[name], groups, ordered=ordered)
    ]
    reasons = {NOT_OBSERVED: times, "an id is not an observation": ids}
    left = [Note(f"Left out {listing(own)}: {what}.", True) for what, own in reasons.items() if own]
    if not (names := [name for name in rest if name not in {*times, *ids}]):
        remedy = "To model one, name it with columns= (--columns)"
        raise ValueError(" ".join(["the data have no column of observations.", *(note.text for note in left), remedy]))
    return names, left


def _are_all_observed(model: Model, columns: list[pd.Series]) -> bool:
    """If a model made from arrays needs just so many; or if there is only one, and it does not run like a clock."""
    if any(cells.dtype.kind not in "biuf" for cells in columns):
        return False
    if size := model.size("columns"):
        return len(columns) == size
    return len(columns) == 1 and not (time_kind(str(columns[0].name)) and columns[0].is_monotonic_increasing)


def category_levels(cells: pd.Series) -> Levels:
    """Whole numbers are their own codes, where they can be."""
    if (levels := levels_of(cells)) is None:
        values = np.unique(as_numbers(cells.dropna(), f"column `{cells.name}`"))
        if len(values) and not (values % 1).any() and (values[0] < 0 or values[-1] >= MAX_CATEGORIES):
            levels = tuple(values.astype(int).tolist())
    if levels and len(levels) > MAX_CATEGORIES:
        raise ValueError(f"column `{cells.name}` has {len(levels):,} levels, above the limit of {MAX_CATEGORIES:,}")
    return levels
