"""Clips with a true mask for each frame: a folder holds NAME.mp4 and NAME.masks/00000.png..."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidstate.video.media.frames import fit_size, open_video
from vidstate.video.objects.masks.files import mask_files, read_mask
from vidstate.video.objects.tracks.tracking import WORKING_PIXELS


class Clip(NamedTuple):
    video: Path

    @property
    def name(self) -> str:
        return self.video.stem

    def mask_files(self) -> dict[int, Path]:
        return mask_files(self.video.with_suffix(".masks"))

    def masks(self) -> np.ndarray:
        return np.stack([read_mask(path) for path in self.mask_files().values()])

    def images(self) -> list[np.ndarray]:
        """At the size that the commands work at."""
        video = open_video(self.video)
        return [frame.image for frame in video.frames(fit_size(video.size, WORKING_PIXELS))]


def to_and_fro(images: list[np.ndarray]) -> Iterator[np.ndarray]:
    """An endless clip with no cut."""
    return cycle(images + images[-2:0:-1])


def clips(folder: Path) -> list[Clip]:
    return [Clip(video) for video in sorted(folder.glob("*.mp4"))]
