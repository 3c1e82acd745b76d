"""Carrying objects from one frame to the next: each is followed in its own crop, and they compete for pixels."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise

import numpy as np
from scipy.special import expit

from vidstate.models.papers.carried_masks import mask_model
from vidstate.video.objects.masks.follower import Belief, Follower
from vidstate.video.objects.masks.given import object_ids
from vidstate.video.objects.masks.losses import Likeness
from vidstate.video.objects.masks.odds import Odds, against_rivals, weigh
from vidstate.video.objects.masks.pixel_mrf import decide
from vidstate.video.objects.masks.shots import Still


def beliefs_of(mask: np.ndarray, still: Still) -> dict[int, Belief]:
    return {name: Belief.of(mask == name, still.fine.shape) for name in object_ids(mask)}


def follow(shot: Iterable[Still], mask: np.ndarray) -> Iterator[tuple[Still, dict[int, Odds]]]:
    """Each frame after the first, which `mask` marks, with the odds of each object in it."""
    propagator = None
    for still, after in pairwise(chain(shot, [None])):
        assert still is not None
        if propagator is None:
            propagator = Propagator(still, beliefs_of(mask, still))
        else:
            yield still, propagator.advance(still, after)


class Propagator:
    def __init__(self, still: Still, given: Mapping[int, Belief]) -> None:
        self._followers = {name: Follower(still, belief) for name, belief in given.items()}
        self._likenesses = {name: Likeness(still, belief) for name, belief in given.items()}

    def advance(self, still: Still, after: Still | None) -> dict[int, Odds]:
        looks = {name: own.look(still, after, self._others(name)) for name, own in self._followers.items()}
        odds = against_rivals({name: weigh(look, mask_model().rounds) for name, look in looks.items()})
        for name, look in looks.items():
            odds[name] = Odds(look.crop, decide(mask_model().outline, odds[name].values, look.colours))
            self._followers[name].settle(look, expit(odds[name].values))
        for name, likeness in self._likenesses.items():
            if found := likeness.find(still, self._followers[name].belief, self._others(name)):
                self._followers[name], odds[name] = Follower(still, found), Odds.of(found)
        return odds

    def _others(self, name: int) -> list[Belief]:
        return [follower.belief for other, follower in self._followers.items() if other != name]
