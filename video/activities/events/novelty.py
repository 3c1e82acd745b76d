"""Telling a visitor, who brings something new, from scenery, which only rearranges what is there."""

import cv2
import numpy as np

from vidstate.video.activities.events.background import Change
from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.grid import resized, sway_kernel
from vidstate.video.activities.events.lighting import keeps_edges
from vidstate.video.activities.events.noise import Noise
from vidstate.video.activities.events.sight import Sight


def novel_pixels(change: Change, noise: Noise, sight: Sight) -> np.ndarray:
    """Where the frame has what nothing within sway could have supplied, or has lost what is nowhere near now."""
    novel, now, before = np.zeros_like(change.foreground), change.picture.pixels, change.expected
    for scale in range(1, sight.scales):
        now, before, reach = cv2.pyrDown(now), cv2.pyrDown(before), sway_kernel(scale, sight)
        gained, lost = (
            cv2.max(one - cv2.dilate(other, reach), cv2.erode(other, reach) - one)
            for one, other in ((now, before), (before, now))
        )
        novel |= resized(noise.is_proof(scale, np.maximum(cv2.max(gained, lost), 0)), novel.shape)
    edge = sight.sway  # there, scenery may come from out of view
    novel[:edge] = novel[-edge:] = novel[:, :edge] = novel[:, -edge:] = False
    return novel


def stir_around(blob: Blob, familiar: np.ndarray, sight: Sight) -> int:
    """A blob's area, with that of the `familiar` foreground in its neighbourhood."""
    around = np.count_nonzero(familiar[blob.window(2 * sight.sway)]) - np.count_nonzero(blob.pixels(familiar))
    return blob.area + int(around)


def is_light(blob: Blob, change: Change, sight: Sight) -> bool:
    """Whether a blob is the background made brighter or darker, with its edges still there."""
    now, before = change.picture.pixels[blob.window()], change.expected[blob.window()]
    if not keeps_edges(before, now, blob.mask, sight):
        return False
    change_of, lit = (now - before)[blob.mask].ravel(), before[blob.mask].ravel()
    return bool(abs(change_of @ lit) > sight.same_view * np.linalg.norm(change_of) * np.linalg.norm(lit))


def is_rearranged(blob: Blob, change: Change, sight: Sight) -> bool:
    """Whether sorting the pixels around a blob would undo most of its difference from the background."""
    window = blob.window(sight.sway)
    now, before = (cv2.pyrDown(pixels[window]).reshape(-1, 3).T for pixels in (change.picture.pixels, change.expected))
    return bool(np.abs(np.sort(now) - np.sort(before)).sum() < np.abs(now - before).sum() / 2)
