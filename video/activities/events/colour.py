"""The paper's baseline: each frame as a colour histogram."""

import cv2
import numpy as np

from vidstate.video.activities.events.observations import Observation
from vidstate.video.media.frames import Frame

BINS = 4
COLOUR_COLUMNS = tuple(f"{channel}_{number + 1}" for channel in ("red", "green", "blue") for number in range(BINS))


class ColourHistograms:
    """The share of the watched pixels in each quarter of each channel's range."""

    def __init__(self, watched: np.ndarray) -> None:
        self.restless = np.zeros_like(watched)
        self._watched = watched.view(np.uint8)
        self._pixels = np.count_nonzero(watched)

    def update(self, frame: Frame) -> list[Observation]:
        counts = [cv2.calcHist([frame.image], [channel], self._watched, [BINS], [0, 256]) for channel in range(3)]
        return [Observation(frame.time, np.reshape(counts, (1, -1)) / np.float32(self._pixels))]

    def finish(self) -> list[Observation]:
        return []
