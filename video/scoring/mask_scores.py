"""Regions and propagated masks beside true masks: equation 7 of Lezama et al., and the J and F of DAVIS."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidstate.video.objects.masks.files import as_mask, mask_files, read_mask
from vidstate.video.objects.masks.given import object_ids
from vidstate.video.objects.masks.result import MASKS_FOLDER, Propagation
from vidstate.video.objects.regions.result import Regions, read_regions
from vidstate.video.scoring.mask_matching import first_number, true_ids

LENIENCY = 1.25  # a level with more than this many times the regions asked for is marked down in proportion
BOUNDARY_TOLERANCE = 0.008  # of the picture's diagonal


def score_regions(
    result: Any, truth: Any, count: float = 30, frames: Sequence[int] = (20, 40), first: int | None = None
) -> dict[str, float]:
    """At the level with about `count` regions, J of those mostly inside frame 0's objects: there, and in `frames`.

    These count from the result's first frame. `first` is the truth's number for the first frame of the video.
    """
    found, masks = result if isinstance(result, Regions) else read_regions(Path(result)), _by_frame(truth)
    if first is None:
        first = _regions_first(masks, found) if isinstance(truth, str | os.PathLike) else 0
    masks = {number - first - found.first: mask for number, mask in masks.items()}
    for frame in (0, *frames):
        if frame >= len(found.labels) or frame not in masks:
            lacking = "regions" if frame in masks else "masks"
            raise ValueError(f"equation 7 needs frame {found.first + frame}, which the {lacking} lack")
    level, given = found.level_with(count), _mask(masks[0])[0]
    present, chosen, ids = found.counts()[level], found.select(given, level), _true_objects([given])

    def overlap(frame: int) -> float:
        taken, (true, void) = chosen[found.at(frame, given.shape)], _mask(masks[frame], given.shape)
        return float(np.mean([jaccard((taken == name) & ~void, true == name) for name in ids]))

    later = {f"frame_{frame}": overlap(frame) * min(1, LENIENCY * count / present) for frame in frames}
    return {"regions": present, "coverage": overlap(0), **later, "score": float(np.mean(list(later.values())))}


def score_masks(
    result: Any, truth: Any, frames: Sequence[int] | None = None, first: int | None = None
) -> dict[str, float]:
    """The means over objects and then `frames`: by default, all with a true mask but the result's first and last.

    `first` is the truth's number for the first frame of the video.
    """
    if isinstance(result, str | os.PathLike) and (Path(result) / MASKS_FOLDER).is_dir():
        result = Path(result) / MASKS_FOLDER
    found, named = _by_frame(result), _by_frame(truth)

    def pair(frame: int, number: int) -> tuple[np.ndarray, np.ndarray]:
        """As in DAVIS, what is found in the truth's void counts neither way."""
        taken = _mask(found[frame])[0]
        true, void = _mask(named[number], taken.shape)
        return taken * ~void, true

    def is_same(frame: int, number: int) -> bool:
        taken, true = pair(frame, number)
        return bool(true.any()) and np.array_equal(taken > 0, true > 0)

    if first is None:
        first = first_number(named, found, is_same) if isinstance(truth, str | os.PathLike) else 0
    shared = sorted(frame for frame in found if frame + first in named)
    if frames is None:
        frames = [frame for frame in shared if min(found) < frame < max(found)]
        if gaps := [n - first for n in named if min(found) < n - first < max(found) and n - first not in found]:
            raise ValueError(f"frame {gaps[0]} is not in both the result and the truth")
        if frames and len(shared) < len(named):
            warnings.warn(f"the result has only {len(shared)} of the truth's {len(named)} frames", stacklevel=3)
    if not len(frames):
        raise ValueError("there is no true mask between the first frame and the last")
    if absent := sorted(set(frames) - set(shared)):
        raise ValueError(f"frame {absent[0]} is not in both the result and the truth")
    ids, scores = _true_objects(named[frame + first] for frame in shared), []
    renamed = true_ids((pair(frame, frame + first) for frame in shared), _objects(found.values()), ids)
    for frame in frames:
        taken, true = pair(frame, frame + first)
        taken = renamed[taken]
        scores += [[measure(taken == name, true == name) for measure in (jaccard, boundary_f)] for name in ids]
    return dict(zip("JF", np.mean(scores, axis=0).tolist(), strict=True))


def jaccard(found: np.ndarray, true: np.ndarray) -> float:
    """Intersection over union; 1 if both areas are empty."""
    union = np.count_nonzero(found | true)
    return np.count_nonzero(found & true) / union if union else 1.0


def boundary_f(found: np.ndarray, true: np.ndarray) -> float:
    """The harmonic mean of the shares of each area's outline that lie near the other's (Perazzi et al., 2016)."""
    ours, theirs = _outline(found), _outline(true)
    if not ours.any() or not theirs.any():
        return float(ours.any() == theirs.any())
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*true.shape))
    disc = (np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius).astype(np.uint8)
    precision, recall = (cv2.dilate(b.view(np.uint8), disc)[a].mean() for a, b in ((ours, theirs), (theirs, ours)))
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def _outline(area: np.ndarray) -> np.ndarray:
    """The pixels that differ from the next one to the right, below, or both."""
    padded = np.pad(area, (0, 1), mode="edge")
    return (area != padded[:-1, 1:]) | (area != padded[1:, :-1]) | (area != padded[1:, 1:])


def _regions_first(named: Mapping[int, Any], found: Regions) -> int:
    """The truth must have the result's first frame, which tells how it is numbered."""
    if not found.first and len(named) == len(found.labels) == max(named) - min(named) + 1:
        return min(named)
    return int((min(named) == 1 or found.first not in named) and found.first + 1 in named)


def _by_frame(masks: Any) -> Mapping[int, Any]:
    if isinstance(masks, str | os.PathLike):
        return mask_files(Path(masks))
    if isinstance(masks, Propagation):
        return dict(zip(masks.frames, masks.masks, strict=True))
    return masks if isinstance(masks, Mapping) else dict(enumerate(masks))


def _mask(source: Any, shape: tuple[int, ...] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's id, and whether it is void."""
    marked = read_mask(source) if isinstance(source, Path) else source
    mask = as_mask(marked)
    if shape and mask.shape != shape:
        raise ValueError(f"the masks differ in size: {mask.shape[1]}x{mask.shape[0]} and {shape[1]}x{shape[0]}")
    return mask, np.ma.getmaskarray(marked)


def _objects(sources: Iterable[Any]) -> set[int]:
    return {name for source in sources for name in object_ids(_mask(source)[0])}


def _true_objects(sources: Iterable[Any]) -> set[int]:
    if not (ids := _objects(sources)):
        raise ValueError("the true masks mark no object")
    return ids
