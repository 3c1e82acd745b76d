"""FBR on-line: the trajectory grows a vertex at a time."""

from collections.abc import Iterator

import numpy as np

from vidstate.video.activities.segmenters.breakpoints import VERTICES_PER_SCALE, Thresholds, start_fbr, strides
from vidstate.video.activities.segmenters.default.online import Message
from vidstate.video.activities.segmenters.fbr import Vertex
from vidstate.video.activities.segmenters.segmenter import Segmenter
from vidstate.video.activities.segmenters.spans import Interval, Windows


class OnlineFBR:
    """Takes spans of counts, and gives a message for each breakpoint. FBR knows no states."""

    def __init__(self, segmenter: Segmenter, thresholds: Thresholds) -> None:
        self._segmenter = segmenter
        self._fbr = start_fbr(thresholds, segmenter.paper)
        self._windows = Windows(segmenter.time_scale / VERTICES_PER_SCALE)
        self._point = np.zeros(len(segmenter.columns) + (not segmenter.paper))
        self._started = False

    def update(self, span: Interval) -> Iterator[Message]:
        if not self._started:
            self._started = True
            yield {"type": "start", "time": span.start}
        for vertex in self._vertices(span):
            yield from ({"type": "breakpoint", "time": time} for time in self._fbr.update(vertex))

    def _vertices(self, span: Interval) -> Iterator[Vertex]:
        if not self._segmenter.paper:
            for window in self._windows.update(span):
                self._point += strides(window.values, self._segmenter.unit)
                yield Vertex(window.end, self._point.tolist())
        elif span.known:
            cumulative = self._segmenter.quiet is None
            self._point = self._point * cumulative + np.nan_to_num(span.values)
            yield Vertex(span.start, self._point.tolist())
