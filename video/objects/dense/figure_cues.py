"""The named features by which nodes are told to be moving or still, in rounds.

The first round has only the clip to go on. Each later one also has the beliefs of the round before, which show where
the still scene is to be measured, and which it pools over surfaces, along the flow and over like colours.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import expit

from vidstate.models.papers.cue_fields import CueField
from vidstate.video.objects.dense.barriers import barrier
from vidstate.video.objects.dense.mosaic import BACK, ONWARD
from vidstate.video.objects.dense.motion_cues import first_stillness, motion_cues, on_border
from vidstate.video.objects.dense.pooling import Cues, around
from vidstate.video.objects.dense.track_cues import Pins, track_cues

MEASURINGS = 2  # rounds that measure motion anew, which is the costly part
DOUBT = 0.01  # the least probability that a pooled belief gives either side


def figure_cues(pins: Pins, rounds: Iterable[CueField]) -> Iterator[Cues]:
    """The cues that each round reads, and then those for the last decision. A round is taken once it has its cues."""
    measured = measured_cues(pins, None)
    yield (cues := measured)
    for number, field in enumerate(rounds, 1):
        moving = expit(field.scores(cues))
        measured = measured_cues(pins, moving) if number < MEASURINGS else measured
        yield (cues := measured | pooled_cues(pins, moving))


def measured_cues(pins: Pins, moving: np.ndarray | None) -> Cues:
    """With no beliefs yet, the still scene is looked for mostly at the picture's rim."""
    mosaic = pins.pools.mosaic
    stillness = first_stillness(mosaic) if moving is None else 1 - moving
    cues = motion_cues(mosaic, stillness) | track_cues(pins, stillness)
    walled = barrier(mosaic.as_grids(mosaic.colour), mosaic.as_grids(on_border(mosaic) & (stillness > 0.5)))
    cues["colour barrier"] = (walled / (walled + 60)).reshape(mosaic.shape)
    return cues | {"constant": np.ones_like(stillness)}


def pooled_cues(pins: Pins, moving: np.ndarray) -> Cues:
    pools, mosaic, everywhere = pins.pools, pins.pools.mosaic, np.ones_like(moving)
    later, earlier = (pools.along_flow(moving, way, 0.9) for way in (ONWARD, BACK))
    steady = (later + earlier) / 2
    lengths = pins.tracks.lengths[pins.tracks.track]
    return {
        "belief": log_odds(moving),
        "belief on surface": log_odds(pools.over_surface(moving, 4)),
        "belief on wide surface": log_odds(pools.over_surface(steady, 20)),
        "belief along flow": log_odds(steady),
        "belief both ways": log_odds(np.minimum(later, earlier)),
        "belief along tracks": log_odds(pins.mean(pins.of_tracks(moving)[pins.tracks.track], lengths)),
        "belief beside": log_odds(around(mosaic, moving, everywhere, 1.2)),
        "belief nearby": log_odds(around(mosaic, moving, everywhere, 4)),
        "colour in clip": log_odds(pools.looks.total(moving) / pools.looks.total(everywhere)),
        "colour nearby": log_odds(pools.local_looks.total(moving) / pools.local_looks.total(everywhere)),
    }


def log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + DOUBT) / (1 - probability + DOUBT))
