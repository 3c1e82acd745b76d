"""Columns of text or of categories, as numbers from 0."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from vidstate.tables.names import listing, name_key


def levels_of(cells: pd.Series) -> tuple[Any, ...] | None:
    """The categories in their own order, or the distinct texts in alphabetical order. None for numbers."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return tuple(map(_plain, cells.cat.categories))
    if cells.dtype.kind not in "OU":
        return None
    distinct = cells.dropna().unique()
    return tuple(sorted(set(map(str, distinct)))) if any(isinstance(cell, str) for cell in distinct) else None


def coded(cells: pd.Series, levels: tuple[Any, ...]) -> np.ndarray:
    """Each cell's place among the levels, NaN where it is missing."""
    spellings = [(spell(level), code) for spell in (_key, str, _plain) for code, level in enumerate(levels)]
    places, (index, distinct) = dict(spellings), pd.factorize(cells)
    codes = [places.get(_plain(cell), places.get(str(cell), places.get(_key(cell)))) for cell in distinct]
    if None in codes:
        row = int(np.argmax(index == codes.index(None)))
        raise ValueError(
            f"row {row}, column `{cells.name}` holds {_plain(cells.iloc[row])!r}, which is not among the levels that "
            f"the model was fitted to: {listing(map(str, levels))}"
        )
    return np.array([*codes, np.nan], float)[index]


def _plain(value: Any) -> Any:
    """What JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _key(value: Any) -> str:
    return name_key(str(value))


def alike(levels: tuple[Any, ...]) -> list[Any]:
    """Those that differ from another only in letter case or spacing."""
    counts = Counter(map(_key, levels))
    return [level for level in levels if counts[_key(level)] > 1]
