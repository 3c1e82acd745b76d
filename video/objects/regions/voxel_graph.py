"""The finest regions: each voxel is joined to 8 neighbours in space, and to one in time along the flow."""

import math
from collections.abc import Iterator
from itertools import chain, pairwise

import cv2
import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled
from vidstate.video.objects.regions.merging import FREE, Edges, Forest, Partition
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.windows import Window

SMOOTHING = 0.5  # pixels of blur, against noise
VELOCITY_WEIGHT = 1.5  # a pixel a frame counts as this many units of colour
CHANNELS = 5  # three of colour and two of velocity
SCALE = 60.0  # Felzenszwalb and Huttenlocher's k
LEAST_AREA = 6  # pixels, averaged over the window's frames
STEPS_PER_UNIT = 2  # weights are rounded to these, so that they sort in linear time
ABSENT = 2**12 - 1  # the rounded weight of an edge that leaves the window, far above any that colour and flow give
NEIGHBOURS = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])  # rows and columns; the other four are these reversed
WAYS = len(NEIGHBOURS) + 1  # the edges that start from a voxel, the last being the one in time
NO_NAMES = np.zeros(0, np.int32)


def lab(image: np.ndarray) -> np.ndarray:
    """Lab as bytes: lightness from 0 to 255, and the other two about 128."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2Lab)


def finest_regions(window: Window, recipe: RegionRecipe, names: np.ndarray = NO_NAMES) -> Partition:
    """`names` are those that the pixels of the first frame inherit from an earlier window."""
    forest = Forest(math.prod(window.shape), layer=_voxel_layers(window, recipe) if recipe.constraint else FREE)
    if recipe.tracks:
        forest.merge(track_edges(window))
    forest.inherit(names)
    forest.merge(voxel_edges(window, rgb=recipe.paper), SCALE, LEAST_AREA * len(window.images))
    return forest.partition()


def _voxel_layers(window: Window, recipe: RegionRecipe) -> np.ndarray:
    layer = np.full(math.prod(window.shape), FREE, np.int16)
    layer[window.track_voxels] = recipe.track_layers(window.tracks)[window.tracks.track]
    return layer


def track_edges(window: Window) -> Edges:
    """An edge of zero weight from each point of a track to its next."""
    points = np.flatnonzero(np.diff(window.tracks.track) == 0)
    return Edges.sorted(window.track_voxels[points[:, None] + (0, 1)], np.zeros(1), len(points))


def voxel_edges(window: Window, rgb: bool) -> Edges:
    """An edge weighs the distance between its voxels' colours and velocities.

    Each frame's edges are sorted by themselves, within the processor's cache, into a run for each weight.
    """
    frames, height, width = window.shape
    # NumPy makes the large array, since it asks for huge pages and numba does not.
    ends, counts = np.empty((frames * height * width * WAYS, 2), np.uint32), np.empty((frames, ABSENT), np.int64)
    offsets, filled = NEIGHBOURS @ (width, 1), 0
    for frame, (weights, successors) in enumerate(_weighed_frames(window, rgb)):
        counts[frame] = _sort(weights, successors, offsets, frame * height * width, ends[filled:])
        filled += counts[frame].sum()
    return Edges.sorted(ends[:filled], np.nonzero(counts)[1] / STEPS_PER_UNIT, counts[counts > 0])


def _weighed_frames(window: Window, rgb: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame's rounded weights, (WAYS, pixels), and the pixels of the next frame that the flow takes its own to."""
    frames, height, width = window.shape
    descriptors = (_descriptors(window, frame, rgb) for frame in range(frames))
    for present, later in pairwise(chain(descriptors, [None])):
        weights, successors = np.full((WAYS, height, width), ABSENT, np.uint16), np.zeros(height * width, np.uint32)
        _weigh_in_space(present, weights)
        if later is not None:
            _weigh_in_time(present, later, weights[-1], successors)
        yield weights.reshape(WAYS, -1), successors


def _descriptors(window: Window, frame: int, rgb: bool) -> np.ndarray:
    """(CHANNELS, height, width): colour, then velocity along x and y."""
    image = window.images[frame] if rgb else lab(window.images[frame])
    colour = cv2.GaussianBlur(image.astype(np.float32), (0, 0), SMOOTHING)
    return np.stack([*cv2.split(colour), *cv2.split(VELOCITY_WEIGHT * window.velocity(frame))])


@compiled(fastmath=True)
def _weigh_in_space(frame: np.ndarray, weights: np.ndarray) -> None:
    _, height, width = frame.shape
    for way in range(len(NEIGHBOURS)):
        down, right = NEIGHBOURS[way, 0], NEIGHBOURS[way, 1]
        for row in range(height - down):
            for column in range(max(0, -right), width - max(0, right)):
                weights[way, row, np.uint64(column)] = _weight(frame, row, column, frame, row + down, column + right)


@compiled(fastmath=True)
def _weigh_in_time(frame: np.ndarray, later: np.ndarray, weights: np.ndarray, successors: np.ndarray) -> None:
    _, height, width = frame.shape
    for row in range(height):
        for column in range(width):
            x = column + int(np.rint(frame[3, row, column] / VELOCITY_WEIGHT))
            y = row + int(np.rint(frame[4, row, column] / VELOCITY_WEIGHT))
            if 0 <= y < height and 0 <= x < width:
                weights[row, column] = _weight(frame, row, column, later, y, x)
                successors[row * width + column] = y * width + x


@compiled(fastmath=True, inline="always")
def _weight(one: np.ndarray, row: int, column: int, other: np.ndarray, y: int, x: int) -> int:
    """Columns are made unsigned: a test for a negative index would keep a row's loop from being vectorised."""
    total = np.float32(0)
    for channel in range(CHANNELS):
        total += (one[channel, row, np.uint64(column)] - other[channel, y, np.uint64(x)]) ** 2
    return min(int(STEPS_PER_UNIT * np.sqrt(total) + 0.5), ABSENT - 1)


@compiled()
def _sort(weights: np.ndarray, successors: np.ndarray, offsets: np.ndarray, start: int, ends: np.ndarray) -> np.ndarray:
    """A counting sort into `ends` of the edges of the frame that begins at voxel `start`. Returns the counts."""
    pixels = len(successors)
    counts, place = np.zeros(ABSENT + 1, np.uint32), np.empty((pixels, WAYS), np.uint32)
    for pixel in range(pixels):
        for way in range(WAYS):
            place[pixel, way] = counts[weights[way, pixel]]
            counts[weights[way, pixel]] = place[pixel, way] + 1
    lighter = np.cumsum(counts) - counts
    for pixel in range(pixels):
        for way in range(WAYS):
            place[pixel, way] += lighter[weights[way, pixel]]
    for pixel in range(pixels):
        for way in range(WAYS):
            other = pixel + offsets[way] if way < len(NEIGHBOURS) else pixels + successors[pixel]
            ends[place[pixel, way], 0], ends[place[pixel, way], 1] = start + pixel, start + other
    return counts[:ABSENT]
