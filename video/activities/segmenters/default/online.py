"""The default segmenter on-line. The chain is filtered; when that leaves the present state, the latest rows are cut."""

import math
from collections import deque
from collections.abc import Iterator

from vidstate.inference.queries.online_filter import OnlineFilter
from vidstate.video.activities.segmenters.default.fitted_chain import FittedChain
from vidstate.video.activities.segmenters.default.smoothing import LENGTHS
from vidstate.video.activities.segmenters.departures import departures
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.segmenters.segmentation import IDLE, NO_DATA
from vidstate.video.activities.segmenters.spans import Interval, Windows, timeline_from

RECENT_WINDOWS = LENGTHS[0] - 2  # how far back a change can be dated


class ChainFollower:
    def __init__(self, segmenter: FittedChain) -> None:
        self._segmenter, self._gauge = segmenter, segmenter.gauge
        self._has_started = False
        self._known_until = 0.0
        self._restart()

    def _restart(self) -> None:
        self.recent: deque[Interval] = deque()  # back to the last change that was reported
        self._windows, self._filter = Windows(self._gauge.window), OnlineFilter(self._segmenter.chain)
        self._state: int | None = None
        self._since = self._passed = -math.inf  # the last change, and the end of the last burst
        self._stirred: float | None = None  # since when there may be bursts to report

    def update(self, span: Interval) -> Iterator[Message]:
        if span.known:
            self._known_until = span.end
            if self._state == NO_DATA:
                self._restart()
        elif self._state == NO_DATA:
            return
        elif span.end - self._known_until > self._segmenter.longest_hole:
            yield from self.finish()
            yield self._change(self._known_until, NO_DATA)
            return
        self.recent.append(span._replace(values=departures(span.values, self._segmenter.quiet)))
        for window in self._windows.update(self.recent[-1]):
            yield from self._step(window)

    def finish(self) -> Iterator[Message]:
        if self._state != NO_DATA and self.recent and self._known_until > self.recent[0].start:
            yield from self._look_back(self._known_until, is_last=True)
            yield from self._bursts(self._known_until)

    def _step(self, window: Interval) -> Iterator[Message]:
        while self.recent[0].end <= window.end - RECENT_WINDOWS * self._gauge.window:
            self.recent.popleft()
        (row,), sure = self._gauge.rows(window.values[None]), self._gauge.timing.sure
        belief = self._segmenter.chain.by_activity(self._filter.update(row))
        if window.known and (self._state is None or belief[self._state] < 1 - sure):
            yield from self._look_back(window.end)
        if self._stirred is None and row[0] == 0:
            self._stirred = window.start
        elif row[0] == 1 and belief[IDLE] > sure:
            yield from self._bursts(window.start)

    def _look_back(self, now: float, is_last: bool = False) -> Iterator[Message]:
        first = max(self.recent[0].start, self._since, now - RECENT_WINDOWS * self._gauge.window)
        if now <= first:
            return
        timeline = timeline_from(self.recent)
        (runs,) = self._segmenter.smoothed(timeline, [(first, now)])
        for start, end, state in zip(runs.start, runs.end, runs.state.tolist(), strict=True):
            if state == self._state or (self._state == IDLE and end <= self._passed):
                continue
            if start == first and self._state is not None:
                if IDLE not in (state, self._state):
                    self._state = state
                    yield {"type": "state", "time": self._since, "active": 1, "state": state}
                    continue
                if end < now:
                    continue
                # What was reported has proved too brief. It cannot be taken back, so it ends as soon as it can.
                bursts = self._segmenter.bursts([(start, end)] if state == IDLE else [], timeline)
                start = max([*bursts[:1, 1], start + self._gauge.window])
            is_settled = end < now or end - start >= self._wait(state) or (is_last and self._state is None)
            if is_settled and start < end:
                yield from self._bursts(start)
                yield self._change(start, state)

    def _wait(self, state: int) -> float:
        """How long a state must have lasted, to be no burst or pause."""
        if state == IDLE and self._state is not None:
            return min(self._segmenter.least_rest, self._gauge.timing.lasting)
        return self._segmenter.time_scale

    def _change(self, time: float, state: int) -> Message:
        kind = "breakpoint" if self._has_started else "start"
        self._has_started, self._state, self._since = True, state, time
        self._stirred = time if state == IDLE else None
        while len(self.recent) > 1 and self.recent[0].end <= time:
            self.recent.popleft()
        return {"type": kind, "time": time, "active": int(state > IDLE), "state": state}

    def _bursts(self, until: float) -> Iterator[Message]:
        if self._state != IDLE or self._stirred is None:
            return
        since, self._stirred = max(self._stirred, self.recent[0].start), None
        if since < until:
            timeline = timeline_from([span for span in self.recent if span.end > since])
            for start, end in self._segmenter.bursts([(since, until)], timeline):
                self._passed = end
                yield {"type": "burst", "time": start, "end": end}
