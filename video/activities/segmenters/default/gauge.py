"""From the mean counts of windows to the rows that the chain reads."""

from dataclasses import dataclass

import numpy as np

from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.timing import Timing


@dataclass(frozen=True)
class Gauge:
    timing: Timing
    window: float  # seconds
    memory: float  # seconds that give one unit of evidence on a visit's kind, as neighbouring windows say much the same
    unit: float  # the scene's usual total of counts
    background: Background

    @property
    def weight(self) -> float:
        return self.window / self.memory

    def rows(self, means: np.ndarray) -> np.ndarray:
        levels = self.levels(means)
        return np.hstack([levels, self.weight * self._strengths(means, levels)])

    def levels(self, means: np.ndarray) -> np.ndarray:
        return self.background.levels(means, self.timing.surprises)

    def strengths(self, means: np.ndarray) -> np.ndarray:
        return self._strengths(means, self.levels(means))

    def _strengths(self, means: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """A window with no surprise says nothing of kinds, and is missing."""
        return np.where(levels[:, :1] == 0, self.roots(means) + self.timing.floor, np.nan)

    def roots(self, means: np.ndarray) -> np.ndarray:
        """Of what exceeds the background. They make which events happen count for more than how many."""
        return np.sqrt(self.background.excess(means) / self.unit)


def usual_total(means: np.ndarray) -> float:
    """The median total of the windows in which anything happened."""
    totals = np.nansum(means, axis=1)
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0
