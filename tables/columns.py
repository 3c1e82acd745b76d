"""A data frame's columns by name, and which of them are no observations: its clock, its row numbers and its ids."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from vidstate.tables.names import is_unnamed, listing, name_key, time_kind
from vidstate.tables.numbers import is_number
from vidstate.tables.times import has_dates_or_times

# These also name observations (`t` for temperature, `hours slept`), so the values must run like a clock too.
CLOCK_WORDS = re.compile(
    r"(?<![a-z])(?<!per.)(?:(?:date|elapsed)?time(?:stamp|step)?|date|elapsed|epoch|year|yr|quarter|month|week|day|doy"
    r"|hour|minute|min|second|sec|ms|t|frame|step|tick|sample|trial|period|index|idx|row|id|no|nr"
    r"|zeit|datum|jahr|temps|heure|année|tiempo|fecha|hora|año)s?(?![a-z])"
)
SUBJECTS = {"subject", "subj", "participant", "patient", "respondent", "individual", "animal", "session", "sequence"}
ONE_WAY_SHARE = 0.95  # of an uneven clock's steps; it may start again with each run
EVEN_SHARE = 0.7  # of an even clock's steps are equal; quarters, which wrap most often, have 0.75
JITTER = 0.1  # of a step, in a clock that stands first
CHANCE_ROWS = 12  # fewer rows than this may rise evenly, or add up to the next, by chance
NOT_OBSERVED = "a time or an index is not an observation"
SAMPLE = 20  # cells that show whether a column of text holds dates


class Columns:
    """Those of a frame, and the named levels of its index. A name is matched as written, or else in any letter case."""

    def __init__(self, frame: pd.DataFrame, what: str = "the data") -> None:
        self.frame, self.what, times = frame, what, Counter[str]()
        self.names: list[str] = []
        for name in map(str, frame.columns):
            self.names.append(f"{name}.{times[name]}" if times[name] else name)
            times[name] += 1
        self._places = {str(name): ~level for level, name in enumerate(frame.index.names) if name is not None}
        self._places |= {name: place for place, name in enumerate(self.names)}

    def __contains__(self, name: Any) -> bool:
        return bool(self._matches(str(name)))

    def __getitem__(self, name: Any) -> pd.Series:
        place = self._places[name := self.find(name)]
        cells = self.frame.iloc[:, place] if place >= 0 else self.frame.index.get_level_values(~place).to_series()
        cells.name = name
        return cells

    def find(self, name: Any) -> str:
        matches = self._matches(str(name))
        if len(matches) > 1:
            raise ValueError(f"{self.what} have {len(matches)} columns that could be `{name}`")
        if not matches:
            raise ValueError(f"{self.what} have no column `{name}`; their columns are {listing(self.names)}")
        return matches[0]

    def _matches(self, name: str) -> list[str]:
        return [name] if name in self._places else [own for own in self._places if name_key(own) == name_key(name)]


def as_frame(data: Any) -> pd.DataFrame:
    """A series, or another library's frame, as one of pandas'."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data)
    return pd.DataFrame({name: np.asarray(data[name]) for name in data.columns})


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def is_id(name: str, cells: pd.Series) -> bool:
    """`animal_id` is one by its name alone, and `subject` unless it holds measurements."""
    words = words_of(name)
    is_named = len(words) == 1 and words[0] in SUBJECTS
    return words[-1:] == ["id"] or (is_named and not (cells.dtype.kind == "f" and (cells.dropna() % 1).any()))


def is_time_or_index(
    name: str, cells: pd.Series, position: int, groups: np.ndarray | None = None, *, ordered: bool = True
) -> bool:
    """A clock's name needs only to be borne out. Under any other name, it must give each row an even step of its own.

    Values are judged within `groups`. Rows that are not `ordered` may have been sorted by a measurement.
    """
    if time_kind(name) or (position == 0 and is_unnamed(name)) or holds_times(cells):
        return True
    if cells.dtype.kind not in "iuf" or not (known := cells.notna().to_numpy()).any():
        return False
    values, own = cells.dropna().to_numpy(float), np.zeros(known.sum(), int) if groups is None else groups[known]
    if own.any():
        values, own = values[order := np.argsort(own, kind="stable")], own[order]
    within, is_whole = np.diff(own) == 0, not (values % 1).any()
    if not within.any():
        return False
    steps, words = np.diff(values)[within], words_of(name)
    is_plain = bool(words and CLOCK_WORDS.fullmatch(words[0]) and words[0] != "step")
    if CLOCK_WORDS.search(name_key(name)) and (ordered or is_whole or is_plain) and _run_like_a_clock(steps):
        return True
    if is_whole and not (steps > 0).all() and steps.all():  # a counter, perhaps shuffled
        steps = np.diff(values[np.lexsort((values, own))])[within]
    return len(steps) >= CHANCE_ROWS and bool((steps > 0).all()) and _are_even(steps, 0 if position else JITTER)


def holds_times(cells: pd.Series) -> bool:
    """Whether they are dates or times of day, as such or as text."""
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        return True
    if cells.dtype.kind not in "OU":
        return False
    sample = [str(cell) for cell in cells.iloc[: 10 * SAMPLE].dropna().iloc[:SAMPLE]]
    return not any(map(is_number, sample)) and has_dates_or_times(sample)


def runs_like_a_clock(values: np.ndarray) -> bool:
    """Whether values stand still, go one way, or go round in even steps."""
    return _run_like_a_clock(np.diff(values))


def _run_like_a_clock(steps: np.ndarray) -> bool:
    moves = steps[steps != 0]
    return bool(not len(moves) or max(np.mean(moves > 0), np.mean(moves < 0)) >= ONE_WAY_SHARE or _are_even(moves))


def _are_even(steps: np.ndarray, jitter: float = 0) -> bool:
    usual = np.quantile(steps, 0.5, method="lower")
    return bool(np.isclose(steps, usual, rtol=max(jitter, 1e-6), atol=0).mean() >= EVEN_SHARE)
