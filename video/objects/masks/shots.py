"""A shot's frames as masks are carried through them: each with its flow to the one before and the one after."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile, tee

import cv2
import numpy as np

from vidstate.video.media.frames import Video, fit_size
from vidstate.video.media.spool import Spool, check_room
from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.regions.pipeline import stated_frames
from vidstate.video.objects.regions.voxel_graph import lab
from vidstate.video.objects.regions.windows import is_cut
from vidstate.video.objects.tracks.flow import flow_steps
from vidstate.video.objects.tracks.tracking import WORKING_PIXELS

FINE_PIXELS = 4 * WORKING_PIXELS  # of the frames from which small objects are cropped


@dataclass(frozen=True)
class Still:
    """An RGB frame, and a coarse copy of it at the working size. A flow is at that size, and None at a shot's end."""

    fine: np.ndarray
    coarse: np.ndarray
    backward: np.ndarray | None
    forward: np.ndarray | None

    def reversed(self) -> "Still":
        return Still(self.fine, self.coarse, self.forward, self.backward)

    @cached_property
    def whole(self) -> Crop:
        """The crop that `coarse` is."""
        return Crop.whole(self.fine.shape, self.coarse.shape)

    def colours(self, crop: Crop) -> np.ndarray:
        """In Lab, as floats."""
        picture = self.coarse if crop.step[0] >= self.whole.step[0] else self.fine
        source = Crop.whole(self.fine.shape, picture.shape)
        return lab(crop.take(picture, source, cv2.BORDER_REPLICATE)).astype(np.float32)

    def flow(self, crop: Crop, way: int) -> np.ndarray:
        """In the crop's pixels, to the next frame if `way` is 1 and to the last if it is -1."""
        flow = self.forward if way > 0 else self.backward
        assert flow is not None
        return cv2.transform(crop.take(flow, self.whole, cv2.BORDER_REPLICATE), np.diag(self.whole.step / crop.step))


def shrunk(image: np.ndarray) -> np.ndarray:
    """At the working size."""
    return cv2.resize(image, fit_size(image.shape[1::-1], WORKING_PIXELS), interpolation=cv2.INTER_AREA)


def first_shot(images: Iterable[np.ndarray]) -> Iterator[Still]:
    """The frames up to the first cut."""
    fine, again = tee(images)
    small, more = tee(map(shrunk, again))
    steps, backward = takewhile(lambda step: not is_cut(step), flow_steps(more)), None
    for step, image, coarse in zip(chain(steps, [None]), fine, small, strict=False):
        yield Still(image, coarse, backward, step and step.forward)
        backward = step and step.backward


def spooled(clip: Video) -> Spool:
    """The frames, to be read in either direction. There must be room for a mask of each too."""
    width, height = fit_size(clip.size, FINE_PIXELS)
    bytes_each = 3 * width * height + clip.size[0] * clip.size[1]
    check_room(stated_frames(clip), bytes_each, "take less with --start and --end")
    images = Spool((height, width, 3), np.uint8)
    for _, image in clip.frames((width, height)):
        images.append(image)
    return images
