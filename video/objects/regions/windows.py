"""A clip as overlapping windows of frames, each with its flow and tracks. No window holds a shot cut."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import cv2
import numpy as np

from vidstate.video.objects.regions.warping import round_trip_error, warp
from vidstate.video.objects.tracks.flow import FramePair, flow_steps
from vidstate.video.objects.tracks.point_tracks import Tracks
from vidstate.video.objects.tracks.tracking import follow

WINDOW = 48  # frames held at once
LOOKAHEAD = 6  # a window's last frames inform it, but the next window settles them
SAME_COLOUR = 12  # levels of difference in each channel
RETURNS = 1.0  # pixels within which flow that is sound comes back
# At a cut, the flow is sound and finds the same colour on less than the first share of the picture, and finds that
# colour at all on less than the second. Fast motion passes the first test, and a plain, noisy scene the second.
CUT_SHARES = 0.1, 0.8


@dataclass(frozen=True)
class Window:
    start: int  # the number of its first frame
    images: list[np.ndarray]
    steps: list[FramePair]  # between them
    continues: bool  # whether its first frame is the last one that the window before settled
    settled: int  # how many of its frames, from the first, the next window does not redo

    @property
    def shape(self) -> tuple[int, int, int]:
        height, width = self.images[0].shape[:2]
        return len(self.images), height, width

    @cached_property
    def tracks(self) -> Tracks:
        return follow(self.steps)

    @cached_property
    def track_voxels(self) -> np.ndarray:
        """The flat index in `shape` of each point of `tracks`."""
        columns, rows = np.round(self.tracks.xy).astype(int).T
        return np.ravel_multi_index((self.tracks.step, rows, columns), self.shape, mode="clip")

    def velocity(self, frame: int) -> np.ndarray:
        """(height, width, 2): how each pixel moves."""
        if frame < len(self.steps):
            return self.steps[frame].forward
        return -self.steps[-1].backward if self.steps else np.zeros((*self.shape[1:], 2), np.float32)


def windows(images: Iterable[np.ndarray]) -> Iterator[Window]:
    """The windows of one or more RGB images. The first window of each shot does not continue."""
    images = iter(images)
    held, start, continues = [next(images)], 0, False
    steps: list[FramePair] = []
    for step in flow_steps(chain(held[:1], images)):
        if is_cut(step):
            yield Window(start, held, steps, continues, len(held))
            held, steps, start, continues = [step.after], [], start + len(held), False
            continue
        if len(held) == WINDOW:
            last = WINDOW - LOOKAHEAD - 1
            yield Window(start, held, steps, continues, last + 1)
            held, steps, start, continues = held[last:], steps[last:], start + last, True
        held.append(step.after)
        steps.append(step)
    yield Window(start, held, steps, continues, len(held))


def is_cut(step: FramePair) -> bool:
    """Whether the flow fails to explain the later frame, even allowing for a change of exposure."""
    expected = warp(step.before, step.backward)
    gain = (step.after.mean() + 1) / (expected.mean() + 1)
    difference = cv2.absdiff(cv2.convertScaleAbs(expected, alpha=gain), step.after)
    same = cv2.inRange(difference, np.zeros(3, np.uint8), np.full(3, SAME_COLOUR, np.uint8)) > 0
    sound = round_trip_error(step) < RETURNS
    return bool(np.mean(same & sound) < CUT_SHARES[0] and same.mean() < CUT_SHARES[1])
