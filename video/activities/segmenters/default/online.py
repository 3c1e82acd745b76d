"""The two-level segmenter on-line: both chains are followed by the engine's filter, with no look-ahead."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vidstate.inference.queries.online_filter import OnlineFilter
from vidstate.inference.queries.posteriors import decode
from vidstate.models.papers.activity_chains import phase_chain, presence_chain
from vidstate.models.structures.hmm import HMM
from vidstate.video.activities.segmenters.default.phases import (
    LEAST_WINDOWS,
    SWITCH_COST,
    is_setting_up,
    rates_of,
    strengths,
)
from vidstate.video.activities.segmenters.default.presence import ACTIVE, IDLE
from vidstate.video.activities.segmenters.segmenter import Segmenter
from vidstate.video.activities.segmenters.spans import Interval, Windows
from vidstate.video.activities.segmenters.timeline import run_starts

WAIT_NATS = 40.0  # the evidence of one whole wait; so much that the size of a step hardly matters to the filter
SURE = 0.9  # the probability at which a switch is reported
OPENING_WAITS = 0.5  # a visit that shows within this much of a wait was under way from the start
STEPS_PER_WAIT = 12
BRIEF_RESTS = 0.3  # a visit shorter than this many least rests has hardly begun
RECENT_WINDOWS = 60  # how far back a change of phase can be dated

Message = dict[str, Any]


class _Tick(NamedTuple):
    occupied: bool
    spans: list[Interval]

    @property
    def start(self) -> float:
        return self.spans[0].start


class OnlineLevels:
    """Takes spans of counts, and gives a message for each breakpoint and burst once it is sure of it."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        # A phase that has begun is not over, and will have to pay for its end too.
        whole = phase_chain(rates_of(segmenter.phases), 2 * SWITCH_COST, LEAST_WINDOWS)
        self._phase_chain = dataclasses.replace(whole, whole_visits=False)
        self._steps = _Ticks(segmenter.bridge, min(segmenter.waits) / STEPS_PER_WAIT)
        self._undecided: list[_Tick] = []
        self._started = False
        self._since = 0.0
        self._enter(IDLE)

    def update(self, span: Interval) -> Iterator[Message]:
        for step in self._steps.update(span):
            yield from self._step(step)

    def _enter(self, state: int) -> None:
        self._state = state
        self._phases = _OnlinePhases(self._segmenter, self._phase_chain) if state == ACTIVE else None
        self._filter = OnlineFilter(presence_chain(WAIT_NATS))
        self._filter.update(2 * WAIT_NATS * np.eye(2)[state])

    def _step(self, step: _Tick) -> Iterator[Message]:
        agrees = step.occupied == self._state
        is_sure = agrees and not self._undecided  # then the filter is already as sure as it can be
        self._undecided.append(step)
        doubt = 0.0 if is_sure else self._filter.update(self._evidence(step))[1 - self._state]
        if doubt > SURE:
            yield from self._switch()
        elif agrees and doubt < np.exp(-WAIT_NATS):
            yield from self._settle()

    def _evidence(self, step: _Tick) -> np.ndarray:
        """A visit that has hardly begun is often one of a series, so its end is doubted for a whole least rest."""
        start_wait, end_wait = self._segmenter.waits
        rest = self._segmenter.least_rest
        if self._state == ACTIVE and self._undecided[0].start - self._since < BRIEF_RESTS * rest:
            end_wait = rest
        seconds = sum(span.end - span.start for span in step.spans if span.known)
        waits = [0, seconds / start_wait] if step.occupied else [seconds / end_wait, 0]
        return WAIT_NATS * np.minimum(waits, 2)

    def _switch(self) -> Iterator[Message]:
        steps, self._undecided = self._undecided, []
        self._since = steps[0].start
        self._enter(1 - self._state)
        state = self._phases.begin([span for step in steps for span in step.spans]) + 1 if self._phases else IDLE
        yield self._message("breakpoint", self._since, state) if self._started else self._message("start", 0.0, state)
        self._started = True

    def _settle(self) -> Iterator[Message]:
        """Nothing speaks for a switch any more, so the undecided time belongs to the present state."""
        steps, self._undecided = self._undecided, []
        if not self._started and steps[-1].spans[-1].end >= OPENING_WAITS * self._segmenter.waits[1]:
            self._started = True
            yield self._message("start", 0.0, IDLE)
        yield from self._follow(steps)

    def _follow(self, steps: list[_Tick]) -> Iterator[Message]:
        if self._phases:
            for span in (span for step in steps for span in step.spans):
                yield from (self._message(kind, time, phase + 1) for kind, time, phase in self._phases.update(span))
        elif passing := [step for step in steps if step.occupied]:
            yield {"type": "burst", "time": passing[0].start, "end": passing[-1].spans[-1].end}

    def _message(self, kind: str, time: float, state: int) -> Message:
        return {"type": kind, "time": time, "active": self._state, "state": state}


class _Ticks:
    """Gathers spans into steps of occupied or of empty time. Empty time is held until it is too long to be bridged."""

    def __init__(self, bridge: float, step: float) -> None:
        self._bridge, self._step = bridge, step
        self._occupied = False
        self._spans: list[Interval] = []
        self._gap: list[Interval] = []
        self._empty_for = 0.0

    def update(self, span: Interval) -> Iterator[_Tick]:
        if span.occupied:
            gap, self._gap, self._empty_for = self._gap, [], 0.0
            yield from self._add(True, [*gap, span])
            return
        self._gap.append(span)
        self._empty_for += (span.end - span.start) * span.known
        if not self._occupied or self._empty_for >= self._bridge:
            gap, self._gap = self._gap, []
            yield from self._add(False, gap)

    def _add(self, occupied: bool, spans: list[Interval]) -> Iterator[_Tick]:
        if occupied != self._occupied and self._spans:
            yield self._take()
        self._occupied = occupied
        self._spans += spans
        if self._spans[-1].end - self._spans[0].start >= self._step:
            yield self._take()

    def _take(self) -> _Tick:
        spans, self._spans = self._spans, []
        return _Tick(self._occupied, spans)


class _OnlinePhases:
    """Level 2 within one visit. When the filter leaves the present phase, the recent windows are decoded for a date."""

    def __init__(self, segmenter: Segmenter, chain: HMM) -> None:
        self._chain, self._unit = chain, segmenter.unit
        self._windows = Windows(segmenter.window)
        self._filter = OnlineFilter(chain)
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=RECENT_WINDOWS)
        self._phase = 0

    def begin(self, spans: list[Interval]) -> int:
        """Take the spans that showed the visit, and name its phase: if need be, from less than a window."""
        leaders = [self._absorb(window) for span in spans for window in self._windows.update(span)]
        partial = strengths(self._windows.unfinished().values, self._unit)
        self._phase = leaders[-1] if leaders else int(OnlineFilter(self._chain).update(partial).argmax())
        return self._phase

    def update(self, span: Interval) -> Iterator[tuple[str, float, int]]:
        """The type, time and phase of each change: a new phase, or a better name for the present one."""
        for window in self._windows.update(span):
            if self._absorb(window) != self._phase and window.known and len(self._recent) >= LEAST_WINDOWS:
                yield from self._look_back()

    def _absorb(self, window: Interval) -> int:
        """The filter's likeliest phase after this window."""
        row = strengths(window.values, self._unit)
        self._recent.append((window.start, row))
        return int(self._filter.update(row).argmax())

    def _look_back(self) -> Iterator[tuple[str, float, int]]:
        path = decode(self._chain, np.array([row for _, row in self._recent]))
        starts = run_starts(path)
        if len(starts) == 1 and path[0] != self._phase:
            self._phase = int(path[0])
            yield "state", self._recent[0][0], self._phase
        elif len(starts) > 1 and len(path) - starts[1] >= LEAST_WINDOWS:
            began, self._phase = self._recent[0][0], int(path[starts[1]])
            for _ in range(starts[1]):
                self._recent.popleft()
            if is_setting_up(rates_of(self._chain), path[0], self._phase, starts[1]):
                yield "state", began, self._phase
            else:
                yield "breakpoint", self._recent[0][0], self._phase
