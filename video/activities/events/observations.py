"""What a detector says of one frame."""

from typing import NamedTuple

import numpy as np

from vidstate.video.activities.events.blobs import EVENT_COLUMNS


class Observation(NamedTuple):
    time: float
    rows: np.ndarray  # one for each event in the frame, or the frame's one colour histogram


def observe_events(time: float, events: list[np.ndarray]) -> Observation:
    return Observation(time, np.array(events, np.float32).reshape(-1, len(EVENT_COLUMNS)))
