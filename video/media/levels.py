"""Deep pictures as bytes. A thermal camera's whole scene may lie within one 256th of its range."""

import numpy as np

FULL = 2**16
NARROW = FULL // 8  # a picture that spans more is an ordinary one, and keeps its brightness
STRAY_SHARE = 0.02  # of the pixels at either end: dead ones, or rows of telemetry
HEADROOM = 2  # times the picture's span
MOST_CLIPPED = 0.25  # of the picture
MOST_SLACK = 8  # times the width that the picture needs


class Levels:
    """A window onto 16-bit values. It stays put, as a background model needs, until it no longer suits the picture."""

    def __init__(self) -> None:
        self._low = self._width = 0.0

    def as_bytes(self, image: np.ndarray, bits: int) -> np.ndarray:
        """`bits` is the camera's depth. One of its steps never becomes more than one of the result's."""
        sample = image[::3, ::3]
        low, high = np.quantile(sample, [STRAY_SHARE, 1 - STRAY_SHARE])
        width = FULL if high - low > NARROW else max(HEADROOM * (high - low), 256 * FULL / 2**bits)
        clipped = np.mean((sample < self._low) | (sample >= self._low + self._width))
        if clipped > MOST_CLIPPED or self._width > MOST_SLACK * width:
            self._low, self._width = np.clip((low + high - width) / 2, 0, FULL - width), width
        return ((image - self._low) * (256 / self._width)).clip(0, 255).astype(np.uint8)
