"""Finding the scene at rest in a recording that starts with someone already in view."""

import math
from collections.abc import Iterable
from itertools import groupby, pairwise

import numpy as np

from vidstate.video.activities.events.blobs import LEAST_AREA
from vidstate.video.activities.events.detector import OPENING_SECONDS
from vidstate.video.activities.events.motion import LEAST_MOTION, fine_change
from vidstate.video.activities.events.pictures import grey, smooth
from vidstate.video.media.frames import Frame

# All of the first minute, then a moment in every half minute of the first quarter of an hour.
SEARCH = ((0.0, 60.0), *((float(start), start + OPENING_SECONDS) for start in range(90, 900, 30)))
CALMER = 0.1  # a later moment replaces the opening only with this share of its motion; wind seldom drops so far
OVER_NOISE = 8.0  # times the mean change, which noise alone never reaches
STEPS = 4  # comparisons within each moment


def calm_pictures(frames: Iterable[Frame], start: float, watched: np.ndarray) -> list[np.ndarray]:
    """The pictures of the first moment in which nothing moves or, failing that, of a much calmer one than the first."""
    calmest: list[np.ndarray] = []
    to_beat = math.inf
    for _, moment in groupby(frames, key=lambda frame: (frame.time - start) // OPENING_SECONDS):
        pictures = [frame.image for frame in moment]
        if calmest and len(pictures) < 2:
            continue
        motion = _moving_pixels(pictures, watched)
        if motion < to_beat:
            to_beat = motion if calmest else motion * CALMER
            calmest = pictures
            if motion < LEAST_AREA / 4:
                break
    return calmest


def _moving_pixels(pictures: list[np.ndarray], watched: np.ndarray) -> int:
    spaced = pictures[:: max(len(pictures) // STEPS, 1)]
    greys = [smooth(grey(picture)) for picture in spaced]
    changes = (fine_change(later, earlier) for earlier, later in pairwise(greys))
    counts = (
        np.count_nonzero(watched & (change > max(LEAST_MOTION, OVER_NOISE * change.mean()))) for change in changes
    )
    return int(max(counts, default=0))
