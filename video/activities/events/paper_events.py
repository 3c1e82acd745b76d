"""Scene events as Xiang and Gong detect them."""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import ChangeHistory, find_blobs
from vidstate.video.activities.events.observations import Observation, observe_events
from vidstate.video.media.frames import Frame

MEMORY_SECONDS = 300.0
LEAST_HISTORY = 0.25  # the paper's threshold on a blob's mean history, whose value it does not give


class PaperDetector:
    """Blobs of a Gaussian mixture's foreground whose mean change history is high."""

    def __init__(self, watched: np.ndarray) -> None:
        self._watched = watched
        self._history = ChangeHistory(watched.shape)
        self._mixture = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        self._time: float | None = None

    def update(self, frame: Frame) -> list[Observation]:
        elapsed = math.inf if self._time is None else frame.time - self._time
        self._time = frame.time
        mask = self._mixture.apply(frame.image, learningRate=min(elapsed / MEMORY_SECONDS, 1.0))
        if elapsed >= MEMORY_SECONDS:  # the mixture has just started afresh, and calls everything foreground
            return [observe_events(frame.time, [])]
        foreground = (mask > 0) & self._watched
        self._history.update(foreground, elapsed)
        blobs = find_blobs(foreground)
        events = [blob for blob in blobs if blob.pixels(self._history.values).mean() > LEAST_HISTORY]
        return [observe_events(frame.time, [self._history.describe(blob) for blob in events])]

    def finish(self) -> list[Observation]:
        return []
