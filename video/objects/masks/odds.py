"""The log odds that a pixel is an object's, from the cues in its crop."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit, logit

from vidstate.models.papers.cue_fields import CueNetwork
from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.follower import Belief, Look
from vidstate.video.objects.masks.pooling import pooled_cues

SURE = 20.0  # the greatest log odds either way


class Odds(NamedTuple):
    crop: Crop
    values: np.ndarray

    @classmethod
    def of(cls, belief: Belief) -> "Odds":
        return cls(belief.crop, np.clip(logit(belief.probability), -SURE, SURE))

    def within(self, crop: Crop) -> np.ndarray:
        """The object is surely not beyond its own crop."""
        return crop.take(self.values + SURE, self.crop) - SURE


def weigh(look: Look, rounds: Sequence[CueNetwork]) -> Odds:
    """The cues that each round leaves for the next are added to the look's."""
    odds = np.full(look.asked.shape, -SURE, np.float32)
    for number, network in enumerate(rounds):
        if number:
            pool(look, odds)
        odds[look.asked] = np.clip(network.scores(network.stacked(look.cues)), -SURE, SURE)
    return Odds(look.crop, odds)


def pool(look: Look, odds: np.ndarray) -> None:
    pooled = pooled_cues(expit(odds), look.colours, look.looks, look.flow)
    look.cues.update({name: cue[look.asked] for name, cue in pooled.items()})


def against_rivals(odds: Mapping[int, Odds]) -> dict[int, Odds]:
    """Each object's odds against the background, made those against the other objects too."""

    def lessened(own: Odds) -> Odds:
        rivals = (np.exp(rival.within(own.crop)) for rival in odds.values() if rival is not own)
        return Odds(own.crop, own.values - np.log1p(sum(rivals, np.zeros_like(own.values))))

    return {name: lessened(own) for name, own in odds.items()}


def painted(odds: Mapping[int, Odds], frame: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the second shape for a frame of the first. A pixel that two objects claim goes to the surer."""
    mask, best, whole = np.zeros(shape, np.uint8), np.zeros(shape, np.float32), Crop.whole(frame, shape)
    for name, (crop, values) in odds.items():
        box, part = whole.part(crop)
        own = part.take(values, crop, cv2.BORDER_REPLICATE)
        mask[box][own > best[box]] = name
        np.maximum(best[box], own, out=best[box])
    return mask
