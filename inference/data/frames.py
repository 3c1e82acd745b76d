"""Data frames as checked sequences: columns by name, rows by id and time, and text as levels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vidstate.inference.data.frame_columns import category_levels, forgotten_ids, observed
from vidstate.inference.data.frame_inputs import frame_inputs, same_cells
from vidstate.inference.data.reading import Purpose, Source, are_names, is_frame
from vidstate.inference.data.sequences import Data, Origin, as_numbers, read_data
from vidstate.models.emissions.composite import category_columns
from vidstate.models.parameters import as_names
from vidstate.models.schema import Levels
from vidstate.models.structures.base import Model
from vidstate.tables.clock import clocks
from vidstate.tables.columns import Columns, as_frame
from vidstate.tables.levels import alike, coded, levels_of
from vidstate.tables.names import listing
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
    source = _by_name(source, columns, purpose.learning and not model.size("columns"))
    by, inputs, labels = (_beside(getattr(source, what), frames, is_list, what) for what in ("by", "inputs", "labels"))

    taken = [columns.find(name) for names in (by, labels) if are_names(names) for name in as_names(names)]
    found = frame_inputs(model, columns, inputs, purpose.learning)
    time = found.schema.time if source.time is None else source.time
    time = time if time is False else columns.find(time) if isinstance(time, str) else None
    unavailable = {*taken, *found.taken, time, *(columns.find(name) for name in purpose.reserved if name in columns)}
    is_ordered = purpose.ordered or model.heeds_order
    groups, ids = _groups(columns, by, [len(frame) for frame in frames])
    if hasattr(given[0], "columns"):
        names, notes = observed(model, columns, source.columns, unavailable, groups, is_ordered)
    else:
        names, notes = columns.names, []
    for index, frame in enumerate(frames if is_list else ()):
        if absent := set(names) - set(Columns(frame).names):
            raise ValueError(f"columns differ between sequences: sequence {index} lacks {listing(sorted(absent))}")

    schema = found.schema
    if not schema.columns:
        counted = category_columns(model.emission, len(names)) if purpose.learning else set()
        levels = tuple(category_levels(columns[name]) if i in counted else None for i, name in enumerate(names))
        schema = dataclasses.replace(schema, columns=tuple(names) if has_names else (), levels=levels)
    if is_ordered and by is None:
        notes += forgotten_ids(columns, names, schema, groups)
    for name, own in zip((*schema.columns, *schema.inputs), (*schema.levels, *schema.input_levels), strict=False):
        if purpose.learning and own and (twins := alike(own)):
            notes.append(
                Note(f"`{name}` has levels that differ only in case or spacing: {listing(map(str, twins))}.", True)
            )
    all_levels = schema.levels if len(schema.levels) == len(names) and has_names else (None,) * len(names)
    x = [_numbers(columns[name], levels) for name, levels in zip(names, all_levels, strict=True)]
    labels = columns[as_names(labels)[0]] if are_names(labels) else labels
    if isinstance(labels, pd.Series) and levels_of(labels.astype(object)):
        raise ValueError("the labels must be state numbers from 0, not text: map each name to a number")
    as_given = read_data(np.column_stack(x), found.values, labels, names=tuple(names) if has_names else None)

    candidates = clocks(columns, {*taken, *names}, time or None) if is_ordered and time is not False else ()
    timeline = lay_out(groups, candidates, schema.step)
    if clock := timeline.clock:  # that the clock is no observation is no surprise
        notes = [Note(note.text) if note.text.startswith(f"Left out `{clock.name}`:") else note for note in notes]
    return _laid_out(
        dataclasses.replace(
            as_given,
            form="list" if is_list else "one",
            schema=dataclasses.replace(schema, by=as_names(by) if are_names(by) else (), time=time, step=timeline.step),
            inputs_asked_for=found.asked_for,
            notes=(*notes, *timeline.notes),
        ),
        timeline,
        Origin(timeline.places, tuple(frame.index for frame in frames), timeline.groups, ids, clock),
    )


def _by_name(source: Source, columns: Columns, is_open: bool) -> Source:
    """A column's own cells stand for its name, so that it is no observation as well, if those are still `open`."""

    def named(option: str) -> Any:
        value = getattr(source, option)
        if isinstance(value, int) and not isinstance(value, bool):
            return columns.find(value)
        if hasattr(value, "iloc") and (is_open or option == "time") and value.index.equals(columns.frame.index):
            own = Columns(as_frame(value))
            is_named = hasattr(value, "columns") or value.name is not None
            if is_named and all(name in columns and same_cells(columns[name], own[name]) for name in own.names):
                return own.names if hasattr(value, "columns") else own.names[0]
        return value

    source = source._replace(**{option: named(option) for option in ("by", "inputs", "labels", "time")})
    if not (source.time is None or isinstance(source.time, str | bool)):
        raise ValueError("`time` must be False, or the name of a column or an index level: add the times to the frame")
    return source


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
