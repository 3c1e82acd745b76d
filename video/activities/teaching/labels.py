"""A labels file: what a reviewer says of some stretches of some recordings."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from vidstate.tables.names import as_typed, listing, name_key
from vidstate.tables.reader import Table, read_table
from vidstate.video.activities.clock import read_seconds

COLUMNS = ("recording", "start", "end", "label")
IDLE_LABEL = "idle"
MOST_NAMES = 200
ROUNDING = 0.01  # seconds by which rows may overlap

Labels: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Refuse = Callable[[np.ndarray, str, str], None]  # given the faulty rows, a column, and what is wrong there


def read_labels(given: Labels, recordings: Sequence[Sequence[str]]) -> pd.DataFrame:
    """In order of time, with each name spelt in one way. Rows of other recordings are kept.

    Each recording is given as what it may be called, its own name first.
    """
    table, refuse = _from_frame(given) if isinstance(given, pd.DataFrame) else _from_file(read_table(given))
    if "recording" not in table:
        if len(recordings) > 1:
            raise ValueError("the labels need a column `recording`, since there are several")
        table["recording"] = pd.Series(recordings[0][0], table.index, object)
    refuse(table["recording"].eq("").to_numpy(), "recording", "names no recording")
    refuse(~table["start"].between(0, np.inf, "left").to_numpy(), "start", "is not a time within a recording")
    refuse(~table["end"].between(table["start"], np.inf, "neither").to_numpy(), "end", "is not after its start")
    table["recording"] = _matched(table["recording"], recordings)
    table["label"] = _spelt_alike(table["label"])
    ordered = table[list(COLUMNS)].iloc[np.lexsort([table["start"], table["recording"].to_numpy(str)])]
    ordered = ordered[ordered.ne(ordered.shift()).any(axis=1)]
    before = ordered["end"].shift().where(ordered["recording"].eq(ordered["recording"].shift()))
    overlaps = (ordered["start"] < before - ROUNDING) | (ordered["end"] <= before)
    refuse(table.index.isin(ordered.index[overlaps]), "start", "lies within another label of that recording")
    return ordered.assign(start=np.fmax(ordered["start"], before)).reset_index(drop=True)


def _from_file(table: Table) -> tuple[pd.DataFrame, Refuse]:
    columns: dict[str, object] = {name: _seconds(table, name) for name in ("start", "end")}
    columns |= {name: table.text(name) for name in ("recording", "label") if name in table or name == "label"}
    return _heeding_active(pd.DataFrame(columns), table.numbers("active") if "active" in table else 1), table.refuse


def _seconds(table: Table, name: str) -> np.ndarray:
    """Numbers, or times as a player shows them."""
    if not any(":" in cell for cell in table.text(name)):
        return table.numbers(name, missing=False)
    seconds = np.array([read_seconds(cell.replace(",", ".")) for cell in table.text(name)], float)
    table.refuse(np.isnan(seconds), name, "is not a time such as 90 or 1:30")
    return seconds


def _from_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, Refuse]:
    def refuse(faulty: np.ndarray, name: str, problem: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise ValueError(f"the labels, row {frame.index[row]}, column `{name}`: {frame[name].iloc[row]} {problem}")

    frame = frame.rename(columns=lambda name: name_key(str(name)))
    if missing := [name for name in COLUMNS[1:] if name not in frame]:
        raise ValueError(f"the labels have no column {listing(missing)}")
    columns = {name: pd.to_numeric(frame[name], errors="coerce").to_numpy(float) for name in ("start", "end")}
    for name in {"recording", "label"} & set(frame):
        columns[name] = np.array(["" if pd.isna(cell) else as_typed(str(cell)) for cell in frame[name]], object)
    return _heeding_active(pd.DataFrame(columns), np.asarray(frame.get("active", 1))), refuse


def _heeding_active(table: pd.DataFrame, active: np.ndarray | int) -> pd.DataFrame:
    """So that an edited table of segments, or a truth, serves as labels."""
    return table.assign(label=np.where(np.equal(active, 0), IDLE_LABEL, table["label"]))


def _matched(given: pd.Series, recordings: Sequence[Sequence[str]]) -> pd.Series:
    """In any letter case. An alias counts if no other recording has it."""
    uses = Counter(key for aliases in recordings for key in set(map(name_key, aliases)))
    known = {key: aliases[0] for aliases in recordings for key in map(name_key, aliases) if uses[key] == 1}
    known |= {name_key(aliases[0]): aliases[0] for aliases in recordings}
    found = {name: known.get(name_key(name)) for name in given.unique()}
    others = [name for name, own in found.items() if own is None]
    if others and len(others) == len(found):
        names = listing(aliases[0] for aliases in recordings)
        raise ValueError(f"the labels are of {listing(others)}, and this run's recordings are {names}")
    if others:
        warnings.warn(f"the labels of {listing(others)} teach nothing here, since this run has none", stacklevel=4)
    return pd.Series([found[name] or name for name in given], given.index, object)  # a name may not be UTF-8


def _spelt_alike(labels: pd.Series) -> pd.Series:
    first = {IDLE_LABEL: IDLE_LABEL, "": ""}
    spelt = labels.map(lambda label: first.setdefault(name_key(label), label))
    if len(first) - 2 > MOST_NAMES:
        raise ValueError(f"the labels have {len(first) - 2:,} different names, and the limit is {MOST_NAMES}")
    return spelt
