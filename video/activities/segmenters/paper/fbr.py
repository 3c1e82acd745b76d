"""Forward-Backward Relevance: a breakpoint lies far off the way from the last one to a point ahead."""

from collections import deque
from typing import NamedTuple

from vidstate.video.activities.segmenters.paper.dce import Point, relevance

BACK_ARMS = 4  # how many forward arms the backward one may span, so that slow drift never adds up to a breakpoint


class Vertex(NamedTuple):
    time: float
    point: Point


class Relevance:
    """FBR as published, a vertex at a time. `length` is the least segment and the forward arm, in seconds."""

    def __init__(self, length: float, threshold: float) -> None:
        self._length, self._threshold = length, threshold
        self._behind: deque[Vertex] = deque()
        self._ahead: deque[Vertex] = deque()
        self._last_breakpoint = 0.0

    def update(self, newest: Vertex) -> list[float]:
        """The times of the breakpoints that this vertex reveals."""
        if not self._behind:
            self._begin(newest)
            return []
        self._ahead.append(newest)
        found: list[float] = []
        while newest.time - self._ahead[0].time >= self._length:
            found += self._visit(self._ahead.popleft(), newest)
        return found

    def _begin(self, vertex: Vertex) -> None:
        self._behind, self._last_breakpoint = deque([vertex]), vertex.time

    def _measure(self, vertex: Vertex, newest: Vertex) -> float:
        too_soon = vertex.time - self._last_breakpoint < self._length
        return 0.0 if too_soon else relevance(self._behind[0].point, vertex.point, newest.point)

    def _visit(self, vertex: Vertex, newest: Vertex) -> list[float]:
        if self._measure(vertex, newest) <= self._threshold:
            return []
        self._begin(vertex)
        return [vertex.time]


class PeakRelevance(Relevance):
    """FBR that waits for the relevance to peak. It crosses the threshold early, when only the arm's tip has turned."""

    def __init__(self, length: float, threshold: float) -> None:
        super().__init__(length, threshold)
        self._peak: tuple[float, Vertex] | None = None

    def _visit(self, vertex: Vertex, newest: Vertex) -> list[float]:
        self._behind.append(vertex)
        while len(self._behind) > 2 and vertex.time - self._behind[0].time > BACK_ARMS * self._length:
            self._behind.popleft()
        measured = self._measure(vertex, newest)
        if measured > (self._peak[0] if self._peak else self._threshold):
            self._peak = measured, vertex
        elif self._peak:
            corner, self._peak = self._peak[1], None
            self._begin(corner)
            return [corner.time]
        return []
