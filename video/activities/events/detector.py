"""What turns frames into observations."""

from typing import Protocol

import numpy as np

from vidstate.video.activities.events.observations import Observation
from vidstate.video.media.frames import Frame


class Detector(Protocol):
    """Every frame is reported once and in order, though not always at once."""

    def update(self, frame: Frame) -> list[Observation]:
        """The frames that are now decided."""

    def finish(self) -> list[Observation]:
        """Those still held back."""

    @property
    def restless(self) -> np.ndarray:
        """Booleans of a frame's shape: where the scene has proved noisy by itself."""
