"""What goes on steadily in each column, and how surprising a window is against that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import kl_div


@dataclass(frozen=True)
class Background:
    """Each column's mean in a window of quiet time, and its variance over that mean: the size of one event."""

    mean: np.ndarray
    grain: np.ndarray

    @classmethod
    def of(cls, quiet: list[np.ndarray]) -> Self:
        """From each column's values in quiet windows."""
        known = [column[~np.isnan(column)] for column in quiet]
        mean, variance = np.transpose([(column.mean(), column.var()) if len(column) else (0, 0) for column in known])
        # A constant column has no variance, but rounding must not surprise it.
        return cls(mean, np.divide(variance + 1e-9 * mean**2, mean, out=np.ones_like(mean), where=mean > 0))

    @classmethod
    def beneath(cls, windows: np.ndarray, share: float) -> Self:
        """From the floor of each column, for windows of which nothing is known yet."""
        return cls.of([_quietest(column[~np.isnan(column)], share) for column in windows.T])

    def refined(self, calm: np.ndarray) -> "Background":
        """From windows with no visit or burst. What they hold well above this floor comes and goes, and is left out."""
        measured = self.of(list(calm.T))
        return Background(np.minimum(measured.mean, 2 * self.mean), measured.grain)

    def silenced(self) -> "Background":
        return Background(0 * self.mean, self.grain)

    def raised_to_strays(self, windows: np.ndarray) -> "Background":
        """With the rate of a column's quieter half, if that is of lone events which leave most windows empty."""
        half, one_event = self.beneath(windows, 1 / 2), np.min(windows, axis=0, where=windows > 0, initial=np.inf)
        is_strays = (half.events < np.log(2)) & (half.grain < 1.5 * one_event)
        return Background(*np.where(is_strays, (half.mean, half.grain), (self.mean, self.grain)))

    def averaged(self, windows: float) -> "Background":
        return Background(self.mean, self.grain / windows)

    @property
    def events(self) -> np.ndarray:
        """Those of each column that a window expects."""
        return self.mean / self.grain

    def excess(self, windows: np.ndarray) -> np.ndarray:
        return np.maximum(windows - self.mean, 0)

    def levels(self, windows: np.ndarray, surprises: tuple[float, ...]) -> np.ndarray:
        """One-hot rows. Surprise is the Poisson deviance of the column, or the total, that most exceeds its mean."""
        events, expected = np.where(np.isnan(windows), self.mean, windows) / self.grain, self.events
        noisy = expected > 0
        events, expected = np.c_[events, events @ noisy], np.append(expected, expected.sum())
        chances = max(np.minimum(expected[:-1], 1).sum(), 1)  # of a column exceeding its mean by luck
        surprise = kl_div(np.maximum(events, expected), expected).max(axis=1) - np.log(chances)
        levels = np.eye(len(surprises) + 1)[np.digitize(surprise, surprises)]
        return np.where(np.isnan(windows).all(axis=1, keepdims=True), np.nan, levels)


def _quietest(values: np.ndarray, share: float) -> np.ndarray:
    """The values whose neighbours are lowest, near or far. Steady noise gains nothing from being chosen so."""
    best, reach = values, 2
    while reach < len(values) / 5 and best.any():
        around = uniform_filter1d(values, 2 * reach + 1, mode="wrap") * (2 * reach + 1) - values
        chosen = values[around <= np.quantile(around, share) + 1e-9 * values.max()]
        best, reach = min(best, chosen, key=np.mean), reach * 4
    return best
