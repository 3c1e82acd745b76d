"""Regions and propagated masks beside true masks: equation 7 of Lezama et al., and the J and F of DAVIS."""

import json
import math
import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vidstate.video.objects.masks.files import as_mask, folder_reader, read_with_void, without_void
from vidstate.video.objects.masks.given import object_ids
from vidstate.video.objects.masks.numbering import mask_files
from vidstate.video.objects.masks.result import COCO_FILE, MASKS_FOLDER, Propagation
from vidstate.video.objects.regions.result import Regions, read_regions
from vidstate.video.scoring.mask_matching import FIRST_ADVICE, result_frames, true_frames, true_ids

LENIENCY = 1.25  # a level with more than this many times the regions asked for is marked down in proportion
BOUNDARY_TOLERANCE = 0.008  # of the picture's diagonal


def score_regions(
    result: Any, truth: Any, count: float = 30, frames: Sequence[int] = (20, 40), first: int | None = None
) -> dict[str, float]:
    """At the level with about `count` regions, J of those mostly inside frame 0's objects: there, and in `frames`.

    These count from the result's first frame. `first` is the truth's number for the first frame of the video.
    """
    found = result if isinstance(result, Regions) else read_regions(Path(result))
    masks = _Truth(truth, range(found.first, found.first + len(found.labels)), first)
    for frame in (0, *frames):
        is_marked = found.first + frame in masks.frames
        if frame >= len(found.labels) or not is_marked:
            lacking = "regions lack" if is_marked else f"masks lack; {FIRST_ADVICE}"
            raise ValueError(f"equation 7 needs frame {found.first + frame}, which the {lacking}")
    level, given = found.level_with(count), masks.at(found.first)[0]
    present, chosen, ids = found.counts()[level], found.select(given, level), _true_objects([given])

    def overlap(frame: int) -> float:
        taken, (true, void) = chosen[found.at(frame, given.shape)], masks.at(found.first + frame, given.shape)
        return float(np.mean([jaccard((taken == name) & ~void, true == name) for name in ids]))

    later = {f"frame_{frame}": overlap(frame) * min(1, LENIENCY * count / present) for frame in frames}
    return {"regions": present, "coverage": overlap(0), **later, "score": float(np.mean(list(later.values())))}


def score_masks(
    result: Any, truth: Any, frames: Sequence[int] | None = None, first: int | None = None
) -> dict[str, float]:
    """The means over objects and then `frames`: by default, all with a true mask but the result's first and last.

    An object that matches no true one scores 0 where it is. `first` is the truth's number for the video's frame 0.
    """
    if isinstance(result, str | os.PathLike) and (Path(result) / MASKS_FOLDER).is_dir():
        result = Path(result) / MASKS_FOLDER
    found = _by_frame(result)
    if isinstance(result, str | os.PathLike):
        found = result_frames(found, _by_frame(truth))
    masks, given = _Truth(truth, found, first), _given_frames(result) or [min(found)]

    def pair(frame: int) -> tuple[np.ndarray, np.ndarray]:
        """As in DAVIS, what is found in the truth's void counts neither way."""
        taken = _found_mask(found[frame])
        true, void = masks.at(frame, taken.shape)
        return taken * ~void, true

    shared = sorted(found.keys() & masks.frames)
    if frames is None:
        frames = sorted(frame for frame in masks.frames if min(found) < frame < max(found))
        if frames and set(frames) <= set(shared) and len(shared) < len(masks.frames):
            warnings.warn(f"the result has only {len(shared)} of the truth's {len(masks.frames)} frames", stacklevel=3)
    if not len(frames):
        raise ValueError(f"there is no true mask between the first frame and the last; {FIRST_ADVICE}")
    if absent := sorted(set(frames) - set(shared)):
        raise ValueError(f"frame {absent[0]} is not in both the result and the truth")
    ids, scores = _true_objects(masks.at(frame)[0] for frame in shared), []
    nearest = sorted(shared, key=lambda frame: min(abs(frame - other) for other in given))
    ours = _objects(pair(frame)[0] if frame in masks.frames else _found_mask(found[frame]) for frame in found)
    renamed = true_ids(map(pair, nearest), ours, ids)
    for frame in frames:
        taken, true = pair(frame)
        names, taken = ids | set(renamed[object_ids(taken)].tolist()), renamed[taken]
        scores += [[measure(taken == name, true == name) for measure in (jaccard, boundary_f)] for name in names]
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


class _Truth:
    """True masks by frame of the video."""

    def __init__(self, truth: Any, found: Collection[int], first: int | None) -> None:
        self._sources = _by_frame(truth)
        if isinstance(truth, str | os.PathLike):
            self._sources = true_frames(self._sources, found, first)
        else:
            self._sources = {number - (first or 0): mask for number, mask in self._sources.items()}
        self.frames = self._sources.keys()
        self._read = folder_reader(source for source in self._sources.values() if isinstance(source, Path))

    def at(self, frame: int, shape: tuple[int, ...] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's id, and whether it is void."""
        source = self._sources[frame]
        marked = self._read(source) if isinstance(source, Path) else source
        mask = as_mask(marked)
        if shape and mask.shape != shape:
            raise ValueError(f"the masks differ in size: {mask.shape[1]}x{mask.shape[0]} and {shape[1]}x{shape[0]}")
        return mask, np.ma.getmaskarray(marked)


def _by_frame(masks: Any) -> dict[int, Any]:
    if isinstance(masks, str | os.PathLike):
        return mask_files(Path(masks))
    if isinstance(masks, Propagation):
        return dict(zip(masks.frames, masks.masks, strict=True))
    return dict(masks if isinstance(masks, Mapping) else enumerate(masks))


def _found_mask(source: Any) -> np.ndarray:
    """A result has no void."""
    return as_mask(without_void(read_with_void(source)) if isinstance(source, Path) else source)


def _given_frames(result: Any) -> Sequence[int]:
    """Those that the result was made from, if it says."""
    if isinstance(result, Propagation):
        return result.given
    if not isinstance(result, str | os.PathLike) or Path(result).name != MASKS_FOLDER:
        return ()
    try:
        return [
            int(one["frame"]) for one in json.loads(Path(result).with_name(COCO_FILE).read_bytes())["info"]["given"]
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return ()


def _objects(masks: Iterable[np.ndarray]) -> set[int]:
    return {name for mask in masks for name in object_ids(mask)}


def _true_objects(masks: Iterable[np.ndarray]) -> set[int]:
    if not (ids := _objects(masks)):
        raise ValueError("the true masks mark no object")
    return ids
