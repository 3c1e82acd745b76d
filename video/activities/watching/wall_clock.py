"""The moment at which a live source's second fell, however its own clock drifts from this machine's."""

import time
from bisect import bisect_right
from collections import deque
from datetime import UTC, datetime

STRETCH = 30.0  # seconds; longer than a burst of frames, such as an HLS segment
STRETCHES = 3_000  # a day's worth, as far back as a message is ever dated


class WallClock:
    """A frame can arrive late but never early, so the promptest of a stretch and of the one before sets the clock."""

    def __init__(self) -> None:
        self._stretches = deque[tuple[float, float, bool]](maxlen=STRETCHES)  # start, offset, whether it follows on
        self._is_broken = True

    def note(self, seconds: float, arrival: float) -> None:
        offset = arrival - seconds
        if self._is_broken or seconds - self._stretches[-1][0] >= STRETCH:
            self._stretches.append((seconds, offset, not self._is_broken))
        start, least, follows = self._stretches[-1]
        self._stretches[-1], self._is_broken = (start, min(least, offset), follows), False

    def interrupt(self) -> None:
        """What comes next may be timed afresh."""
        self._is_broken = True

    def at(self, seconds: float) -> datetime:
        """In the local zone as it was then. Before any frame, it is now."""
        moment = time.time()
        if self._stretches:
            index = max(bisect_right(self._stretches, seconds, key=lambda stretch: stretch[0]) - 1, 0)
            _, offset, follows = self._stretches[index]
            moment = seconds + (min(offset, self._stretches[index - 1][1]) if follows and index else offset)
        return datetime.fromtimestamp(moment, UTC).astimezone()
