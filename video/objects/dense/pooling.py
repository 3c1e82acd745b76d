"""Ways to pool a value of the nodes: over a frame's neighbours, along the flow, and over like colours."""

from functools import cached_property

import cv2
import numpy as np
from scipy import sparse

from vidstate.models.mrf_terms import grid_edges
from vidstate.video.objects.dense.mosaic import BACK, ONWARD, Mosaic
from vidstate.video.objects.tracks.flow import length

Cues = dict[str, np.ndarray]

CONTRAST = 16.0  # the difference in colour that halves the likeness of two nodes
COLOUR_BIN, ROUGHNESS_BIN = 9.0, 0.6
PLACE_BINS, PERIOD = 8, 8  # across the picture; frames


def around(mosaic: Mosaic, values: np.ndarray, weights: np.ndarray, cells: float) -> np.ndarray:
    """The weighted mean within about so many cells, which falls to 0 where there is no weight."""
    stack = np.dstack([values.reshape(*mosaic.shape, -1) * weights[..., None], weights]).astype(np.float32)
    blurred = np.stack([cv2.GaussianBlur(grid, (0, 0), cells) for grid in mosaic.as_grids(stack)])
    return (blurred[..., :-1] / (blurred[..., -1:] + 0.01)).reshape(values.shape)


def likeness(difference: np.ndarray, scale: float | np.ndarray = CONTRAST) -> np.ndarray:
    return 1 / (1 + (length(difference) / scale) ** 2)


class Pools:
    """What does not depend on the values is worked out once."""

    def __init__(self, mosaic: Mosaic) -> None:
        self.mosaic, self.neighbours = mosaic, grid_edges(*mosaic.grid)

    def across(self, values: np.ndarray) -> np.ndarray:
        """(frames, pairs of neighbours, ...): the differences within each frame."""
        return values[:, self.neighbours[:, 0]] - values[:, self.neighbours[:, 1]]

    @cached_property
    def same_colour(self) -> np.ndarray:
        return likeness(self.across(self.mosaic.colour))

    @cached_property
    def same_motion(self) -> np.ndarray:
        """Against the usual difference between neighbours in that frame."""
        differences = [self.across(passage.motion) for passage in self.mosaic.ways]
        return np.minimum(*(likeness(d, 0.1 + length(d).mean(axis=1, keepdims=True)) for d in differences))

    @cached_property
    def same_thing(self) -> list[np.ndarray]:
        """For each way, how like each node is to the one that it goes to."""
        colour = self.mosaic.colour
        return [likeness(self.mosaic.reached(way, colour) - colour, 1.5 * CONTRAST) for way in (ONWARD, BACK)]

    @cached_property
    def edges(self) -> np.ndarray:
        """The neighbours in all frames, as flat indices."""
        frames, cells = self.mosaic.shape
        return (self.neighbours + cells * np.arange(frames)[:, None, None]).reshape(-1, 2)

    @cached_property
    def _walk(self) -> sparse.csr_array:
        count, likenesses = np.prod(self.mosaic.shape), (self.same_colour * self.same_motion) ** 1.5
        links = sparse.csr_array((likenesses.ravel(), tuple(self.edges.T)), (count, count))
        links = links + links.T + 0.1 * sparse.eye_array(count, dtype=np.float32)
        return sparse.diags_array(1 / links.sum(axis=1)) @ links

    def over_surface(self, values: np.ndarray, steps: int) -> np.ndarray:
        """The mean where a random walk ends, which keeps to neighbours of like colour and motion."""
        flat = values.ravel()
        for _ in range(steps):
            flat = self._walk @ flat
        return flat.reshape(values.shape)

    def along_flow(self, values: np.ndarray, way: int, memory: float) -> np.ndarray:
        """The mean over the nodes that each one goes on to. Each frame counts `memory` times the one before."""
        totals, weights = values.astype(np.float32), np.ones(values.shape, np.float32)
        targets, kept = self.mosaic.ways[way].target, memory * np.sqrt(self.same_thing[way])
        frames = list(enumerate(self.mosaic.beyond(way).tolist()))
        for frame, other in (frames[::-1] if way == ONWARD else frames)[1:]:
            totals[frame] += kept[frame] * totals[other, targets[frame]]
            weights[frame] += kept[frame] * weights[other, targets[frame]]
        return totals / weights

    @cached_property
    def looks(self) -> "Histogram":
        """By colour and roughness, over the whole clip."""
        return Histogram(np.dstack([self.mosaic.colour / COLOUR_BIN, self.mosaic.roughness / ROUGHNESS_BIN]))

    @cached_property
    def local_looks(self) -> "Histogram":
        """By colour, place and time."""
        mosaic = self.mosaic
        times = np.broadcast_to(np.arange(mosaic.shape[0])[:, None] / PERIOD, mosaic.shape)
        return Histogram(
            np.dstack([times, mosaic.colour / (1.5 * COLOUR_BIN), PLACE_BINS * mosaic.xy / mosaic.size.max()])
        )


class Histogram:
    """Only the bins that hold a node are kept, so any number of dimensions is affordable."""

    def __init__(self, points: np.ndarray) -> None:
        index = (points - points.min(axis=(0, 1))).astype(np.int64).reshape(-1, points.shape[2]) + 1
        sides = index.max(axis=0) + 2
        keys, self._bin = np.unique(np.ravel_multi_index(tuple(index.T), sides), return_inverse=True)
        strides = sides.prod() // np.cumprod(sides)
        self._beside = []
        for stride in strides:
            beside = keys + np.array([[-stride], [stride]])
            found = np.searchsorted(keys, beside).clip(max=len(keys) - 1)
            self._beside.append(np.where(keys[found] == beside, found, -1))

    def bins(self, nodes: np.ndarray) -> np.ndarray:
        """The bin of each of these flat indices."""
        return self._bin[nodes]

    def total(self, values: np.ndarray) -> np.ndarray:
        """At each node, the sum of the values in its bin, and at a discount in those around."""
        totals = np.bincount(self._bin, values.ravel())
        for beside in self._beside:
            totals = totals + 0.5 * np.append(totals, 0)[beside].sum(axis=0)
        return totals[self._bin].reshape(values.shape).astype(np.float32)
