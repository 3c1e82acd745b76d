"""The masks between two key frames, carried from both."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, tee

import numpy as np

from vidstate.video.objects.masks.odds import Odds, painted
from vidstate.video.objects.masks.propagator import beliefs_of, follow
from vidstate.video.objects.masks.shots import Still, first_shot
from vidstate.video.objects.sam.adapter import Sam
from vidstate.video.objects.sam.keys import track

STRIDE = 4  # frames from one key frame to the next


def by_sam(images: Iterable[np.ndarray], mask: np.ndarray, sam: Sam) -> Iterator[np.ndarray]:
    shot = first_shot(images)
    first = next(shot)
    given = {name: Odds.of(belief) for name, belief in beliefs_of(mask, first).items()}
    if not given:
        yield from (mask for _ in shot)
        return
    parts, again = tee(stretches(first, shot))
    for stills, odds in zip(parts, track(sam, first.fine, given, (own[-1].fine for own in again)), strict=True):
        key = painted(odds, first.fine.shape, mask.shape)
        yield from between(stills, mask, key)
        yield (mask := key)


def stretches(first: Still, later: Iterator[Still]) -> Iterator[list[Still]]:
    """Each from one key frame to the next, with both. The last frame is a key frame."""
    while stills := [*islice(later, STRIDE)]:
        yield [first, *stills]
        first = stills[-1]


def between(stills: Sequence[Still], first: np.ndarray, last: np.ndarray) -> Iterator[np.ndarray]:
    """From the masks of the first and last frames."""
    count = len(stills) - 2
    onward = [odds for _, odds in islice(follow(stills, first), count)]
    back = [odds for _, odds in islice(follow([still.reversed() for still in stills[::-1]], last), count)]
    for step, (still, earlier, later) in enumerate(zip(stills[1:], onward, back[::-1], strict=False), 1):
        yield painted(_blended(earlier, later, step / (count + 1)), still.fine.shape, first.shape)


def _blended(first: Mapping[int, Odds], second: Mapping[int, Odds], share: float) -> dict[int, Odds]:
    """The second has that share of the say on the objects that both know."""
    if share > 0.5:
        return _blended(second, first, 1 - share)
    both = {
        name: Odds(crop, values + share * (second[name].within(crop) - values))
        for name, (crop, values) in first.items()
        if name in second
    }
    return {**first, **second, **both}
