"""What `propagate` gives."""

from dataclasses import dataclass, field

import numpy as np

MASKS_FOLDER, COCO_FILE = "masks", "masks.json"  # of the command's results


@dataclass(frozen=True)
class Propagation:
    masks: np.ndarray  # (frames, height, width) at the video's size; it is mapped from a temporary file
    ids: tuple[int, ...]  # of the objects; 0 is the background
    given: tuple[int, ...]  # the frames whose masks were given
    first: int = 0  # the number in the video of `masks[0]`
    lost: dict[int, tuple[range, ...]] = field(default_factory=dict)  # by id: the frames where an object has no mask

    @property
    def frames(self) -> range:
        """The number in the video of each of `masks`."""
        return range(self.first, self.first + len(self.masks))
