"""From the labels of superpixels to a mask of each frame at the video's size."""

import cv2
import numpy as np

from vidstate.video.media.frames import Size
from vidstate.video.media.spool import Spool
from vidstate.video.objects.dense.mosaic import Mosaic

SMOOTHING = 0.2  # cells of blur, which takes the frayed edges off superpixels


def paint(mosaic: Mosaic, labels: np.ndarray, size: Size) -> np.ndarray:
    """(frames, height, width), mapped from a temporary file."""
    masks, blur = Spool(size[::-1], np.uint8), SMOOTHING * mosaic.size[0] / mosaic.grid[1]
    for frame, own in enumerate(labels):
        small, mask, best = own.astype(np.uint8)[mosaic.labels[frame]], *np.zeros((2, *size[::-1]), np.uint8)
        for label in np.unique(own).tolist():
            share = cv2.resize(cv2.GaussianBlur(np.uint8(255) * (small == label), (0, 0), blur), size)
            mask[share > best] = label
            best = np.maximum(best, share)
        masks.append(mask)
    return masks.array()
