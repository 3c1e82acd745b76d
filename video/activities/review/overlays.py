"""What is drawn on a frame: boxes around what moved, and the time."""

from dataclasses import dataclass

import cv2
import numpy as np

from vidstate.video.activities.clock import Clock, stopwatch
from vidstate.video.media.frames import TIME_SLACK, Frame, Size

BOX_SECONDS = 0.2  # boxes stay this long, over the frames between those analysed
BOX_COLOUR = (255, 214, 10)
FONT, STAMP_WIDTH = cv2.FONT_HERSHEY_SIMPLEX, 1000  # the width of a picture on which the font has its own size


@dataclass(frozen=True)
class Boxes:
    times: np.ndarray
    corners: np.ndarray  # left, top, right, bottom
    size: Size  # of the picture in which they were found

    def draw(self, frame: Frame) -> None:
        height, width = frame.image.shape[:2]
        scale = np.tile(np.divide((width, height), self.size), 2)
        for left, top, right, bottom in (self._at(frame.time) * scale).astype(int).tolist():
            cv2.rectangle(frame.image, (left, top), (right - 1, bottom - 1), BOX_COLOUR, 1 + width // 400)

    def _at(self, time: float) -> np.ndarray:
        end = int(np.searchsorted(self.times, time + TIME_SLACK))
        if not end or self.times[end - 1] < time - BOX_SECONDS + TIME_SLACK:
            return self.corners[:0]
        return self.corners[np.searchsorted(self.times, self.times[end - 1]) : end]


def stamp(frame: Frame, clock: Clock | None) -> None:
    """The date and time, or else the offset, at the bottom left, since cameras put their own at the top."""
    text = clock.at(frame.time + TIME_SLACK).isoformat(" ", "seconds") if clock else stopwatch(frame.time)
    height, width = frame.image.shape[:2]
    scale, thickness = max(width / STAMP_WIDTH, 0.3), 1 + width // STAMP_WIDTH
    (across, tall), margin = cv2.getTextSize(text, FONT, scale, thickness)
    frame.image[-tall - 2 * margin :, : across + 2 * margin] = 0
    cv2.putText(frame.image, text, (margin, height - margin), FONT, scale, (255, 255, 255), thickness, cv2.LINE_AA)
