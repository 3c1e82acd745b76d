"""Data drawn from known models, and a start near each, as plain arrays that every library can take."""

from typing import NamedTuple

import numpy as np

STAY = 0.9
ROWS_AT_ONCE = 100_000  # so that making the data takes little more memory than holding them


class Problem(NamedTuple):
    x: np.ndarray
    means: np.ndarray  # of the start, whose scales are 1

    @property
    def uniform(self) -> np.ndarray:
        return np.full(len(self.means), 1 / len(self.means))

    @property
    def transitions(self) -> np.ndarray:
        return STAY * np.eye(len(self.means)) + (1 - STAY) * self.uniform


def draw(rows: int, columns: int, states: int, stay: float = STAY) -> Problem:
    """Unit Gaussians about random means. Each row keeps the last one's state, or else draws one afresh."""
    rng = np.random.default_rng(0)
    means = 1.5 * rng.normal(size=(states, columns))
    start = means + 0.5 * rng.normal(size=means.shape)
    path = rng.integers(states, size=rows + 1)[np.cumsum(rng.random(rows) >= stay)]
    x = rng.normal(size=(rows, columns))
    for first in range(0, rows, ROWS_AT_ONCE):
        x[first : first + ROWS_AT_ONCE] += means[path[first : first + ROWS_AT_ONCE]]
    return Problem(x, start)
