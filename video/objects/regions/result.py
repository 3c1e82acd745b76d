"""What `regions` gives, and its file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

REGIONS_FILE = "regions.npz"


@dataclass(frozen=True)
class Regions:
    """A hierarchy of space-time regions. `levels[k][labels]` is the clip at level k, and 0 is the finest."""

    labels: np.ndarray  # (frames, height, width), at the working size; it is mapped from a temporary file
    levels: np.ndarray  # (levels, finest regions)
    cuts: tuple[int, ...] = ()  # the frames that begin a new shot
    first: int = 0  # the number in the video of `labels[0]`; other frames here count from that one

    def counts(self, frame: int = 0) -> np.ndarray:
        """How many regions each level has in a frame."""
        return np.array([len(np.unique(level)) for level in self.levels[:, np.unique(self.labels[frame])]])

    def level_with(self, count: float, frame: int = 0) -> int:
        """The level whose number of regions in a frame is nearest to `count`, by ratio."""
        return int(np.abs(np.log(self.counts(frame) / count)).argmin())

    def at(self, frame: int, shape: tuple[int, ...]) -> np.ndarray:
        """One frame's finest regions, enlarged to a height and width."""
        return cv2.resize(self.labels[frame].astype(np.int32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def select(self, mask: np.ndarray, level: int, frame: int = 0) -> np.ndarray:
        """The paper's rule. For each finest region: the id in `mask` that covers most of its region there, or 0."""
        region, chosen = self.levels[level][self.at(frame, mask.shape)], np.zeros(self.levels.shape[1], mask.dtype)
        area = np.bincount(region.ravel(), minlength=len(chosen))
        for name in np.unique(mask[mask > 0]):
            chosen[np.bincount(region[mask == name], minlength=len(chosen)) > area / 2] = name
        return chosen[self.levels[level]]


def write_regions(regions: Regions, path: Path) -> None:
    with path.open("wb") as file:  # given a path, NumPy would add a suffix
        np.savez_compressed(file, labels=regions.labels, levels=regions.levels, first=np.int32(regions.first))


def read_regions(path: Path) -> Regions:
    """From the file or its folder."""
    try:
        with np.load(path / REGIONS_FILE if path.is_dir() else path) as stored:
            return Regions(stored["labels"], stored["levels"], first=int(stored.get("first", 0)))
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is damaged, or is not a result of `vidstate regions`") from error
