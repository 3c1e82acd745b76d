"""Clips with a true mask for each frame: a folder holds NAME.mp4 and NAME.masks/00000.png..."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidstate.video.masks.files import mask_files, read_mask
from vidstate.video.media.frames import fit_size, open_video
from vidstate.video.tracks.tracking import WORKING_PIXELS


class Clip(NamedTuple):
    video: Path

    @property
    def name(self) -> str:
        return self.video.stem

    def masks(self) -> np.ndarray:
        return np.stack([read_mask(path) for path in mask_files(self.video.with_suffix(".masks")).values()])

    def images(self) -> list[np.ndarray]:
        """At the size that the commands work at."""
        video = open_video(self.video)
        return [frame.image for frame in video.frames(fit_size(video.size, WORKING_PIXELS))]


def clips(folder: Path) -> list[Clip]:
    return [Clip(video) for video in sorted(folder.glob("*.mp4"))]
