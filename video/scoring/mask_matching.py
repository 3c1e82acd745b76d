"""Which true mask goes with which frame, and which true object with which of the result's.

How well the result fits is never evidence for either, or the scorer would choose what flatters it.
"""

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from vidstate.video.objects.masks.files import MOST_IDS
from vidstate.video.objects.masks.numbering import are_named_for_frames, name_numbers

FIRST_ADVICE = "--first (first= in Python) gives the truth's number for frame 0"


def true_frames(files: dict[int, Path], frames: Collection[int], first: int | None) -> dict[int, Path]:
    """What `mask_files` gave, by frame of the video. `frames` are the result's."""
    if not name_numbers(files.values()):
        _check_enough(files, max(frames) + 1 + (first or 0))
    elif first is None and set(files) != set(frames):
        is_one_each = set(frames) == set(range(len(files)))
        is_apart = len(files) > max(frames) and files.keys().isdisjoint(frames)
        if is_one_each and set(files) == set(range(1, len(files) + 1)):
            first = 1
            _warn(f"the true masks are numbered 1 to {len(files)}, so number 1 is taken to be frame 0; {FIRST_ADVICE}")
        elif (is_one_each or is_apart) and not are_named_for_frames(files.values()):
            _warn(f"the true masks go in order, with {files[min(files)].name} as frame 0; {FIRST_ADVICE}")
            return dict(enumerate(files.values()))
        elif min(files) == 1:
            _warn(f"the true masks begin at number 1, which is taken to be frame 1; {FIRST_ADVICE}")
    return {number - (first or 0): file for number, file in files.items()}


def result_frames(files: dict[int, Path], true: Collection[int]) -> dict[int, Path]:
    """A result skips no frame, so numbers that leap, and are not the truth's, only give the order."""
    if not name_numbers(files.values()):
        _check_enough(files, len(true))
    leaps = max(files) - min(files) >= len(files)
    if leaps and len(files) == len(true) and set(files) != set(true) and not are_named_for_frames(files.values()):
        _warn(f"the result's masks go in order, with {files[min(files)].name} as frame 0")
        return dict(enumerate(files.values()))
    return files


def true_ids(pairs: Iterable[tuple[np.ndarray, np.ndarray]], found: set[int], true: set[int]) -> np.ndarray:
    """For each id of the result, the truth's, or one above them all if it has none.

    `pairs` are a frame's mask and its true one, the given frames first. An object is matched in the first that has it.
    """
    ids = np.arange(MOST_IDS)
    if len(true) == 1:
        if len(found) > 1:
            _warn(f"the truth has one object, so the result's {len(found)} are scored together as one")
        return np.sign(ids) * min(true)
    matches = _matches(pairs, found)
    moved = ", ".join(f"{ours} on {theirs}" for ours, theirs in matches.items() if ours != theirs)
    if found == true:
        if moved:
            _warn(f"the ids are compared as they are, though the result's objects begin on other true ones: {moved}")
        return ids
    if moved:
        _warn(f"the ids differ, so the result's objects are matched to the true ones that they begin on: {moved}")
    return np.array([0, *(matches.get(name, MOST_IDS + name) for name in range(1, MOST_IDS))])


def _matches(pairs: Iterable[tuple[np.ndarray, np.ndarray]], found: set[int]) -> dict[int, int]:
    """One to one, by intersection over union."""
    overlaps, waiting = np.zeros((MOST_IDS, MOST_IDS)), set(found)
    for ours, theirs in pairs:
        cells = (ours.astype(int) * MOST_IDS + theirs).ravel()
        common = np.bincount(cells, minlength=overlaps.size).reshape(overlaps.shape)
        for name in [name for name in waiting if common[name].any()]:
            overlaps[name, 1:] = (common[name] / (common[name].sum() + common.sum(axis=0) - common[name]))[1:]
            waiting.remove(name)
        if not waiting:
            break
    chosen = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return {int(ours): int(theirs) for ours, theirs in chosen if overlaps[ours, theirs]}


def _check_enough(files: dict[int, Path], frames: int) -> None:
    if len(files) < frames:
        raise ValueError(
            f"the names in {files[0].parent} give no frame numbers, and its {len(files)} masks are too few to go in "
            f"order with {frames} frames; name each for its frame, such as 00015.png"
        )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
