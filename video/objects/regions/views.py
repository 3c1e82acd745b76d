"""Pictures for the report of `regions`."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from vidstate.video.media.encoding import jpeg
from vidstate.video.media.frames import Frame, Outcome, Video, fit_size
from vidstate.video.media.scaling import Size
from vidstate.video.objects.regions.result import Regions

VIEW_PIXELS = 640 * 360
MOST_FRAMES = 120  # a longer clip is shown at every so many frames, which keeps the page small


class Shown(NamedTuple):
    """The part of a hierarchy that the viewer holds, with its regions numbered afresh."""

    frames: range
    pictures: list[bytes]  # JPEG
    labels: np.ndarray
    parents: list[np.ndarray]  # for each level but the last, the region of the next level that holds each of its own


def shown_regions(result: Regions, video: Video) -> Shown:
    frames = range(0, len(result.labels), math.ceil(len(result.labels) / MOST_FRAMES))
    read = islice(read_again(video, fit_size(video.size, VIEW_PIXELS)), 0, frames.stop, frames.step)
    is_shown = np.zeros(result.levels.shape[1], bool)
    is_shown[result.labels[:: frames.step]] = True
    levels = [np.unique_all(level) for level in result.levels[:, is_shown]]
    parents = [coarser.inverse_indices[finer.indices] for finer, coarser in pairwise(levels)]
    labels = (np.cumsum(is_shown, dtype=np.int32) - 1)[result.labels[:: frames.step]]
    return Shown(frames, [jpeg(image) for _, image in read], labels, parents)


def read_again(video: Video, size: Size) -> Iterator[Frame]:
    return video.frames(size, outcome=Outcome())  # the first reading has told of any damage
