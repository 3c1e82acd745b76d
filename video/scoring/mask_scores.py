"""Regions and propagated masks beside true masks: equation 7 of Lezama et al., and the J and F of DAVIS."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidstate.video.objects.masks.files import as_mask, mask_files, read_mask
from vidstate.video.objects.masks.result import MASKS_FOLDER, Propagation
from vidstate.video.objects.regions.result import Regions, read_regions

LENIENCY = 1.25  # a level with more than this many times the regions asked for is marked down in proportion
BOUNDARY_TOLERANCE = 0.008  # of the picture's diagonal


def score_regions(result: Any, truth: Any, count: float = 30, frames: Sequence[int] = (20, 40)) -> dict[str, float]:
    """At the level with about `count` regions, J of those mostly inside frame 0's objects: there, and in `frames`."""
    found, masks = result if isinstance(result, Regions) else read_regions(Path(result)), _by_frame(truth)
    for frame in (0, *frames):
        if frame >= len(found.labels) or frame not in masks:
            raise ValueError(
                f"equation 7 needs frame {frame}, which the {'regions' if frame in masks else 'masks'} lack"
            )
    level, first = found.level_with(count), _mask(masks[0])
    present, chosen, ids = found.counts()[level], found.select(first, level), _objects([first])

    def overlap(frame: int) -> float:
        taken, true = chosen[found.at(frame, first.shape)], _mask(masks[frame], first.shape)
        return float(np.mean([jaccard(taken == name, true == name) for name in ids]))

    later = {f"frame_{frame}": overlap(frame) * min(1, LENIENCY * count / present) for frame in frames}
    return {"regions": present, "coverage": overlap(0), **later, "score": float(np.mean(list(later.values())))}


def score_masks(result: Any, truth: Any, frames: Sequence[int] | None = None) -> dict[str, float]:
    """The means over objects and then `frames`: by default, all with a true mask but the clip's first and last."""
    if isinstance(result, str | os.PathLike) and (Path(result) / MASKS_FOLDER).is_dir():
        result = Path(result) / MASKS_FOLDER
    found, masks = _by_frame(result.masks if isinstance(result, Propagation) else result), _by_frame(truth)
    if frames is None:
        frames = sorted(masks.keys() - {min(found), max(found)})
    if not len(frames):
        raise ValueError("there is no true mask between the first frame and the last")
    if absent := [frame for frame in frames if frame not in found or frame not in masks]:
        raise ValueError(f"frame {absent[0]} is not in both the result and the truth")
    ids, scores = _objects(list(masks.values())), []
    for frame in frames:
        taken = _mask(found[frame])
        true = _mask(masks[frame], taken.shape)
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


def _by_frame(masks: Any) -> Mapping[int, Any]:
    if isinstance(masks, str | os.PathLike):
        return mask_files(Path(masks))
    return masks if isinstance(masks, Mapping) else dict(enumerate(masks))


def _mask(source: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    mask = read_mask(source) if isinstance(source, Path) else as_mask(source)
    if shape and mask.shape != shape:
        raise ValueError(f"the masks differ in size: {mask.shape[1]}x{mask.shape[0]} and {shape[1]}x{shape[0]}")
    return mask


def _objects(sources: Sequence[Any]) -> list[int]:
    ids = {name for source in sources for name in np.flatnonzero(np.bincount(_mask(source).ravel())).tolist()} - {0}
    if not ids:
        raise ValueError("the true masks mark no object")
    return sorted(ids)
