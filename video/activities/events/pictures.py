"""Small operations on RGB pictures and boolean masks, which the parts of the event detector share."""

import cv2
import numpy as np

BYTE_UNIT = 32  # stands for 1 where a ratio is kept in a byte
SHADE = 0.2  # a change of brightness by less than this share, in the same hue, may be light or shadow


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def spread(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8)).view(bool)


def differs(image: np.ndarray, other: np.ndarray, distance: float) -> np.ndarray:
    """Where two images' colours lie more than `distance` apart. The squares are scaled to fit in bytes, for speed."""
    difference = cv2.absdiff(image, other)
    red, green, blue = cv2.split(cv2.multiply(difference, difference, scale=BYTE_UNIT / distance**2))
    return cv2.add(cv2.add(red, green), blue) > BYTE_UNIT


def is_shade(patch: np.ndarray, behind: np.ndarray, contrast: float) -> np.ndarray:
    now, before = (grey(image).astype(np.float32) + 1 for image in (patch, behind))
    ratio = np.clip(now / before, 1 - SHADE, 1 + SHADE)
    shaded = cv2.multiply(behind, cv2.merge([ratio] * 3), dtype=cv2.CV_8U)
    return ~differs(patch, shaded, contrast / 2)


def smooth(image: np.ndarray) -> np.ndarray:
    """The median removes streaks of rain and hot pixels, and the mean grain."""
    return cv2.blur(cv2.medianBlur(image, 3), (3, 3))
