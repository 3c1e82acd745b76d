"""The stretch of a source from which its scene is learnt."""

import math
from collections import deque

from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.watching.motion import STILL

FEWEST_ROWS, MOST_ROWS = 50, 100_000


class Opening:
    """Nothing teaches nothing, so an empty one slides on until something has happened and is over, or goes on."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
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
        lasts = self.rows[-1].time - self.rows[0].time >= self._seconds
        return len(self.rows) >= (FEWEST_ROWS if lasts else MOST_ROWS)

    def add(self, observation: Observation) -> Observation | None:
        """Returns any empty one that it lets go."""
        self.rows.append(observation)
        if (observation.rows > 0).any():
            self._first_stir, self._last_stir = min(self._first_stir, observation.time), observation.time
        return self.rows.popleft() if self.is_empty and self._is_long else None
