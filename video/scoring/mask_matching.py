"""Which true mask goes with which frame, and which true object with which of the result's."""

import warnings
from collections.abc import Callable, Collection, Iterable

import numpy as np

from vidstate.video.objects.masks.files import MOST_IDS


def first_number(named: Collection[int], frames: Collection[int], is_same: Callable[[int, int], bool]) -> int:
    """The number that the truth's files give to frame 0. `is_same(frame, number)`: whether those masks are equal."""
    ahead = min(named) - min(frames)
    if {frame + ahead for frame in frames} == set(named) and len(named) == max(named) - min(named) + 1:
        return ahead if 0 in frames or abs(ahead) == 1 else 0
    if 0 in named:
        return 0
    if 0 in frames and max(named) == max(frames) + 1:
        return 1
    from_0, from_1 = (sum(is_same(n - first, n) for n in named if n - first in frames) for first in (0, 1))
    if from_0 != from_1 or min(named) != 1 or 0 not in frames:
        return int(from_1 > from_0)
    first = int(max(named) != max(frames))
    message = f"the true masks begin at number 1, which is taken to be frame {1 - first}"
    warnings.warn(f"{message}; if that is wrong, renumber them, or give first={1 - first} in Python", stacklevel=4)
    return first


def true_ids(pairs: Iterable[tuple[np.ndarray, np.ndarray]], found: set[int], true: set[int]) -> np.ndarray:
    """For each id of the result, the truth's. `pairs` are a frame's mask and its true one.

    Where one side has all the other's ids, they mean the same. Otherwise each object is the true one that holds most
    of it in its best frame, such as the given one; so a black-and-white truth may stand for several.
    """
    if found <= true or true <= found:
        return np.arange(MOST_IDS)
    if len(found) == len(true) == 1:
        return np.sign(np.arange(MOST_IDS)) * min(true)
    shares = np.zeros((MOST_IDS, MOST_IDS))
    for ours, theirs in pairs:
        common = np.bincount((ours.astype(int) * MOST_IDS + theirs).ravel(), minlength=shares.size).reshape(
            shares.shape
        )
        shares = np.maximum(shares, common / np.maximum(common.sum(axis=1, keepdims=True), 1))
    shares[0] = shares[:, 0] = 0
    return shares.argmax(axis=1) * (shares.max(axis=1) > 0.5)
