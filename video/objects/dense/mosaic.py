"""A clip as superpixels that are linked through the flow: the nodes of the dense layers' MRFs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from vidstate.video.media.frames import Video, fit_size
from vidstate.video.media.spool import Spool, check_room
from vidstate.video.objects.dense.superpixels import best_motions, means, slic
from vidstate.video.objects.regions.pipeline import stated_frames
from vidstate.video.objects.tracks.flow import FramePair
from vidstate.video.objects.tracks.tracking import WORKING_PIXELS

CELLS = 2800  # superpixels in a frame, about
SMALLEST_CELL = 3.0  # pixels across
BYTES_PER_CELL = 620  # what a superpixel adds to the peak of finding the layers
CHROMA = 2.0  # differences in hue count for this much more than in OpenCV's Lab, since shade changes them less
ONWARD, BACK = 0, 1  # the two ways in time


class Passage(NamedTuple):
    """Where each node goes in one way. In the frame that has none beyond it, nodes go to themselves."""

    motion: np.ndarray  # (frames, cells, 2) in pixels
    mismatch: np.ndarray  # (frames, cells)
    target: np.ndarray  # (frames, cells): the cell reached


@dataclass(frozen=True)
class Mosaic:
    """Values of nodes are (frames, cells, ...), and positions are in the pixels of `images`."""

    images: Spool  # in Lab
    labels: Spool  # each pixel's cell
    grid: tuple[int, int]  # rows and columns of cells
    xy: np.ndarray
    colour: np.ndarray
    roughness: np.ndarray  # the logarithm of the mean slope of lightness
    ways: tuple[Passage, Passage]

    @property
    def shape(self) -> tuple[int, int]:
        return self.xy.shape[0], self.xy.shape[1]

    @cached_property
    def size(self) -> np.ndarray:
        """The picture's width and height."""
        return np.array(self.labels[0].shape[::-1])

    def picture(self, frame: int) -> np.ndarray:
        return _picture(self.images[frame])

    def as_grids(self, values: np.ndarray) -> np.ndarray:
        """(frames, rows, columns, ...)."""
        return values.reshape(-1, *self.grid, *values.shape[2:])

    def beyond(self, way: int) -> np.ndarray:
        """(frames,): the frame that each frame's passage leads to."""
        return np.clip(np.arange(len(self.xy)) + (1 if way == ONWARD else -1), 0, len(self.xy) - 1)

    def reached(self, way: int, values: np.ndarray) -> np.ndarray:
        """The values of the nodes that each node goes to."""
        return values[self.beyond(way)[:, None], self.ways[way].target]

    def cells_at(self, frame: int, xy: np.ndarray) -> np.ndarray:
        return _cells_at(self.labels[frame], xy)


class _Tiled(NamedTuple):
    picture: np.ndarray
    labels: np.ndarray
    centres: np.ndarray


class MosaicMaker:
    """Builds a mosaic from steps as they pass on to the tracker, so that flow is found once and never stored."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._grid = _grid(size)
        self._images, self._labels = Spool((size[1], size[0], 3), np.uint8), Spool(size[::-1], np.uint16)
        self._nodes: list[np.ndarray] = []
        self._ways: tuple[list[Passage], list[Passage]] = [], []

    @classmethod
    def for_clip(cls, clip: Video) -> Self:
        """Refused if the temporary folder has no room for the clip's frames, superpixels and masks."""
        size = fit_size(clip.size, WORKING_PIXELS)
        check_room(stated_frames(clip), 5 * math.prod(size) + math.prod(clip.size), "take less with --start and --end")
        return cls(size)

    def passing(self, steps: Iterable[FramePair]) -> Iterator[FramePair]:
        before = None
        for step in steps:
            before, after = before or self._tile(step.before), self._tile(step.after)
            self._ways[ONWARD].append(self._passage(before, after, step.forward))
            self._ways[BACK].append(self._passage(after, before, step.backward))
            before = after
            yield step

    def mosaic(self) -> Mosaic:
        onward, back = self._ways
        ways = [*onward, _staying(back[-1])], [_staying(onward[0]), *back]
        first, second = (Passage(*map(np.stack, zip(*way, strict=True))) for way in ways)
        nodes = np.stack(self._nodes)
        xy, colour, roughness = (np.ascontiguousarray(nodes[..., part]) for part in (np.s_[:2], np.s_[2:5], 5))
        return Mosaic(self._images, self._labels, self._grid, xy, colour, roughness, (first, second))

    def _tile(self, image: np.ndarray) -> _Tiled:
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
        picture = _picture(lab)
        labels, centres = slic(picture, *self._grid)
        slope = cv2.magnitude(*(cv2.Sobel(picture[..., 0], -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))))
        self._images.append(lab)
        self._labels.append(labels)
        self._nodes.append(np.hstack([centres, means(labels, np.log1p(slope), len(centres))]))
        return _Tiled(picture, labels, centres)

    def _passage(self, source: _Tiled, target: _Tiled, flow: np.ndarray) -> Passage:
        mean = means(source.labels, flow, len(source.centres)).reshape(*self._grid, 2)
        motion, mismatch = best_motions(source.picture, target.picture, source.labels, mean)
        return Passage(motion, mismatch, _cells_at(target.labels, source.centres[:, :2] + motion))


def bytes_per_frame(clip: Video) -> int:
    """The memory that a frame's superpixels will need."""
    return BYTES_PER_CELL * math.prod(_grid(fit_size(clip.size, WORKING_PIXELS)))


def _grid(size: tuple[int, int]) -> tuple[int, int]:
    cell = max(SMALLEST_CELL, math.sqrt(size[0] * size[1] / CELLS))
    return max(1, round(size[1] / cell)), max(1, round(size[0] / cell))


def _picture(lab: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.GaussianBlur(lab.astype(np.float32), (3, 3), 0.6), np.diag([1, CHROMA, CHROMA]))


def _cells_at(labels: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return labels.ravel()[np.ravel_multi_index(tuple(np.round(xy).astype(int).T[::-1]), labels.shape, mode="clip")]


def _staying(opposite: Passage) -> Passage:
    """With no frame beyond it, a node is taken to have moved steadily."""
    return Passage(-opposite.motion, opposite.mismatch, np.arange(len(opposite.target), dtype=np.uint16))
