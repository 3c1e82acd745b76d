"""The two ways to carry a mask through one shot: by whole regions, as in the paper, or frame by frame with an MRF."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

import cv2
import numpy as np

from vidstate.video.objects.masks.odds import painted
from vidstate.video.objects.masks.parts import split
from vidstate.video.objects.masks.propagator import follow
from vidstate.video.objects.masks.shots import first_shot, shrunk
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.stitching import stitch
from vidstate.video.objects.regions.windows import windows

# From frames and the mask of the first, to the masks of the others, up to the first cut.
Rule = Callable[[Iterable[np.ndarray], np.ndarray], Iterator[np.ndarray]]

RULE_REGIONS = 100  # the paper's rule takes the level with about this many regions in the marked frame


def by_regions(images: Iterable[np.ndarray], mask: np.ndarray, paper: bool) -> Iterator[np.ndarray]:
    shot = takewhile(lambda window: window.continues or window.start == 0, windows(map(shrunk, images)))
    found = stitch(shot, RegionRecipe(constraint=paper, paper=paper))
    chosen = found.select(mask, found.level_with(RULE_REGIONS))
    for frame in range(1, len(found.labels)):
        yield chosen[found.at(frame, mask.shape)]


def by_mrf(images: Iterable[np.ndarray], mask: np.ndarray) -> Iterator[np.ndarray]:
    parts, ids = split(mask)
    for still, odds in follow(first_shot(images), parts):
        yield cv2.LUT(painted(odds, still.fine.shape, mask.shape), np.resize(ids, 256))
