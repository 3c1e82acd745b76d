"""Columns of a count table that number its rows or name its camera, and so count nothing.

The rules are those of `tables/columns.py`, narrowed: a sensor may well be silent all day, or come on and stay on.
"""

import numpy as np

from vidstate.tables.columns import CHANCE_ROWS, CLOCK_WORDS, runs_like_a_clock, words_of

NUMBERING = {"index", "idx", "no", "nr", "num", "number"}  # as a name's last word
DEVICES = {"camera", "cam", "channel", "device", "station", "site"}  # as a whole name


def is_named_index(name: str, values: np.ndarray) -> bool:
    """Whether a name such as `frame` or `camera_no` is borne out by the values. An id needs only its name."""
    words = words_of(name)
    if words[-1:] == ["id"]:
        return True
    known = values[~np.isnan(values)]
    if not words or not len(known):
        return False
    if len(words) == 1 and words[0] in DEVICES:
        return bool(known[0] and (known == known[0]).all())
    if words[-1] in NUMBERING or all(CLOCK_WORDS.fullmatch(word) and word[-1] != "s" for word in words):
        return runs_like_a_clock(known)
    is_rising = 2 * int((np.diff(known) > 0).sum()) >= len(known) - 1
    has_clock_word = any(map(CLOCK_WORDS.search, words))  # as `elapsed_s` has, but also `front step` and `no_helmet`
    return has_clock_word and is_rising and runs_like_a_clock(known)


def is_row_counter(values: np.ndarray, *, is_expected: bool) -> bool:
    """Whether the values go up by one in every row. A few may do so by chance, and are enough only if expected."""
    if len(values) <= (0 if is_expected else CHANCE_ROWS):
        return False
    return bool(values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all())
