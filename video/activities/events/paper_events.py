"""Scene events as Xiang and Gong detect them."""

import math

import cv2
import numpy as np

from vidstate.video.activities.events.blobs import ChangeHistory, connected_blobs
from vidstate.video.activities.events.observations import Observation, observe_events
from vidstate.video.media.frames import Frame

MEMORY_SECONDS = 300.0
LEAST_HISTORY = 0.25  # the paper's threshold on a blob's mean history, whose value it does not give
SPECK = np.ones((3, 3), np.uint8)  # foreground thinner than this is noise
GAP = 7  # pixels; foreground closer than this is one thing
LEAST_AREA = 40  # pixels; a person 12 high in the analysed picture
RISE_SECONDS, FALL_SECONDS = 1.0, 2.0  # of the history


class PaperDetector:
    """Blobs of a Gaussian mixture's foreground whose mean change history is high."""

    def __init__(self, watched: np.ndarray) -> None:
        self.restless = np.zeros_like(watched)
        self._watched = watched
        self._history = ChangeHistory(watched.shape, RISE_SECONDS, FALL_SECONDS)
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
        solid = cv2.morphologyEx(foreground.view(np.uint8), cv2.MORPH_OPEN, SPECK)
        blobs = connected_blobs(solid.view(bool), GAP, LEAST_AREA)
        events = [blob for blob in blobs if blob.pixels(self._history.values).mean() > LEAST_HISTORY]
        return [observe_events(frame.time, [self._history.describe(blob) for blob in events])]

    def finish(self) -> list[Observation]:
        return []
