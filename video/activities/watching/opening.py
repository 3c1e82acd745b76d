"""The stretch of a source from which its scene is learnt."""

import math
from collections import deque

import numpy as np

from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.segmenters.spans import Intervals
from vidstate.video.activities.watching.motion import STILL
from vidstate.video.media.frames import TIME_SLACK

FEWEST_ROWS, MOST_ROWS = 50, 100_000
ONE = np.ones(1)


class Opening:
    """Nothing teaches nothing, so an empty one slides on until something has happened and is over, or goes on."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._spans, self._seen = Intervals(), 0.0  # seconds with data, which an outage is not
        self.rows = deque[Observation]()
        self._first_stir, self._last_stir = math.inf, -math.inf

    @property
    def is_empty(self) -> bool:
        return self._first_stir == math.inf

    @property
    def is_complete(self) -> bool:
        now = self.rows[-1].time
        is_enough = now - self._last_stir >= STILL or now - self._first_stir >= self._seconds
        return not self.is_empty and self._is_long and (is_enough or len(self.rows) >= 2 * MOST_ROWS)

    @property
    def _is_long(self) -> bool:
        lasts = self._seen >= self._seconds - TIME_SLACK
        return len(self.rows) >= (FEWEST_ROWS if lasts else MOST_ROWS)

    def add(self, observation: Observation) -> Observation | None:
        """Returns any empty one that it lets go."""
        self.rows.append(observation)
        self._seen += sum(span.end - span.start for span in self._spans.update(observation.time, ONE) if span.known)
        if (observation.rows > 0).any():
            self._first_stir, self._last_stir = min(self._first_stir, observation.time), observation.time
        return self.rows.popleft() if self.is_empty and self._is_long else None
