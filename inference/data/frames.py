"""Data frames as checked sequences: columns by name, rows by id and time, and text as levels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vidstate.inference.data.frame_inputs import frame_inputs
from vidstate.inference.data.reading import Purpose, Source, are_names, is_frame
from vidstate.inference.data.sequences import Data, Origin, as_numbers, read_data
from vidstate.models.emissions.composite import category_columns
from vidstate.models.parameters import MAX_CATEGORIES, as_names
from vidstate.models.schema import Levels
from vidstate.models.structures.base import Model
from vidstate.tables.clock import clocks
from vidstate.tables.columns import NOT_OBSERVED, Columns, as_frame, is_id, is_time_or_index
from vidstate.tables.levels import coded, levels_of
from vidstate.tables.names import listing, time_kind
from vidstate.tables.timeline import Note, Timeline, lay_out


def read_frames(model: Model, source: Source, purpose: Purpose) -> Data:
    """One frame or a list of them, or an array with ids in `by`."""
    is_list = isinstance(source.data, list | tuple) and len(source.data) > 0 and is_frame(source.data[0])
    given = list(source.data) if is_list else [source.data]
    frames = [as_frame(own) if is_frame(own) else pd.DataFrame(read_data(np.asanyarray(own)).x) for own in given]
    has_names = hasattr(given[0], "columns") or getattr(given[0], "name", None) is not None
    if not hasattr(given[0], "columns"):
        frames = [frame.set_axis(frames[0].columns, axis=1) for frame in frames]
    columns = Columns(pd.concat(frames) if is_list else frames[0])
    by, inputs, labels = (_beside(getattr(source, what), frames, is_list, what) for what in ("by", "inputs", "labels"))

    taken = [columns.find(name) for names in (by, labels) if are_names(names) for name in as_names(names)]
    found = frame_inputs(model, columns, inputs, purpose.learning)
    time = found.schema.time if source.time is None else source.time
    time = time if time is False else columns.find(time) if isinstance(time, str) else None
    unavailable = {*taken, *found.taken, time, *(columns.find(name) for name in purpose.reserved if name in columns)}
    is_ordered = purpose.ordered or model.heeds_order
    if hasattr(given[0], "columns"):
        names, notes = _observed(model, columns, source.columns, unavailable, is_ordered and by is None)
    else:
        names, notes = columns.names, []
    for index, frame in enumerate(frames if is_list else ()):
        if absent := set(names) - set(Columns(frame).names):
            raise ValueError(f"columns differ between sequences: sequence {index} lacks {listing(sorted(absent))}")

    schema = found.schema
    if not schema.columns:
        counted = category_columns(model.emission, len(names)) if purpose.learning else set()
        levels = tuple(_levels(columns[name]) if i in counted else None for i, name in enumerate(names))
        schema = dataclasses.replace(schema, columns=tuple(names) if has_names else (), levels=levels)
    all_levels = schema.levels if len(schema.levels) == len(names) and has_names else (None,) * len(names)
    x = [_numbers(columns[name], levels) for name, levels in zip(names, all_levels, strict=True)]
    labels = columns[as_names(labels)[0]] if are_names(labels) else labels
    as_given = read_data(np.column_stack(x), found.values, labels, names=tuple(names) if has_names else None)

    groups, ids = _groups(columns, by, [len(frame) for frame in frames])
    candidates = clocks(columns, {*taken, *names}, time or None) if is_ordered and time is not False else ()
    timeline = lay_out(groups, candidates, schema.step)
    if clock := timeline.clock:  # that the clock is no observation is no surprise
        notes = [Note(note.text) if note.text.startswith(f"Left out `{clock.name}`:") else note for note in notes]
    return _laid_out(
        dataclasses.replace(
            as_given,
            form="list" if is_list else "one",
            schema=dataclasses.replace(schema, time=time, step=timeline.step),
            inputs_asked_for=found.asked_for,
            notes=(*notes, *timeline.notes),
        ),
        timeline,
        Origin(timeline.places, tuple(frame.index for frame in frames), timeline.groups, ids, clock),
    )


def _observed(
    model: Model, columns: Columns, chosen: Any, unavailable: set[Any], needs_ids: bool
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
    ids = [name for name in rest if is_id(name, columns[name])]
    several = [name for name in ids if needs_ids and 1 < columns[name].nunique() < len(columns.frame)]
    hint = f"To make a sequence of each {listing(several[:1])}, name it with by= (--by)."
    notes = [Note(f"The rows were read as one sequence. {hint}", True)] if several else []
    if names:
        return names, notes
    places = {name: place for place, name in enumerate(columns.names)}
    times = [name for name in rest if name not in ids and is_time_or_index(name, columns[name], places[name])]
    reasons = {NOT_OBSERVED: times, "an id is not an observation": ids}
    left = [Note(f"Left out {listing(own)}: {what}.", True) for what, own in reasons.items() if own]
    if not (names := [name for name in rest if name not in {*times, *ids}]):
        remedy = "To model one, name it with columns= (--columns)"
        raise ValueError(" ".join(["the data have no column of observations.", *(note.text for note in left), remedy]))
    return names, left + notes


def _are_all_observed(model: Model, columns: list[pd.Series]) -> bool:
    """If a model made from arrays needs just so many; or if there is only one, and it does not run like a clock."""
    if any(cells.dtype.kind not in "biuf" for cells in columns):
        return False
    if size := model.size("columns"):
        return len(columns) == size
    return len(columns) == 1 and not (time_kind(str(columns[0].name)) and columns[0].is_monotonic_increasing)


def _levels(cells: pd.Series) -> Levels:
    """Whole numbers are their own codes, where they can be."""
    if (levels := levels_of(cells)) is None:
        values = np.unique(as_numbers(cells.dropna(), f"column `{cells.name}`"))
        if len(values) and not (values % 1).any() and (values[0] < 0 or values[-1] >= MAX_CATEGORIES):
            levels = tuple(values.astype(int).tolist())
    if levels and len(levels) > MAX_CATEGORIES:
        raise ValueError(f"column `{cells.name}` has {len(levels):,} levels, above the limit of {MAX_CATEGORIES:,}")
    return levels


def _numbers(cells: pd.Series, levels: Levels) -> np.ndarray:
    return coded(cells, levels) if levels else as_numbers(cells, f"column `{cells.name}`")


def _groups(columns: Columns, by: Any, lengths: Sequence[int]) -> tuple[np.ndarray, tuple[Any, ...] | None]:
    """Each row's group, numbered as they first appear, and with `by` each group's id."""
    frames = np.repeat(np.arange(len(lengths)), lengths)
    if by is None or (are_names(by) and not len(by)):
        return frames, None
    keys = (
        [columns[name] for name in as_names(by)] if are_names(by) else [cells for _, cells in pd.DataFrame(by).items()]
    )
    groups = frames
    for cells in keys:
        codes, distinct = pd.factorize(cells)
        if codes.min() < 0:
            raise ValueError(f"row {codes.argmin()}, column `{cells.name}` has no id, which each row needs")
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    firsts = np.unique(groups, return_index=True)[1]
    ids = [cells.iloc[firsts].tolist() for cells in keys]
    return groups, tuple(ids[0] if len(ids) == 1 else zip(*ids, strict=True))


def _beside(values: Any, frames: list[pd.DataFrame], is_list: bool, what: str) -> Any:
    """Names as they are; values with one row for each of the frames', in their order."""
    is_ids = what == "by" and isinstance(values, list) and len(values) == len(frames[0]) > len(frames[0].columns)
    if values is None or (are_names(values) and not is_ids):
        return values
    if is_list and len(values) != len(frames):
        raise ValueError(f"the {what} hold {len(values)} sequences where {len(frames)} are needed")
    pieces = [_aligned(own, frame, what) for own, frame in zip(values if is_list else [values], frames, strict=True)]
    if not is_list:
        return pieces[0]
    if all(map(is_frame, pieces)):
        return pd.concat(pieces)
    return np.concatenate([np.reshape(own, (len(own), -1)) for own in pieces])


def _aligned(values: Any, frame: pd.DataFrame, what: str) -> Any:
    """By index, unless one of the two merely counts its rows and they cannot be matched so."""
    what = "ids in `by`" if what == "by" else what
    if not np.ndim(values):
        raise ValueError(f"the {what} must be the names of columns, or have an entry for each row, not {values!r}")
    if hasattr(values, "iloc") and not values.index.equals(frame.index):
        if values.index.is_unique and frame.index.isin(values.index).all():
            return values.reindex(frame.index)
        if not any(index.equals(pd.RangeIndex(len(index))) for index in (values.index, frame.index)):
            raise ValueError(
                f"the {what} cannot be matched to the data by index; to pair them by position, use their to_numpy()"
            )
    if len(values) != len(frame):
        raise ValueError(f"the {what} hold {len(values)} rows where {len(frame)} are needed")
    return values if is_frame(values) else np.asanyarray(values)


def _laid_out(data: Data, timeline: Timeline, origin: Origin) -> Data:
    """A row in a gap has no observation or label, and the inputs of the row before."""
    sources = np.full(sum(timeline.lengths), -1)
    sources[timeline.places] = np.arange(len(timeline.places))
    if np.array_equal(sources, np.arange(len(data.x))):
        return dataclasses.replace(data, lengths=timeline.lengths, origin=origin)
    is_real = sources >= 0
    sources = sources[np.maximum.accumulate(np.where(is_real, np.arange(len(sources)), 0))]
    return dataclasses.replace(
        data,
        x=np.where(is_real[:, None], data.x[sources], np.nan),
        lengths=timeline.lengths,
        inputs=data.inputs[sources],
        labels=None if data.labels is None else np.where(is_real, data.labels[sources], -1),
        origin=origin,
    )
