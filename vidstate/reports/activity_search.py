"""Where something moved, and when, packed for the report's search of the picture.

Time is cut into ticks, and the picture into a grid. A tick in which anything moved is a record of 32-bit words: the
ticks since the record before it, and then each row of the grid with a bit for each cell that a box touched.
"""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from vidstate.video.activities.events.blobs import BOX
from vidstate.video.activities.recording import Recording

GRID = 32  # cells on a side: the bits of a word
FINEST_TICK = 0.25  # seconds
MOST_RECORDS = 40_000  # ticks grow until they fit, so that the page stays light


def motion_index(recordings: Sequence[Recording]) -> dict[str, Any] | None:
    """None if the recordings have no events."""
    times = [recording.events["time"].to_numpy() for recording in recordings if recording.events is not None]
    if not times:
        return None
    tick, most = FINEST_TICK, max(MOST_RECORDS, len(times))
    while sum(np.count_nonzero(np.diff(each // tick, prepend=-1)) for each in times) > most:
        tick *= 2
    records = [_records(recording, tick) for recording in recordings]
    packed = base64.b64encode(zlib.compress(np.concatenate(records).tobytes())).decode()
    return {"grid": GRID, "tick": tick, "counts": [len(each) for each in records], "packed": packed}


def _records(recording: Recording, tick: float) -> np.ndarray:
    assert recording.events is not None
    ticks, firsts = np.unique(recording.events["time"].to_numpy() // tick, return_index=True)
    boxes = recording.events[list(BOX)].to_numpy() * GRID / np.tile(recording.reading.source.videos[0].size, 2)
    left, top = np.floor(boxes[:, :2]).clip(0, GRID).astype(np.int64).T
    right, bottom = np.ceil(boxes[:, 2:]).clip(0, GRID).astype(np.int64).T
    columns = (1 << right) - (1 << left)
    records = np.empty((len(ticks), 1 + GRID), "<u4")
    records[:, 0] = np.diff(ticks, prepend=0)
    for row in range(GRID):
        records[:, 1 + row] = np.bitwise_or.reduceat(columns * ((top <= row) & (row < bottom)), firsts)
    return records
