"""Names on-line. A segment is named from what it has shown so far, and again when its length is known."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.default.online import RECENT_WINDOWS
from vidstate.video.activities.segmenters.departures import departures
from vidstate.video.activities.segmenters.protocol import Follower, Message
from vidstate.video.activities.segmenters.segmentation import IDLE
from vidstate.video.activities.segmenters.spans import Interval, Windows
from vidstate.video.activities.teaching.examples import Examples, mean_strength

KEPT_WINDOWS = 4 * RECENT_WINDOWS  # a longer segment is named from its length and this much of its end

Namer = Callable[[Examples, bool], tuple[np.ndarray, np.ndarray]]


class NamingFollower:
    """Passes on another follower's changes with their named states. What looks false is held back while it does."""

    def __init__(self, follower: Follower, base: ChainSegmenter, states: Namer) -> None:
        self._follower, self._base, self._states = follower, base, states
        self._windows, self._recent = Windows(base.gauge.window), deque[Interval](maxlen=KEPT_WINDOWS)
        self._open: Message | None = None  # the other follower's active segment
        self._is_told = False  # whether a message has opened that segment
        self._state: int | None = None  # the last that was told
        self._now = self._due = 0.0

    def update(self, span: Interval) -> Iterator[Message]:
        self._recent.extend(self._windows.update(span._replace(values=departures(span.values, self._base.quiet))))
        self._now = span.end
        yield from self._relayed(self._follower.update(span))
        if self._open and self._now >= self._due:
            yield from self._named(self._now, is_over=False)

    def finish(self) -> Iterator[Message]:
        yield from self._relayed(self._follower.finish())
        if self._open:
            yield from self._named(self._now, is_over=True)

    def _relayed(self, messages: Iterator[Message]) -> Iterator[Message]:
        for message in messages:
            if "state" not in message:
                yield message
            elif message["type"] == "state" and self._open:
                self._open, self._due = self._open | {"state": message["state"]}, self._now
            else:
                if self._open:
                    yield from self._named(message["time"], is_over=True)
                was_told, self._is_told, self._due = self._is_told, False, self._now
                self._open = message if message["active"] else None
                if not message["active"] and (was_told or message["state"] != self._state):
                    self._state = message["state"]
                    yield message

    def _named(self, end: float, is_over: bool) -> Iterator[Message]:
        assert self._open is not None
        start, gauge = self._open["time"], self._base.gauge
        windows = [window.values for window in self._recent if start <= (window.start + window.end) / 2 < end]
        strength = mean_strength(np.reshape(windows, (-1, len(self._base.columns))), gauge)
        # Until a rest has been reported, the segment may have ended with the last window that showed anything.
        seconds = max((end if is_over else self._last_shown(start)) - start, gauge.window)
        segment = Examples("", np.array([seconds]), strength[None], np.array([self._open["state"]]), (None,))
        state, self._due = int(self._states(segment, is_over)[0][0]), self._now + self._base.time_scale
        if state != self._state:
            kind = "state" if self._is_told else self._open["type"]
            self._is_told, self._state = True, state
            yield {"type": kind, "time": start, "active": int(state > IDLE), "state": state}

    def _last_shown(self, start: float) -> float:
        gauge = self._base.gauge
        shown = (window.end for window in reversed(self._recent) if gauge.levels(window.values[None])[0, 0] == 0)
        return next(shown, start)
