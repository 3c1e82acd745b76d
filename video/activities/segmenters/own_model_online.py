"""A user's model on-line, within each visit that the scene's chain reports."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from vidstate.inference.queries.online_filter import OnlineFilter
from vidstate.inference.queries.posteriors import decode
from vidstate.models.structures.base import Model
from vidstate.video.activities.segmenters.default.chain_segmenter import ChainSegmenter
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.segmenters.spans import Interval, Windows
from vidstate.video.activities.segmenters.timeline import run_starts

RECENT_WINDOWS = 128  # how far back a change can be dated

Observe = Callable[[np.ndarray], np.ndarray]  # from the mean counts of windows to the model's rows


class ModelFollower:
    """Passes on the chain's changes between idle and active time, with the model's states in place of its kinds."""

    def __init__(self, base: ChainSegmenter, model: Model, window: float, observe: Observe) -> None:
        self._chain, self._new_visit = base.follower(), lambda start: _Visit(start, model, window, observe)
        self._visit: _Visit | None = None

    def update(self, span: Interval) -> Iterator[Message]:
        before = self._visit
        yield from self._relayed(self._chain.update(span))
        if self._visit and self._visit is before:
            yield from self._visit.update(self._chain.recent[-1])

    def finish(self) -> Iterator[Message]:
        return self._relayed(self._chain.finish())

    def _relayed(self, messages: Iterator[Message]) -> Iterator[Message]:
        for message in messages:
            if not message.get("active"):
                self._visit = None
                yield message
            elif self._visit is None:
                self._visit = self._new_visit(message["time"])
                changes = [change for span in self._chain.recent for change in self._visit.update(span)]
                first = changes.pop(0)["state"] if changes else self._visit.guess()
                yield from [message | {"state": first}, *changes]


class _Visit:
    """The model is filtered. When that leaves the present state, the latest windows are decoded."""

    def __init__(self, start: float, model: Model, window: float, observe: Observe) -> None:
        self._model, self._observe = model, observe
        self._windows, self._filter = Windows(window), OnlineFilter(model)
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=RECENT_WINDOWS)
        self._state, self._since = 0, start

    def guess(self) -> int:
        """A state from less than a window."""
        (row,) = self._observe(self._windows.unfinished().values[None])
        self._state = 1 + int(OnlineFilter(self._model).update(row).argmax())
        return self._state

    def update(self, span: Interval) -> Iterator[Message]:
        for window in self._windows.update(span):
            (row,) = self._observe(window.values[None])
            self._recent.append((window.start, row))
            if 1 + self._filter.update(row).argmax() != self._state and not np.isnan(row).all():
                yield from self._look_back()

    def _look_back(self) -> Iterator[Message]:
        times, rows = zip(*self._recent, strict=True)
        path = decode(self._model, np.array(rows))
        first = run_starts(path)[-1]
        if (state := 1 + int(path[-1])) != self._state:
            is_new = bool(self._state and first and times[first] > self._since)
            self._state, self._since = state, times[first] if is_new else self._since
            yield {"type": "breakpoint" if is_new else "state", "time": self._since, "active": 1, "state": state}
