"""What `propagate` gives."""

from dataclasses import dataclass

import numpy as np

MASKS_FOLDER = "masks"  # of the command's results


@dataclass(frozen=True)
class Propagation:
    masks: np.ndarray  # (frames, height, width) at the video's size; it is mapped from a temporary file
    ids: tuple[int, ...]  # of the objects; 0 is the background
    given: tuple[int, ...]  # the frames whose masks were given
