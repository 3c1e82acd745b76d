"""The finest regions: each voxel is joined to 8 neighbours in space, and to one in time along the flow."""

import math

import cv2
import numba
import numpy as np

from vidstate.video.spacetime.merging import FREE, Edges, Forest, Partition
from vidstate.video.spacetime.recipe import Recipe
from vidstate.video.spacetime.windows import Window

SMOOTHING = 0.5  # pixels of blur, against noise
VELOCITY_WEIGHT = 1.5  # a pixel a frame counts as this many units of colour
CHANNELS = 5  # three of colour and two of velocity
SCALE = 60.0  # Felzenszwalb and Huttenlocher's k
LEAST_AREA = 6  # pixels, averaged over the window's frames
STEPS_PER_UNIT = 2  # weights are rounded to these, so that they sort in linear time
ABSENT = 2**16 - 1  # the rounded weight of an edge that leaves the window
NEIGHBOURS = np.array([(0, 1), (1, -1), (1, 0), (1, 1)])  # rows and columns; the other four are these reversed
NO_NAMES = np.zeros(0, np.int32)


def lab(image: np.ndarray) -> np.ndarray:
    """Lab as bytes: lightness from 0 to 255, and the other two about 128."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2Lab)


def finest_regions(window: Window, recipe: Recipe, names: np.ndarray = NO_NAMES) -> Partition:
    """`names` are those that the pixels of the first frame inherit from an earlier window."""
    voxels = math.prod(window.shape)
    forest = Forest(np.ones(voxels, np.int32), np.full(voxels, FREE, np.int16))
    if recipe.constraint:
        forest.layer[window.track_voxels] = recipe.track_layers(window.tracks)[window.tracks.track]
    if recipe.tracks:
        forest.merge(track_edges(window))
    forest.inherit(names)
    forest.merge(voxel_edges(window, rgb=recipe.paper), SCALE, LEAST_AREA * len(window.images))
    return forest.partition()


def track_edges(window: Window) -> Edges:
    """An edge of zero weight from each point of a track to its next."""
    points = np.flatnonzero(np.diff(window.tracks.track) == 0)
    return Edges.sorted(window.track_voxels[points], window.track_voxels[points + 1], np.zeros(len(points)))


def voxel_edges(window: Window, rgb: bool) -> Edges:
    """An edge weighs the distance between its voxels' colours and velocities."""
    descriptors = np.empty((*window.shape, CHANNELS), np.float32)
    for frame, image in enumerate(window.images):
        descriptors[frame, ..., :3] = cv2.GaussianBlur((image if rgb else lab(image)).astype("f"), (0, 0), SMOOTHING)
        descriptors[frame, ..., 3:] = VELOCITY_WEIGHT * window.velocity(frame)
    # NumPy makes the large arrays, since it asks for huge pages and numba does not.
    weights = np.empty((math.prod(window.shape), len(NEIGHBOURS) + 1), np.uint16)
    successors, counts = np.empty(len(weights), np.int32), np.zeros(ABSENT + 1, np.int64)
    _weigh(descriptors, weights, successors, counts)
    del descriptors
    weight = np.repeat(np.arange(ABSENT, dtype=np.float32) / STEPS_PER_UNIT, counts[:ABSENT])
    edges = Edges(np.empty(len(weight), np.int32), np.empty(len(weight), np.int32), weight)
    _sort(weights, successors, NEIGHBOURS @ (window.shape[2], 1), np.cumsum(counts) - counts, edges.first, edges.second)
    return edges


@numba.njit(cache=True, fastmath=True)
def _weigh(descriptors: np.ndarray, weights: np.ndarray, successors: np.ndarray, counts: np.ndarray) -> None:
    """Fill in each voxel's five rounded weights, the last for time; where the flow takes it; and their counts."""
    frames, height, width, _ = descriptors.shape
    flat = descriptors.reshape(-1, CHANNELS)
    for voxel, (frame, row, column) in enumerate(np.ndindex(frames, height, width)):
        for way in range(len(NEIGHBOURS) + 1):
            if way < len(NEIGHBOURS):
                t, y, x = frame, row + NEIGHBOURS[way, 0], column + NEIGHBOURS[way, 1]
            else:
                right, down = flat[voxel, 3] / VELOCITY_WEIGHT, flat[voxel, 4] / VELOCITY_WEIGHT
                t, y, x = frame + 1, row + int(np.rint(down)), column + int(np.rint(right))
            successors[voxel] = other = (t * height + y) * width + x
            rounded = ABSENT
            if t < frames and 0 <= y < height and 0 <= x < width:
                total = np.float32(0)
                for channel in range(CHANNELS):
                    total += (flat[voxel, channel] - flat[other, channel]) ** 2
                rounded = min(int(STEPS_PER_UNIT * np.sqrt(total) + 0.5), ABSENT - 1)
            weights[voxel, way] = rounded
            counts[rounded] += 1


@numba.njit(cache=True)
def _sort(
    weights: np.ndarray,
    successors: np.ndarray,
    offsets: np.ndarray,
    place: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """A counting sort into `first` and `second`. `place` is where the edges of each weight begin."""
    for voxel in range(len(weights)):
        for way in range(len(offsets) + 1):
            rounded = weights[voxel, way]
            if rounded != ABSENT:
                first[place[rounded]] = voxel
                second[place[rounded]] = voxel + offsets[way] if way < len(offsets) else successors[voxel]
                place[rounded] += 1
