"""The masks that a user gives: checked against the video, and split into the objects that are carried together."""

import os
import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidstate.video.media.scaling import Size
from vidstate.video.objects.masks.files import VOID, as_mask, read_with_void, without_void


def read_given(mask: Any, frame: int, corrections: Mapping[int, Any], size: Size) -> dict[int, np.ndarray]:
    if frame in corrections:
        raise ValueError(f"frame {frame} has two masks")
    sources, given = {frame: mask, **corrections}, {}
    files = {number: read_with_void(file) for number, file in sources.items() if isinstance(file, str | os.PathLike)}
    marked = sources | files
    has_void = any(np.ma.is_masked(ids) and as_mask(ids).any() for ids in files.values())
    if not has_void or any(VOID in as_mask(ids) for ids in marked.values()):
        marked |= {number: without_void(ids) for number, ids in files.items() if not np.ma.getmaskarray(ids).all()}
    for number, source in sources.items():
        if not isinstance(number, int | np.integer) or number < 0:
            raise ValueError(f"frames are whole numbers from 0, not {number!r}")
        ids, is_void = as_mask(marked[number]), np.ma.is_masked(marked[number])
        name = source if number in files else f"the mask of frame {number}"
        if ids.shape[::-1] != size:
            raise ValueError(f"{name} is {ids.shape[1]}x{ids.shape[0]}, but the video is {size[0]}x{size[1]}")
        if is_void and not ids.any():
            raise ValueError(f"{name} marks only void, which says nothing of the objects; leave it out, or mark them")
        if number == frame and not ids.any():
            raise ValueError(f"{name} is an empty mask: it marks no object")
        if is_void and number in files:
            remedy = "if it is an object, save the mask as grey"
            warnings.warn(f"index {VOID} of {name} is taken as void, and is not carried; {remedy}", stacklevel=3)
        given[int(number)] = ids
    return given


def object_ids(*masks: np.ndarray) -> list[int]:
    return np.unique(np.concatenate([mask[mask > 0] for mask in masks])).tolist()


def object_groups(given: dict[int, np.ndarray]) -> list[dict[int, np.ndarray]]:
    """Objects that are marked in the same frames are carried together. Each group has its own masks, by frame."""
    present = {frame: object_ids(given[frame]) for frame in sorted(given)}
    groups = defaultdict(list)
    for name in object_ids(*given.values()):
        groups[tuple(frame for frame, ids in present.items() if name in ids or not ids)].append(name)
    return [{frame: given[frame] * np.isin(given[frame], ids) for frame in frames} for frames, ids in groups.items()]
