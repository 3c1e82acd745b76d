"""The moving layers of a clip, drawn again by SAM 2: it is prompted from them, and tracks what it outlines."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.media.spool import Spool
from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.odds import Odds, painted
from vidstate.video.objects.masks.shots import first_shot, shrunk
from vidstate.video.objects.sam.adapter import Sam
from vidstate.video.objects.sam.filling import STRIDE, between, stretches
from vidstate.video.objects.sam.keys import track
from vidstate.video.objects.sam.proposals import pieces, propose

PROMPTED = 2  # one key frame in so many is searched for things
PATIENCE = 6  # key frames without a thing, after which it is taken to have gone
TRIAL = 3  # key frames each way, in which a proposal must prove itself
LEAST_MOVING = 0.3  # the share of its pixels there that must have been found to move, and be no other thing's


class Thing(NamedTuple):
    layer: int
    odds: dict[int, Odds]  # by key frame


def redraw(sam: Sam, spool: Spool, masks: np.ndarray, background: Sequence[int]) -> np.ndarray:
    images, drawn = spool.array(), Spool(masks.shape[1:], np.uint8)
    while (start := len(drawn)) < len(masks):
        shot = np.s_[start : start + sum(1 for _ in first_shot(images[start:]))]
        for mask in _redraw_shot(sam, images[shot], masks[shot], background):
            drawn.append(mask)
    return drawn.array()


def _redraw_shot(sam: Sam, images: np.ndarray, masks: np.ndarray, background: Sequence[int]) -> Iterator[np.ndarray]:
    """A layer too small to point at stays as it is. What else is in no thing goes to the largest still layer."""
    keys, size = [*range(0, len(masks) - 1, STRIDE), len(masks) - 1], shrunk(images[0]).shape[1::-1]
    small = {key: cv2.resize(masks[key], size, interpolation=cv2.INTER_NEAREST_EXACT) for key in keys}
    moving = {key: (own + 1) * ~np.isin(own, background) for key, own in small.items()}
    pointed_at = [small[key][piece][0] for key in keys[::PROMPTED] for piece in pieces(moving[key])]
    fallback = np.arange(256, dtype=np.uint8)
    fallback[pointed_at] = max(background, key=lambda layer: sum(np.sum(own == layer) for own in small.values()))
    things = [*find_things(sam, images, moving)]
    for old, new in zip(masks, _every_frame(things, images, keys, masks.shape[1:]), strict=True):
        yield np.where(new > 0, new - 1, fallback[old])


def find_things(sam: Sam, images: np.ndarray, moving: dict[int, np.ndarray]) -> Iterator[Thing]:
    """`moving` has the layers of each key frame, from 1. The proposal that explains most of them is tracked first."""
    keys, whole = [*moving], Crop.whole(images[0].shape, moving[0].shape)
    proposals = [(key, own) for key in keys[::PROMPTED] for own in propose(sam, images[key], moving[key])]
    unclaimed, tried = dict(moving), {key: np.zeros(own.shape, bool) for key, own in moving.items()}

    def votes(odds: dict[int, Odds]) -> np.ndarray:
        """How many of a thing's pixels are unclaimed in each moving layer, after how many are not."""
        counts = [np.bincount(unclaimed[key][own.within(whole) > 0], minlength=256) for key, own in odds.items()]
        return np.sum(counts, axis=0)

    def moves(odds: dict[int, Odds]) -> bool:
        counts = votes(odds)
        return bool(counts[1:].sum() > LEAST_MOVING * counts.sum())

    for key, (given, _) in sorted(proposals, key=lambda pair: -pair[1].worth):
        if tried[key][given.within(whole) > 0].mean() > 0.5:
            continue
        sides = keys[keys.index(key) + 1 :], keys[: keys.index(key)][::-1]
        ways = [_followed(sam, images, key, given, side) for side in sides]
        odds = {key: given} | dict(chain(*(islice(way, TRIAL) for way in ways)))
        if is_thing := moves(odds):
            odds.update(chain(*ways))
            if not moves(odds):  # it has stopped, or the outline has strayed onto the scene
                odds = {frame: own for frame, own in odds.items() if moves({frame: own})}
            yield Thing(int(votes(odds)[1:].argmax()), odds)
        for frame, own in odds.items():
            tried[frame] |= (area := own.within(whole) > 0)
            unclaimed[frame] = unclaimed[frame] * ~(area & is_thing)


def _followed(sam: Sam, images: np.ndarray, key: int, given: Odds, later: list[int]) -> Iterator[tuple[int, Odds]]:
    absent = 0
    for frame, odds in zip(later, track(sam, images[key], {1: given}, (images[own] for own in later)), strict=False):
        absent = 0 if odds[1].values.max() > 0 else absent + 1
        if absent == PATIENCE:
            return
        if not absent:
            yield frame, odds[1]


def _every_frame(
    things: list[Thing], images: np.ndarray, keys: list[int], shape: tuple[int, ...]
) -> Iterator[np.ndarray]:
    """Masks of the things' layers, from 1."""
    clip = first_shot(images)
    first = next(clip)

    def at(key: int) -> np.ndarray:
        present = [thing for thing in things if key in thing.odds]
        numbers = painted({own: thing.odds[key] for own, thing in enumerate(present, 1)}, first.fine.shape, shape)
        return np.array([0, *(thing.layer + 1 for thing in present)], np.uint8)[numbers]

    yield (mask := at(0))
    for part, last in zip(stretches(first, clip), map(at, islice(keys, 1, None)), strict=True):
        yield from between(part, mask, last)
        yield (mask := last)
