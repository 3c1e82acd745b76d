"""States that have collapsed onto a value which an otherwise continuous column repeats, such as a detection limit."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from vidstate.inference.data.kinds import Kind
from vidstate.inference.data.sequences import Data
from vidstate.inference.em.result import Fit
from vidstate.inference.queries.posteriors import path_of

LEAST_DISTINCT = 20  # values in a column that counts as continuous
HEAP = 5  # times as many rows as the column's usual value has
SAMPLE = 2**14  # rows in which heaps are looked for


def checked_for_ties(fit: Fit, data: Data, kinds: Callable[[], Sequence[Kind]]) -> Fit:
    """Such a state's likelihood has no bound but the floor on its scale, so the fit is degenerate."""
    sample = data.x[:: -(-len(data.x) // SAMPLE)]
    heaped = [column for column, cells in enumerate(sample.T) if _has_heap(cells) and kinds()[column] == "density"]
    if not heaped or fit.status != "converged" or fit.order == 1:
        return fit
    path = path_of(fit.model, data)
    for state, column in np.ndindex(fit.order, len(heaped)):
        cells = data.x[path == state, heaped[column]]
        if len(cells := cells[~np.isnan(cells)]) > 1 and not np.ptp(cells):
            note = (
                f"State {state} holds only the value {cells[0]:g} of {data.column(heaped[column])}, so its likelihood "
                "means little. Give that value a probability, as ZeroInflated does for 0, or mark it as missing."
            )
            return dataclasses.replace(fit, status="degenerate", notes=(*fit.notes, note))
    return fit


def _has_heap(cells: np.ndarray) -> bool:
    cells = np.sort(cells[~np.isnan(cells)])
    if (is_new := cells[1:] != cells[:-1]).all():
        return False
    counts = np.diff(np.flatnonzero(np.r_[True, is_new, True]))
    return len(counts) >= LEAST_DISTINCT and counts.max() >= HEAP * np.median(counts)
