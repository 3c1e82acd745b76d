"""The region graph of Grundmann et al. (2010): histograms of colour and motion, compared by χ² between neighbours."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage, sparse

from vidstate.inference.runtime.numba_kernels import compiled
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.voxel_graph import lab
from vidstate.video.objects.regions.warping import camera_flow, speed, warp
from vidstate.video.objects.regions.windows import Window

LIGHTNESS_BINS, CHROMA_BINS = 8, 7  # the histogram of colour is joint over L, a and b
CHROMA_UNIT = 4.0  # the width of the middle bin of a and b, about; each further bin is twice as wide
MOTION_BINS, MOTION_UNIT = 9, 0.5  # likewise along x and y, in pixels a frame
MOTION_FRAMES = 6  # motion changes, so it has a histogram for each period of this many frames
DRIFT_BINS, DRIFT_UNIT = 6, 0.25  # likewise for the speeds of tracks
BIN_BLUR = 0.5  # bins, so that their borders do not matter
LEAPS = (4, 8)  # frames for which motion is continued, to find a thing again beyond what hides it
LEAP_SPACING = 4  # pixels between the points that leap


class RegionGraph(NamedTuple):
    """Histograms are (regions, periods, bins) and hold counts, so merging regions adds them up."""

    size: np.ndarray  # in voxels
    colour: np.ndarray
    motion: np.ndarray  # against the camera
    drift: np.ndarray  # of the points of tracks: their tracks' net speeds against the camera
    pairs: np.ndarray  # (2, edges): the regions that are neighbours

    @property
    def speed(self) -> np.ndarray:
        """Histograms of how fast regions move, whatever the direction and the period."""
        outermost = MOTION_BINS // 2
        rings = np.hypot(*(np.indices((MOTION_BINS, MOTION_BINS)).reshape(2, -1) - outermost))
        in_ring = np.minimum(rings.round(), outermost)[:, None] == np.arange(outermost + 1)
        return (self.motion.sum(axis=1) @ in_ring)[:, None]

    def distance(self, histograms: np.ndarray) -> np.ndarray:
        """χ², from 0 to 1, across each edge."""
        return chi_squared(histograms, self.pairs[0], self.pairs[1])

    def coarsened(self, region: np.ndarray) -> "RegionGraph":
        """The graph after each node has joined its `region`."""
        members = sparse.csc_array((np.ones(len(region), np.int8), region, np.arange(len(region) + 1)))
        colour, motion, drift = (
            (members @ counts.reshape(len(counts), -1)).reshape(-1, *counts.shape[1:])
            for counts in (self.colour, self.motion, self.drift)
        )
        return RegionGraph(members @ self.size, colour, motion, drift, _distinct(*region[self.pairs]))


def region_graph(window: Window, labels: np.ndarray, recipe: RegionRecipe) -> RegionGraph:
    """The graph of `labels`, which are (frames, height, width) and numbered from 0."""
    count, periods = labels.max() + 1, -(-len(labels) // MOTION_FRAMES)
    colour = np.zeros((count, 1, LIGHTNESS_BINS, CHROMA_BINS, CHROMA_BINS), np.float32)
    motion = np.zeros((count, periods, MOTION_BINS, MOTION_BINS), np.float32)
    drift = np.zeros((count, 1, DRIFT_BINS), np.float32)
    cameras, pairs = [camera_flow(window.velocity(frame)) for frame in range(len(labels))], []
    for frame, image in enumerate(map(lab, window.images)):
        lightness = image[..., 0] // (256 // LIGHTNESS_BINS)
        chroma = _widening_bins(image[..., 1:] - np.float32(128), CHROMA_UNIT, CHROMA_BINS)
        _tally(colour, labels[frame], 0, lightness, *chroma)
        velocity = _widening_bins(window.velocity(frame) - cameras[frame], MOTION_UNIT, MOTION_BINS)
        _tally(motion, labels[frame], frame // MOTION_FRAMES, *velocity)
        pairs += [_distinct(*sides) for sides in _neighbours(window, labels, frame, () if recipe.paper else LEAPS)]
    if recipe.tracks and len(window.tracks):
        bins = _widening_bins(_track_drifts(window, cameras), DRIFT_UNIT, 2 * DRIFT_BINS - 1)[0] - (DRIFT_BINS - 1)
        _tally(drift, labels.ravel()[window.track_voxels], 0, bins[window.tracks.track])
    colour, motion, drift = map(_blurred, (colour, motion, drift))
    return RegionGraph(np.bincount(labels.ravel()), colour, motion, drift, _distinct(*np.hstack(pairs)))


@compiled(fastmath=True)
def chi_squared(histograms: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean over the periods that two regions share, each weighted by the lesser count; 0 if they share none."""
    distances, totals = np.zeros(len(first)), np.zeros(histograms.shape[:2], np.float32)
    for region, period, index in np.ndindex(histograms.shape):
        totals[region, period] += histograms[region, period, index]
    for edge in range(len(first)):
        a, b, shared = first[edge], second[edge], 0.0
        for period in range(histograms.shape[1]):
            weight = min(totals[a, period], totals[b, period])
            if weight > 0:
                distance = 0.0
                for index in range(histograms.shape[2]):
                    p = histograms[a, period, index] / totals[a, period]
                    q = histograms[b, period, index] / totals[b, period]
                    distance += (p - q) ** 2 / (p + q + 1e-12)
                distances[edge] += weight * distance / 2
                shared += weight
        if shared:
            distances[edge] /= shared
    return distances


def _track_drifts(window: Window, cameras: list[np.ndarray]) -> np.ndarray:
    """(tracks, 1): each track's net speed against the camera. Unlike flow, it is sharp at borders and hardly noisy."""
    tracks, drifts = window.tracks, np.zeros((len(window.tracks), 2))
    for points, camera in zip(tracks.by_step, cameras, strict=True):
        moving = points[tracks.later(points, 1) >= 0]
        columns, rows = tracks.xy[moving].round().astype(int).T
        drifts[tracks.track[moving]] += tracks.xy[moving + 1] - tracks.xy[moving] - camera[rows, columns]
    return (speed(drifts) / (tracks.lengths - 1))[:, None]


def _widening_bins(vectors: np.ndarray, unit: float, count: int) -> np.ndarray:
    """The bins of each component, that axis first. Zero is in the middle bin."""
    rings = np.minimum(np.round(np.log2(1 + np.abs(vectors) / unit)), count // 2)
    return np.moveaxis(count // 2 + np.copysign(rings, vectors), -1, 0).astype(np.intp)


def _tally(histograms: np.ndarray, *index: np.ndarray | int) -> None:
    np.add.at(histograms.reshape(-1), np.ravel_multi_index(index, histograms.shape).ravel(), np.float32(1))


def _blurred(histograms: np.ndarray) -> np.ndarray:
    """Also lays the bins out along one axis."""
    blurred = ndimage.gaussian_filter(histograms, BIN_BLUR, axes=range(2, histograms.ndim))
    return blurred.reshape(*histograms.shape[:2], -1)


def _neighbours(
    window: Window, labels: np.ndarray, frame: int, leaps: tuple[int, ...]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The regions at the two ends of edges: down, across, one frame back along the flow, and each leap forward."""
    present, leaping = labels[frame], np.s_[::LEAP_SPACING, ::LEAP_SPACING]
    yield present[:-1], present[1:]
    yield present[:, :-1], present[:, 1:]
    if frame:
        yield present, warp(labels[frame - 1], window.steps[frame - 1].backward, cv2.INTER_NEAREST)
    for leap in leaps:
        if frame + leap < len(labels):
            yield (
                present[leaping],
                warp(labels[frame + leap], leap * window.velocity(frame), cv2.INTER_NEAREST)[leaping],
            )


def _distinct(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, pairs): each pair of different regions, once."""
    apart = first != second
    first, second = first[apart].astype(np.int64), second[apart]
    keys = np.sort(np.minimum(first, second) << 32 | np.maximum(first, second))
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32))
