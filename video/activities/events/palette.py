"""Comparing stocks of colour: which pixels of a patch could not have been drawn from a supply."""

import cv2
import numpy as np

SURPLUS = 1.5  # a colour is new where a patch has this many times more of it than the supply
PALETTE_STEP = 12  # levels in a bin
# Each second, a bin may double at most, and it moves this share of the way: ten seconds of a colour make it known.
PALETTE_RATE = 0.3
FIRST_PIXELS = 6


def histogram(image: np.ndarray, step: int, mask: np.ndarray | None = None) -> np.ndarray:
    """Each bin includes its neighbours, so that it does not matter on which side of an edge a colour falls."""
    bins = 255 // step + 2
    selected = None if mask is None else mask.view(np.uint8)
    counts = cv2.calcHist([image], [0, 1, 2], selected, [bins] * 3, [0, bins * step] * 3)
    plane: np.ndarray = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    total = plane.copy()
    total[..., 1:] += plane[..., :-1]
    total[..., :-1] += plane[..., 1:]
    return total


def in_surplus(patch: np.ndarray, mask: np.ndarray | None, supply: np.ndarray, step: int) -> np.ndarray:
    """For each pixel, whether the masked part of the patch has more of its colour than a histogram supplies."""
    red, green, blue = np.moveaxis(patch // step, 2, 0)
    return (histogram(patch, step, mask) > SURPLUS * supply)[red, green, blue]


class Palette:
    """The colours that part of the picture usually has. What passes over it leaves little trace."""

    def __init__(self) -> None:
        self._stock: np.ndarray | None = None

    def learn(self, image: np.ndarray, mask: np.ndarray) -> None:
        """To be called once a second."""
        if not mask.any():
            return
        seen = histogram(image, PALETTE_STEP, mask)
        if self._stock is None:
            self._stock = seen
        self._stock += PALETTE_RATE * (np.minimum(seen, 2 * self._stock + FIRST_PIXELS) - self._stock)

    def lacks(self, colours: np.ndarray) -> np.ndarray:
        """For each of (pixels, 3) colours, whether there is more of it among them than in the palette."""
        if self._stock is None or not len(colours):
            return np.ones(len(colours), bool)
        return in_surplus(colours[None], None, self._stock, PALETTE_STEP)[0]
