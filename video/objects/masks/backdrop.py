"""The background as it was last seen clear of every object, kept in place against the camera's motion."""

import cv2
import numpy as np

from vidstate.video.objects.masks.appearance import distance_to
from vidstate.video.objects.regions.warping import warp

BLUR = 1.0  # pixels, against errors of alignment
GIVEN_MARGIN, MARGIN = 3, 8  # pixels from a given mask and from a carried one, beyond which the view is clear
LEAST_NOISE = 2.0  # units of Lab
TYPICAL = 75  # the percentile of the clear background's changes that is taken as its noise
SAME = 1.5  # times the noise: a change of this size says nothing either way
LIMITS = -0.9, 0.4  # an unchanged pixel says more than a changed one, which may be a shadow or another thing
HOPELESS = 25.0  # units of Lab: a background that changes this much, as with parallax, says nothing


class Backdrop:
    """`colours` are Lab, and `objects` is boolean."""

    def __init__(self, colours: np.ndarray, objects: np.ndarray) -> None:
        self._colours = _blurred(colours)
        self._known = distance_to(objects) > GIVEN_MARGIN

    def move(self, camera: np.ndarray) -> None:
        self._colours = warp(self._colours, camera, cv2.INTER_CUBIC)
        self._known = warp(self._known.view(np.uint8), camera, cv2.INTER_NEAREST) > 0

    def score(self, colours: np.ndarray, around: np.ndarray) -> np.ndarray:
        """The evidence that something covers each pixel. `around` is background, and shows how much that changes."""
        if not np.any(around & self._known):
            return np.zeros(around.shape)
        change = self._change(_blurred(colours))
        noise = LEAST_NOISE + float(np.percentile(change[around & self._known], TYPICAL))
        return max(0, 1 - noise / HOPELESS) * self._known * np.clip(np.log((change + 1) / (SAME * noise)), *LIMITS)

    def update(self, colours: np.ndarray, objects: np.ndarray) -> None:
        """What still looks as an object did in the given frame is not taken in: it may be a lost part of it."""
        blurred = _blurred(colours)
        clear = (distance_to(objects) > MARGIN) & (self._known | (self._change(blurred) > HOPELESS))
        np.copyto(self._colours, blurred, where=clear[..., None])
        self._known |= clear

    def _change(self, blurred: np.ndarray) -> np.ndarray:
        difference = blurred - self._colours
        return np.sqrt(np.einsum("ijk,ijk->ij", difference, difference))


def _blurred(colours: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(colours, (0, 0), BLUR)
