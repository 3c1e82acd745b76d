"""The parts of an object that lie far apart, such as two cars in one black and white mask. Each needs its own crop."""

import math

import cv2
import numpy as np

from vidstate.video.objects.masks.crops import distance_to
from vidstate.video.objects.masks.given import object_ids

MOST_PARTS = 8  # an object in more is followed whole, since each takes its own time


def split(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the parts, and the id of each. A gap counts if it is wider than a square of the object's area."""
    parts, ids, names = np.zeros_like(mask), [0], object_ids(mask)
    for name in names:
        area = mask == name
        count, part = cv2.connectedComponents((distance_to(area) <= math.sqrt(area.sum()) / 2).view(np.uint8))
        if count - 1 > min(MOST_PARTS, 255 // len(names)):
            count, part = 2, area
        parts[area] = part[area] + len(ids) - 1
        ids += [name] * (count - 1)
    return parts, np.array(ids, np.uint8)
