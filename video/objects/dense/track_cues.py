"""Evidence that a node moves, from the tracks that pass through it."""

from collections.abc import Callable

import numpy as np

from vidstate.video.media.frames import Video
from vidstate.video.objects.dense.camera import fit_camera, quadratic_inputs
from vidstate.video.objects.dense.mosaic import ONWARD, MosaicMaker, bytes_per_frame
from vidstate.video.objects.dense.motion_cues import outlying
from vidstate.video.objects.dense.pooling import Cues, Pools
from vidstate.video.objects.tracks.flow import length
from vidstate.video.objects.tracks.point_tracks import Tracks
from vidstate.video.objects.tracks.tracking import follow, working_steps

DRIFT_STEPS = 8  # each way; ripples and swaying leaves get nowhere in that time


class Pins:
    """Tracks, in the mosaic's pixels, pinned to its nodes."""

    def __init__(self, tracks: Tracks, pools: Pools) -> None:
        self.tracks, self.pools, mosaic = tracks, pools, pools.mosaic
        self.node = np.empty(len(tracks.xy), np.int64)  # (points,) flat
        for frame, points in enumerate(tracks.by_step):
            self.node[points] = mosaic.cells_at(frame, tracks.xy[points]).astype(int) + frame * mosaic.shape[1]

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """The sum of the points' values in each node."""
        shape = self.pools.mosaic.shape
        return np.bincount(self.node, values, shape[0] * shape[1]).reshape(shape).astype(np.float32)

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of the points' values. A node with no points follows its surface."""
        total, weight = (self.total(each) for each in (values * weights, weights))
        total, weight = (each + 0.2 * self.pools.over_surface(each, 4) for each in (total, weight))
        return total / (weight + 1e-3)

    def of_tracks(self, values: np.ndarray) -> np.ndarray:
        """(tracks,): the mean of the nodes' values along each track."""
        return np.bincount(self.tracks.track, values.ravel()[self.node], len(self.tracks)) / self.tracks.lengths


def pin_clip(clip: Video, progress: Callable[[float], None] | None = None) -> Pins:
    """A clip's tracks and superpixels, from one pass over it."""
    steps, maker = working_steps(clip, progress, other_bytes=bytes_per_frame(clip)), MosaicMaker.for_clip(clip)
    tracks = follow(maker.passing(steps), bending=True)
    return Pins(tracks, Pools(maker.mosaic()))


def track_cues(pins: Pins, stillness: np.ndarray) -> Cues:
    tracks, mosaic = pins.tracks, pins.pools.mosaic
    maps, moves = fit_camera(mosaic, ONWARD, stillness), np.diff(tracks.xy, axis=0, append=0).astype(np.float32)
    for frame, points in enumerate(tracks.by_step):
        moves[points] -= quadratic_inputs(tracks.xy[points], mosaic.size) @ maps[frame]
    moves[tracks.starts[1:] - 1] = 0
    place, points = np.cumsum(moves, axis=0, dtype=float) - moves, np.arange(len(moves))
    first = np.maximum(points - DRIFT_STEPS, tracks.starts[tracks.track])
    last = np.minimum(points + DRIFT_STEPS, tracks.starts[tracks.track + 1] - 1)
    drift = length(place[last] - place[first]) / np.maximum(last - first, 1)
    return outlying("track drift", pins.mean(drift, np.sqrt(last - first)), stillness)
