"""The settings with which frames become observations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vidstate.video.activities.events.blobs import EVENT_COLUMNS
from vidstate.video.activities.events.colour import COLOUR_COLUMNS, ColourHistograms
from vidstate.video.activities.events.detector import Detector
from vidstate.video.activities.events.opening import Glimpses
from vidstate.video.activities.events.paper_events import PaperDetector
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.surprise import SurpriseDetector
from vidstate.video.activities.events.zones import Zone, ZoneLike, listed, read_zone, watched_pixels
from vidstate.video.media.frames import Size, fit_size

ANALYSED_PIXELS = 320 * 240  # the paper's picture
LEAST_SIDE = 16  # pixels, for the filters to have room
ANALYSED_RATE = 10.0  # frames a second, at most


@dataclass(frozen=True)
class FrontEnd:
    """How a camera's frames are read. A scene keeps it, so that later recordings are read in the same way."""

    frame_size: Size  # the camera's own picture, in whose pixels the zones are given
    size: Size  # as analysed
    rate: float = ANALYSED_RATE
    features: str = "events"
    paper: bool = False
    watch: tuple[Zone, ...] = ()
    ignore: tuple[Zone, ...] = ()
    sensitivity: float = 1.0  # 2 halves the contrast that makes an event
    min_size: float | None = None  # the side of the smallest thing that counts, in the camera's own pixels
    constants: Sight = Sight()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if not 0 < self.sensitivity < math.inf:
            raise ValueError(f"the sensitivity must be a finite number above zero, not {self.sensitivity}")
        if self.min_size is not None and not 0 < self.min_size < math.inf:
            raise ValueError(f"the least size must be a finite number of pixels above zero, not {self.min_size}")

    @classmethod
    def for_camera(cls, frame_size: Size, features: str = "events", paper: bool = False) -> "FrontEnd":
        width, height = (max(side, LEAST_SIDE) for side in fit_size(frame_size, ANALYSED_PIXELS))
        return cls(frame_size, (width, height), features=features, paper=paper)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of an observation's rows."""
        return COLOUR_COLUMNS if self.features == "colour" else EVENT_COLUMNS

    @property
    def is_default(self) -> bool:
        """Whether its detector is the default one, and neither the paper's nor colour histograms."""
        return self.features == "events" and not self.paper

    def with_zones(self, frame_size: Size, watch: Sequence[ZoneLike], ignore: Sequence[ZoneLike]) -> "FrontEnd":
        """With zones given in the pixels of a picture of `frame_size`. Each kind replaces any of its kind before."""
        scale = np.divide(self.frame_size, frame_size)

        def read(zones: Sequence[ZoneLike]) -> tuple[Zone, ...]:
            return tuple(tuple((read_zone(zone, frame_size) * scale).ravel().tolist()) for zone in listed(zones))

        changed = replace(self, watch=read(watch) or self.watch, ignore=read(ignore) or self.ignore)
        changed.watched()  # refuses zones that leave nothing
        return changed

    def watched(self) -> np.ndarray:
        return watched_pixels(self.watch, self.ignore, self.frame_size, self.size)

    def detector(self, glimpses: Glimpses | None = None) -> Detector:
        """A fresh one. With `glimpses` of what is to come, it can tell someone at work from the start from scenery."""
        if self.features == "colour":
            return ColourHistograms(self.watched())
        if self.paper:
            return PaperDetector(self.watched())
        return self.default_detector(glimpses)

    def default_detector(self, glimpses: Glimpses | None = None) -> SurpriseDetector:
        shrinkage = math.prod(self.size) / math.prod(self.frame_size)
        least_area = None if self.min_size is None else self.min_size * self.min_size * shrinkage
        return SurpriseDetector(self.watched(), self.constants, self.sensitivity, least_area, glimpses)
