"""The masks that a user gives: checked against the video, and split into the objects that are carried together."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidstate.video.media.scaling import Size
from vidstate.video.objects.masks.files import as_mask, read_mask


def read_given(mask: Any, frame: int, corrections: Mapping[int, Any], size: Size) -> dict[int, np.ndarray]:
    if frame in corrections:
        raise ValueError(f"frame {frame} has two masks")
    given = {}
    for number, source in {frame: mask, **corrections}.items():
        if not isinstance(number, int | np.integer) or number < 0:
            raise ValueError(f"frames are whole numbers from 0, not {number!r}")
        is_file = isinstance(source, str | os.PathLike)
        ids = as_mask(read_mask(source) if is_file else source)
        name = source if is_file else f"the mask of frame {number}"
        if ids.shape[::-1] != size:
            raise ValueError(f"{name} is {ids.shape[1]}x{ids.shape[0]}, but the video is {size[0]}x{size[1]}")
        if number == frame and not ids.any():
            raise ValueError(f"{name} is an empty mask: it marks no object")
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
