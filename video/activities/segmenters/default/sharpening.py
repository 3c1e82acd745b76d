"""Placing each breakpoint on the very row at which the counts change, which windows are too coarse to show."""

import numpy as np

from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.segmentation import IDLE, Runs
from vidstate.video.activities.segmenters.timeline import Timeline


def sharpened(runs: Runs, timeline: Timeline, gauge: Gauge) -> Runs:
    """Each breakpoint moves to the likeliest change from one side's Poisson rates to the other's.

    One that reaches either end of the runs is dropped.
    """
    edges, reach = runs.edges, gauge.timing.reach * gauge.window
    for index in range(1, len(runs.start)):
        before, edge, after = edges[index - 1 : index + 2]
        rates = np.nan_to_num(timeline.means(np.clip(edge + reach * np.array([-3, 0, 3]), before, after)))
        rates[runs.state[index - 1 : index + 1] == IDLE] = gauge.background.mean
        rates += gauge.timing.floor**2 * gauge.unit
        rows = timeline.rows(max(before, edge - reach), min(after, edge + reach))
        places = timeline.edges[rows.start : rows.stop + 1]
        gains = np.nansum(timeline.values[rows] * np.log(rates[0] / rates[1]) - (rates[0] - rates[1]), axis=1)
        fits = np.append(0, np.cumsum(gains * np.diff(places)))
        is_later = (places > before) | ((places == before) & (index == 1))
        is_earlier = (places < after) | ((places == after) & (index == len(edges) - 2))
        if (inside := is_later & is_earlier).any():
            edges[index] = places[inside][fits[inside].argmax()]
    return runs._replace(start=edges[:-1], end=edges[1:]).only(np.diff(edges) > 0)
