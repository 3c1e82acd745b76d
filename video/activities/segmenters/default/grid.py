"""The data of a scene's recordings in windows of one length."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.timing import Timing
from vidstate.video.activities.segmenters.timeline import Timeline, window_edges
from vidstate.video.media.schedule import Span


class Grid(NamedTuple):
    """Each list has an entry for each stretch of data."""

    window: float
    edges: list[np.ndarray]
    means: list[np.ndarray]

    @classmethod
    def of(cls, stretches: Sequence[tuple[Timeline, Span]], window: float) -> Self:
        edges = [window_edges(*span, window) for _, span in stretches]
        return cls(window, edges, [timeline.means(each) for (timeline, _), each in zip(stretches, edges, strict=True)])

    def levels(self, background: Background, timing: Timing) -> list[np.ndarray]:
        return [background.levels(each, timing.surprises) for each in self.means]

    def touching(self, spans: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [
                own[:, 0].searchsorted(edges[1:]) > own[:, 1].searchsorted(edges[:-1], "right")
                for edges, own in zip(self.edges, spans, strict=True)
            ]
        )
