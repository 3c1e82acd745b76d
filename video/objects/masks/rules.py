"""The two ways to carry a mask through one shot: by whole regions, as in the paper, or frame by frame with an MRF."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat

import cv2
import numpy as np

from vidstate.video.objects.masks.given import object_ids
from vidstate.video.objects.masks.propagator import Propagator
from vidstate.video.objects.masks.votes import Votes
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.stitching import stitch
from vidstate.video.objects.regions.windows import Window

Rule = Callable[[Iterable[Window], np.ndarray], Iterator[np.ndarray]]  # a shot and its first mask give its later masks

RULE_REGIONS = 100  # the paper's rule takes the level with about this many regions in the marked frame


def by_regions(shot: Iterable[Window], mask: np.ndarray, paper: bool) -> Iterator[np.ndarray]:
    found = stitch(shot, RegionRecipe(constraint=paper, paper=paper))
    chosen = found.select(mask, found.level_with(RULE_REGIONS))
    for frame in range(1, len(found.labels)):
        yield chosen[found.at(frame, mask.shape)]


def by_mrf(shot: Iterable[Window], mask: np.ndarray) -> Iterator[np.ndarray]:
    ids, propagator = [0, *object_ids(mask)], None
    for window in shot:
        if not mask.any():
            yield from repeat(mask, window.settled - 1)
            continue
        if propagator is None:
            propagator = Propagator(window.images[0], _shrunk(mask, ids, window.shape[1:]))
        votes = Votes.gather(window, propagator.belief)
        for frame, step in enumerate(window.steps[: window.settled - 1], 1):
            votes.record(frame, propagator.advance(step, votes.scores(frame)))
            yield _enlarged(propagator.belief, ids, mask.shape)


def _shrunk(mask: np.ndarray, ids: list[int], shape: tuple[int, ...]) -> np.ndarray:
    """(height, width, ids): the share of each pixel that each id covers."""
    areas = ((mask == name).astype(np.float32) for name in ids)
    return np.dstack([cv2.resize(area, shape[::-1], interpolation=cv2.INTER_AREA) for area in areas])


def _enlarged(belief: np.ndarray, ids: list[int], shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's likeliest id. Only one label's probabilities are held at full size at a time."""
    mask, best = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
    for label, name in enumerate(ids):
        probability = cv2.resize(belief[..., label], shape[::-1])
        mask[probability > best] = name
        best = np.maximum(best, probability)
    return mask
