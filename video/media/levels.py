"""Deep pictures as bytes. A thermal camera's whole scene may lie within one 256th of its range."""

import numpy as np

FULL = 2**16
NARROW = FULL // 8  # a picture that spans more is an ordinary one, and keeps its brightness
STRAY_SHARE = 0.02  # of the pixels at either end: dead ones, or rows of telemetry
HEADROOM = 2  # times the picture's span
MOST_CLIPPED = 0.25


class Levels:
    """A window onto 16-bit values. It stays put, as a background model needs, until much of the picture has left it."""

    def __init__(self) -> None:
        self._low = self._width = 0.0

    def as_bytes(self, image: np.ndarray, bits: int) -> np.ndarray:
        """`bits` is the camera's depth. One of its steps never becomes more than one of the result's."""
        if np.mean((image < self._low) | (image >= self._low + self._width)) > MOST_CLIPPED:
            low, high = np.quantile(image, [STRAY_SHARE, 1 - STRAY_SHARE])
            self._width = FULL if high - low > NARROW else max(HEADROOM * (high - low), 256 * FULL / 2**bits)
            self._low = np.clip((low + high - self._width) / 2, 0, FULL - self._width)
        return ((image - self._low) * (256 / self._width)).clip(0, 255).astype(np.uint8)
