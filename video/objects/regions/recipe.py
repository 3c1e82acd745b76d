"""Which of the cues from tracks a hierarchy of regions uses."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from vidstate.video.objects.regions.merging import FREE
from vidstate.video.objects.tracks.point_tracks import Tracks

Grouping = Literal["mrf", "spectral"]  # the `method` of `layers`

FEWEST_TRACKS = 20  # to look for layers in
CONFIDENT = 0.9  # the probability from which a track's layer counts


@dataclass(frozen=True)
class RegionRecipe:
    tracks: bool = True  # edges of zero weight along tracks
    constraint: bool = False  # no merge between layers
    paper: bool = False
    grouping: Grouping = "mrf"

    def __post_init__(self) -> None:
        if self.grouping not in get_args(Grouping):
            raise ValueError(f"the grouping must be one of {', '.join(get_args(Grouping))}, not {self.grouping!r}")

    def track_layers(self, tracks: Tracks) -> np.ndarray:
        """Each track's layer. One wrong track walls off its surroundings, so only the paper counts doubtful ones."""
        from vidstate.video.objects.layers.layering import layers  # it imports JAX, which regions need for nothing else

        if len(tracks) < FEWEST_TRACKS:
            return np.full(len(tracks), FREE)
        found = layers(tracks, method=self.grouping, paper=self.paper and self.grouping == "mrf")
        return found.layer if self.paper else np.where(found.confidence < CONFIDENT, FREE, found.layer)
