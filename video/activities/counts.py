"""The scene vectors of one recording: how many events of each kind each row holds."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np


@dataclass(frozen=True)
class Counts:
    """One row for each analysed frame, or for each line of a count table. NaN marks a missing cell."""

    times: np.ndarray  # (rows,) seconds from the first row: rising, but not always evenly
    values: np.ndarray  # (rows, columns)
    columns: tuple[str, ...]
    duration: float  # where the last row ends
    start: datetime | None = None  # the clock time of the first row, where it is known
