"""What stood out from the background in idle time."""

from collections.abc import Iterable

import numpy as np

from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.timeline import Timeline, bridged, spans_of, window_edges
from vidstate.video.media.schedule import Span


def bursts_in(idle: Iterable[Span], timeline: Timeline, gauge: Gauge, bridge: float) -> np.ndarray:
    """(bursts, 2). Any event counts, except in a column with a steady background, where it takes the most surprise."""
    background, found = gauge.background, [np.empty((0, 2))]
    is_steady = background.events * gauge.timing.lasting > gauge.window
    for start, end in idle:
        rows = timeline.rows(start, end)
        edges, values = timeline.edges[rows.start : rows.stop + 1].clip(start, end), timeline.values[rows]
        stirred = np.count_nonzero(values[:, ~is_steady] > 0, axis=1) > 0
        if is_steady.any():
            windows = window_edges(start, end, gauge.window)
            surprising = gauge.levels(timeline.means(windows))[:, -1] == 1
            stirred |= surprising[windows.searchsorted(edges[:-1], "right") - 1] & (values > background.mean).any(
                axis=1
            )
        found.append(bridged(spans_of(stirred, edges), bridge))
    return np.concatenate(found)
