"""Long-range evidence for a mask: what the regions, the tracks and their layers were labelled in earlier frames."""

import cv2
import numpy as np

from vidstate.video.objects.regions.merging import FREE
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.voxel_graph import finest_regions
from vidstate.video.objects.regions.windows import Window

MEMORY = 0.9  # the share of a region's votes that lasts to the next frame
GIVEN_VOTES = 10.0  # a window's first frame counts as this many
REGION_DOUBT = 30.0  # pixels' worth of votes, below which a region says little
TRACK_SPREAD = 2.0  # pixels over which a track's vote is blurred
TRACK_DOUBT = 0.02  # votes a pixel, likewise
LAYER_DOUBT = 0.02  # a share of a label's tracks, likewise
MATURE = 10  # frames after which a track's label counts in full
LAYERED_POINTS = 2500  # in a frame, about: layers are found in a sample of the tracks, which favours long ones


class Votes:
    """The votes within one window. `regions` is (frames, height, width), and `layer` each track's, or FREE."""

    def __init__(self, window: Window, regions: np.ndarray, layer: np.ndarray, first: np.ndarray) -> None:
        self._window, self._regions, self._layer = window, regions, layer
        self._by_region = np.zeros((regions.max() + 1, first.shape[2]))
        self._by_track = np.zeros((len(layer), first.shape[2]))
        self._age = np.zeros(len(layer))
        self.record(0, first, GIVEN_VOTES)

    @classmethod
    def gather(cls, window: Window, first: np.ndarray) -> "Votes":
        """Find a window's regions and layers. `first` is its first frame's probabilities of labels."""
        tracks, recipe = window.tracks, RegionRecipe()
        chances = tracks.lengths * LAYERED_POINTS * len(window.images) / max(np.sum(tracks.lengths**2), 1)
        sampled, layer = np.random.default_rng(0).random(len(tracks)) < chances, np.full(len(tracks), FREE)
        layer[sampled] = recipe.track_layers(tracks.select(sampled))
        return cls(window, finest_regions(window, recipe).region.reshape(window.shape), layer, first)

    def record(self, frame: int, belief: np.ndarray, weight: float = 1.0) -> None:
        """Count a frame's probabilities of labels. A track keeps those of the frame in which it starts."""
        self._by_region *= MEMORY
        for label, votes in enumerate(self._by_region.T):
            votes += weight * np.bincount(self._regions[frame].ravel(), belief[..., label].ravel(), len(votes))
        tracks, pixels = self._points(frame)
        is_new = self._age[tracks] == 0
        self._by_track[tracks[is_new]] = belief.reshape(-1, belief.shape[2])[pixels[is_new]]
        self._age[tracks] += weight

    def scores(self, frame: int) -> dict[str, np.ndarray]:
        """Each kind of vote as (height, width, labels), from 0 to 1."""
        tracks, pixels = self._points(frame)
        by_region = _shares(self._by_region, REGION_DOUBT).astype(np.float32).take(self._regions[frame], axis=0)
        by_track = self._by_track[tracks] * np.minimum(self._age[tracks, None] / MATURE, 1)
        by_layer = self._layer_shares()[self._layer[tracks]] * (self._layer[tracks, None] != FREE)
        is_given = (self._window.tracks.step[self._window.tracks.starts[tracks]] == 0) & (not self._window.continues)
        return {
            "regions": by_region,
            "given tracks": self._spread(pixels, by_track * is_given[:, None]),
            "tracks": self._spread(pixels, by_track),
            "layers": self._spread(pixels, by_layer),
        }

    def _points(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The tracks in a frame, and their flat pixels."""
        points = self._window.tracks.by_step[frame]
        return self._window.tracks.track[points], self._window.track_voxels[points] % self._regions[0].size

    def _layer_shares(self) -> np.ndarray:
        """(layers, labels): which labels favour each layer. One that shares the background's layer loses nothing."""
        votes, layered = np.zeros((self._layer.max(initial=0) + 1, self._by_track.shape[1])), self._layer != FREE
        np.add.at(votes, self._layer[layered], (self._by_track * self._age[:, None])[layered])
        return _shares(_shares(votes.T, 1).T, LAYER_DOUBT)

    def _spread(self, pixels: np.ndarray, votes: np.ndarray) -> np.ndarray:
        canvas = np.zeros((votes.shape[1], self._regions[0].size), np.float32)
        canvas[:, pixels] = votes.T
        blurred = np.array([cv2.GaussianBlur(c.reshape(self._regions[0].shape), (0, 0), TRACK_SPREAD) for c in canvas])
        return np.moveaxis(blurred / (blurred.sum(axis=0) + TRACK_DOUBT), 0, 2)


def _shares(votes: np.ndarray, doubt: float) -> np.ndarray:
    return votes / (votes.sum(axis=1, keepdims=True) + doubt)
