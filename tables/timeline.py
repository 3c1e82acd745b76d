"""A long table's rows as sequences: in order of time, with a missing row for each step that a regular clock skips."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from vidstate.tables.clock import Clock
from vidstate.tables.columns import EVEN_SHARE

Step = tuple[str, float]  # "seconds", "months", "number" or a mask of weekdays such as "1111100", and how many
UNEVEN: Step = ("rows", 1.0)

LEEWAY = 0.25  # of a step
ON_GRID_SHARE, SINGLE_SHARE = 0.9, 1 / 3  # of the steps of a regular clock that has many gaps
DAY = 86_400
WORKING_WEEK = "1111100"
LONGEST_GAP = 10_000  # steps; a longer gap starts a new sequence
MOST_MISSING = 1_000_000, 30  # rows in gaps: this many, and that many more for each row of the table
REMEDY = "To take the rows as they stand, pass time=False (--no-time)"


class Note(NamedTuple):
    text: str
    is_warning: bool = False  # whether the user may have meant something else


class Timeline(NamedTuple):
    places: np.ndarray  # of each of the table's rows, among the sequences laid end to end
    lengths: tuple[int, ...]
    groups: np.ndarray  # of each sequence; a long gap gives a group several
    clock: Clock | None = None
    step: Step | None = None
    notes: tuple[Note, ...] = ()


def lay_out(groups: np.ndarray, clocks: Iterable[Clock], known: Step | None) -> Timeline:
    """By the first clock that gives each row of a group its own time. `known` is the step of a model's own data."""
    as_given, repeats, notes = np.argsort(groups, kind="stable"), None, list[Note]()
    within = np.diff(groups[as_given]) == 0
    for clock in clocks if within.any() else ():
        values, is_dated = clock.values, isinstance(clock.times, pd.DatetimeIndex)
        moves, name = np.diff(values[as_given])[within], f"`{clock.name}`" if clock.name else "The index"
        is_one_way = bool((moves > 0).all() or (moves < 0).all())
        if not moves.any():
            continue
        order = as_given if (moves > 0).all() else np.lexsort((values, groups))
        if (same := np.flatnonzero(within & (np.diff(values[order]) == 0))).size:
            if clock.claim != "possible" or (is_dated and np.mean(moves >= 0) >= EVEN_SHARE):
                repeats = repeats or (clock, order[same[0] + 1])
            continue
        step, counts = _counted(clock, order, within, known, own := list[Note]())
        is_trusted = clock.claim == "named" or (clock.claim == "declared" and is_dated)
        if not (is_one_way or is_trusted or step != UNEVEN):  # shuffled and uneven, it may be something else
            hint = "To sort the rows by it, name it with time= (--time)."
            notes = [Note(f"{name} does not put the rows in order, so they were read as they stand. {hint}", True)]
            continue
        if is_one_way and order is not as_given:
            own.insert(0, Note("The times run backwards, so the rows were read from last to first."))
        elif not is_one_way:
            own.insert(0, Note(f"{name} put the rows in order of time.", clock.claim == "possible"))
        return _spaced(groups, order, within, counts, own)._replace(clock=clock, step=step)
    if repeats:
        clock, row = repeats
        time = f"{clock.times[row]:.15g}" if clock.times.dtype.kind == "f" else clock.times[row]
        raise ValueError(
            f"row {row}, {f'column `{clock.name}`' if clock.name else 'the index'}: the time {time} is "
            "repeated. If the table holds several sequences, name the column of their ids with by= (--by). "
            f"If the clocks went back, give the times their UTC offsets. {REMEDY}"
        )
    return _spaced(groups, as_given, within, np.ones(within.sum(), int), notes)


def _spaced(groups: np.ndarray, order: np.ndarray, within: np.ndarray, counts: np.ndarray, notes: list) -> Timeline:
    """`counts` are the steps between neighbours `within` a group."""
    steps = np.ones(len(within), int)
    steps[within] = np.where(counts > LONGEST_GAP, 1, counts)
    ends = np.append(~within, True)
    ends[:-1][within] = counts > LONGEST_GAP
    if breaks := int((counts > LONGEST_GAP).sum()):
        notes.append(Note(f"Gaps of over {LONGEST_GAP:,} steps start new sequences: there are {breaks:,}.", True))
    missing, limit = int((steps - 1).sum()), MOST_MISSING[0] + MOST_MISSING[1] * len(order)
    if missing > limit:
        raise ValueError(
            f"the gaps between the times hold {missing:,} missing rows, above the limit of {limit:,}. "
            f"To make a sequence of each stretch, give each an id and name it with by= (--by). {REMEDY}"
        )
    if missing:
        notes.append(Note(f"Gaps in the times count as missing rows: {missing:,} in all."))
    places, in_order = np.empty(len(order), int), np.append(0, np.cumsum(steps))
    places[order] = in_order
    lengths = np.diff(in_order[ends], prepend=-1)
    return Timeline(places, tuple(lengths.tolist()), groups[order][ends], notes=tuple(notes))


def _counted(
    clock: Clock, order: np.ndarray, within: np.ndarray, known: Step | None, notes: list[Note]
) -> tuple[Step, np.ndarray]:
    """The step, and how many of them lie between neighbours. Of the regular readings, that with the fewest gaps."""
    ones, spans = np.ones(within.sum(), int), {}
    if known == UNEVEN:
        return UNEVEN, ones
    for unit, values in _scales(clock, np.diff(clock.values[order])[within], known):
        spans[unit] = np.diff(values[order])[within].astype(float)
        if unit.count("1") == 5:  # less than a week off is a holiday
            spans[unit][(spans[unit] > 1) & (spans[unit] <= 5)] = 1
    if known and known[0] in spans:
        if np.mean(spans[known[0]] > known[1] / 2) >= ON_GRID_SHARE:
            return known, _whole(spans[known[0]] / known[1])
        notes.append(Note("The times are closer together than those that the model was fitted to.", True))
    sizes = {unit: size for unit, own in spans.items() if (size := _regular_size(own))}
    if not sizes:
        notes.append(Note("The times have no regular step, so each row counts as one step.", True))
        return UNEVEN, ones
    counts = {unit: _whole(spans[unit] / size) for unit, size in sizes.items()}
    unit = min(counts, key=lambda unit: counts[unit].sum())
    return (unit, sizes[unit]), counts[unit]


def _scales(clock: Clock, spans: np.ndarray, known: Step | None) -> Iterator[tuple[str, np.ndarray]]:
    """Each row's time in every unit that could be the clock's, the calendar's first."""
    times = clock.times
    if not isinstance(times, pd.DatetimeIndex):
        yield "number", clock.values
        return
    if spans.min() > 27 * DAY:
        yield "months", np.asarray(12 * times.year + times.month)
    if spans.min() > DAY / 2:
        # A midnight may have been shifted an hour by a change of clocks.
        days = (times.tz_localize(None).to_numpy() + np.timedelta64(1, "h")).astype("M8[D]")
        in_use = np.bincount((days.astype(int) + 3) % 7, minlength=7) > 0
        mask = "".join(map(str, in_use.astype(int))) if len(days) > 3 * in_use.sum() else WORKING_WEEK
        mask = known[0] if known and known[0].isdigit() else mask
        if np.is_busday(days, mask).all() and 1 < mask.count("1") < 7 and spans.min() < 7 * DAY:
            yield mask, np.busday_count(days[0], days, mask)
    yield "seconds", clock.values


def _regular_size(spans: np.ndarray) -> float | None:
    """The step of a regular clock: most spans are one step, or nearly all are whole steps and many of those one."""
    if not spans.min() > 0:
        return None
    size = np.quantile(spans, 0.25, method="lower")
    size = spans[abs(spans / size - 1) <= LEEWAY].mean()
    steps = spans / size
    singles, on_grid = np.mean(abs(steps - 1) <= LEEWAY), np.mean(abs(steps - _whole(steps)) <= LEEWAY)
    return float(size) if singles >= EVEN_SHARE or (on_grid >= ON_GRID_SHARE and singles >= SINGLE_SHARE) else None


def _whole(steps: np.ndarray) -> np.ndarray:
    return np.clip(np.round(steps), 1, 2**40).astype(int)
