"""The two-level segmenter on-line: both chains are followed by the engine's filter, with no look-ahead."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from vidstate.inference.online import OnlineFilter
from vidstate.inference.queries import decode
from vidstate.models.activity import phase_chain, voting_chain
from vidstate.models.hmm import HMM
from vidstate.video.phases import LEAST_WINDOWS, SWITCH_COST, strengths
from vidstate.video.presence import ACTIVE, IDLE
from vidstate.video.segmenter import Segmenter
from vidstate.video.spans import Span, Windows
from vidstate.video.timeline import run_starts

WAIT_NATS = 40.0  # the evidence of one whole wait; so much that the size of a step hardly matters to the filter
STEPS_PER_WAIT = 12
BRIEF_RESTS = 0.3  # a visit shorter than this many least rests has hardly begun
RECENT_WINDOWS = 60  # how far back a change of phase can be dated

Message = dict[str, Any]


class LiveLevels:
    """Takes spans of counts, and gives a message for each breakpoint and burst once it is sure of it."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        # A phase that has begun is not over, and will have to pay for its end too.
        whole = phase_chain(segmenter.phases.emission.values()["rate"], 2 * SWITCH_COST, LEAST_WINDOWS)
        self._phase_chain = dataclasses.replace(whole, whole_visits=False)
        self._steps = _Steps(segmenter.bridge, min(segmenter.waits) / STEPS_PER_WAIT)
        self._undecided: list[tuple[bool, list[Span]]] = []
        self._started = False
        self._since = 0.0
        self._enter(IDLE)

    def update(self, span: Span) -> Iterator[Message]:
        for occupied, spans in self._steps.update(span):
            yield from self._step(occupied, spans)

    def _enter(self, state: int) -> None:
        self._state = state
        self._phases = _LivePhases(self._segmenter, self._phase_chain) if state == ACTIVE else None
        self._filter = OnlineFilter(voting_chain(2, WAIT_NATS))
        self._filter.update(2 * WAIT_NATS * np.eye(2)[state])

    def _step(self, occupied: bool, spans: list[Span]) -> Iterator[Message]:
        if occupied == self._state and not self._undecided:  # the filter is already as sure as it can be
            self._undecided.append((occupied, spans))
            yield from self._settle()
            return
        seconds = sum(span.end - span.start for span in spans if span.known)
        wait = self._segmenter.waits[0] if occupied else self._wait_for_end(spans[0].start)
        doubt = self._filter.update(WAIT_NATS * min(seconds / wait, 2) * np.eye(2)[int(occupied)])[1 - self._state]
        self._undecided.append((occupied, spans))
        if doubt > 0.5:
            yield from self._switch()
        elif doubt < np.exp(-WAIT_NATS) and occupied == self._state:
            yield from self._settle()

    def _wait_for_end(self, time: float) -> float:
        """A visit that has hardly begun is often one of a series, so its end is doubted for longer."""
        lasted = (self._undecided[0][1][0].start if self._undecided else time) - self._since
        brief = self._state == ACTIVE and lasted < BRIEF_RESTS * self._segmenter.least_rest
        return self._segmenter.least_rest if brief else self._segmenter.waits[1]

    def _switch(self) -> Iterator[Message]:
        time = self._since = self._undecided[0][1][0].start
        self._enter(1 - self._state)
        steps, self._undecided = self._undecided, []
        changes = list(self._follow(steps))
        yield self._announce(time, "breakpoint" if self._started else "start")
        yield from changes

    def _settle(self) -> Iterator[Message]:
        """Nothing speaks for a switch any more, so the undecided time belongs to the present state."""
        steps, self._undecided = self._undecided, []
        if not self._started:
            yield self._announce(steps[0][1][0].start, "start")
        yield from self._follow(steps)

    def _follow(self, steps: list[tuple[bool, list[Span]]]) -> Iterator[Message]:
        if self._phases:
            for time in (time for _, spans in steps for span in spans for time in self._phases.update(span)):
                yield self._announce(time, "breakpoint")
        elif passing := [spans for occupied, spans in steps if occupied]:
            yield {"type": "burst", "time": passing[0][0].start, "end": passing[-1][-1].end}

    def _announce(self, time: float, kind: str) -> Message:
        self._started = True
        state = self._phases.likeliest + 1 if self._phases else IDLE
        return {"type": kind, "time": time, "active": self._state, "state": state}


class _Steps:
    """Gathers spans into steps of occupied or of empty time. Empty time is held until it is too long to be bridged."""

    def __init__(self, bridge: float, step: float) -> None:
        self._bridge, self._step = bridge, step
        self._occupied = False
        self._spans: list[Span] = []
        self._gap: list[Span] = []
        self._empty_for = 0.0

    def update(self, span: Span) -> Iterator[tuple[bool, list[Span]]]:
        if span.occupied:
            gap, self._gap, self._empty_for = self._gap, [], 0.0
            yield from self._add(True, [*gap, span])
            return
        self._gap.append(span)
        self._empty_for += (span.end - span.start) * span.known
        if not self._occupied or self._empty_for >= self._bridge:
            gap, self._gap = self._gap, []
            yield from self._add(False, gap)

    def _add(self, occupied: bool, spans: list[Span]) -> Iterator[tuple[bool, list[Span]]]:
        if occupied != self._occupied and self._spans:
            yield self._take()
        self._occupied = occupied
        self._spans += spans
        if self._spans[-1].end - self._spans[0].start >= self._step:
            yield self._take()

    def _take(self) -> tuple[bool, list[Span]]:
        spans, self._spans = self._spans, []
        return self._occupied, spans


class _LivePhases:
    """Level 2 within one visit. When the filter leaves the present phase, the recent windows are decoded for a date."""

    def __init__(self, segmenter: Segmenter, chain: HMM) -> None:
        self._chain, self._unit = chain, segmenter.unit
        self._windows = Windows(segmenter.window)
        self._filter = OnlineFilter(self._chain)
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=RECENT_WINDOWS)
        self._phase: int | None = None
        self.likeliest = 0

    def update(self, span: Span) -> Iterator[float]:
        for window in self._windows.update(span):
            row = strengths(window.values, self._unit)
            self._recent.append((window.start, row))
            self.likeliest = int(self._filter.update(row).argmax())
            if self.likeliest != self._phase and window.known and len(self._recent) >= LEAST_WINDOWS:
                yield from self._look_back()

    def _look_back(self) -> Iterator[float]:
        path = decode(self._chain, np.array([row for _, row in self._recent]))
        starts = run_starts(path)
        if len(starts) == 1:
            self._phase = int(path[0])
        elif len(path) - starts[1] >= LEAST_WINDOWS:
            for _ in range(starts[1]):
                self._recent.popleft()
            self._phase = self.likeliest = int(path[starts[1]])
            yield self._recent[0][0]
