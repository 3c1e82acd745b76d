"""One object, followed from frame to frame: what is remembered of it, and the cues that this gives in the next."""

from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.objects.masks.appearance import Appearance, Looks, centre
from vidstate.video.objects.masks.backdrop import Backdrop
from vidstate.video.objects.masks.crops import Crop, distance_to, mapped, translation
from vidstate.video.objects.masks.motion import explain, find_shift, fine_flow
from vidstate.video.objects.masks.pooling import body
from vidstate.video.objects.masks.shots import Still
from vidstate.video.objects.regions.warping import pixel_grid

BAND = 22  # pixels of a crop from where an object is expected, within which it is looked for
CLEAR = 8  # pixels from there, beyond which the motion is that of the surroundings
ADAPTATION = 0.2  # how far each frame moves the running means of beliefs
COASTING = 0.8  # the share of its velocity that a hidden object keeps in each frame
WANDERING = 5.0  # pixels by which its place becomes less sure
FADING = 0.1  # how fast its usual area shrinks, beside that of an object in full view
SURE_MATCH = 40.0  # the mismatch at which a step of the flow costs a pixel most of its descent


class Belief(NamedTuple):
    crop: Crop
    probability: np.ndarray

    @classmethod
    def of(cls, area: np.ndarray, frame: tuple[int, ...]) -> "Belief":
        """From a boolean mask of any size."""
        whole = Crop.whole(frame, area.shape)
        crop = Crop.around(whole.corners(area), frame)
        shares = cv2.resize(area.view(np.uint8) * np.uint8(255), frame[1::-1], interpolation=cv2.INTER_AREA)
        probability = crop.take(shares, Crop.whole(frame, frame)).astype(np.float32)
        return cls(crop, probability / max(probability.max(), 1))

    @property
    def area(self) -> float:
        """In pixels of the frame."""
        return float(np.count_nonzero(self.probability > 0.5) * np.prod(self.crop.step))


class Look(NamedTuple):
    """A crop of a new frame. The cues are for the pixels that are `asked`, and the object is at no other."""

    crop: Crop
    colours: np.ndarray
    looks: Looks
    flow: np.ndarray
    asked: np.ndarray
    cues: dict[str, np.ndarray]


class Follower:
    """Call `look` and then `settle` for each frame. Three maps lie on the latest crop beside the belief:

    `steady` is the running mean of beliefs along the flow, and `habit` that along the object's motion as a whole, which
    outlasts its being hidden. `descent` is how surely the flow leads back to the given object; if negative, beside it.
    """

    def __init__(self, still: Still, belief: Belief) -> None:
        self.belief, self._still, self._velocity = belief, still, np.zeros(2)
        (crop, probability), self._area = belief, belief.area
        self._steady, self._habit, self._descent = probability, probability, 2 * probability - 1
        self._appearance, self._backdrop = Appearance(Looks.of(still.colours(crop)), crop, probability), Backdrop()
        self._backdrop.remember(still, crop, probability)

    def look(self, still: Still, after: Still | None, others: list[Belief]) -> Look:
        """`others` are the other objects in the last frame."""
        last, previous = self.belief
        usual = self._habit >= 0.5 * self._habit.max()
        seen = min(1, self.belief.area / self._area)
        self._area += ADAPTATION * (seen + FADING) / 2 * (self.belief.area - self._area)
        self._velocity *= COASTING + (1 - COASTING) * seen
        if seen:
            self._velocity += seen * (find_shift(self._still, still, last, previous, self._velocity) - self._velocity)
        crop = Crop.around(last.corners(usual | (previous > 0.5)) + self._velocity, still.fine.shape)
        colours = still.colours(crop)
        flow, mismatch = fine_flow(colours, still, self._still, -1, crop, -self._velocity)
        sources = pixel_grid(*mismatch.shape) + flow

        def along_flow(picture: np.ndarray, source: Crop = last) -> np.ndarray:
            return cv2.remap(picture, mapped(np.linalg.inv(source.place) @ crop.place, sources), None, cv2.INTER_LINEAR)

        carried, shifted = along_flow(previous), crop.moved(translation(-self._velocity))
        expected = (carried > 0.5) | (shifted.take(np.maximum(previous, usual, dtype=np.float32), last) > 0.5)
        distance = distance_to(expected)
        asked, areas = distance < BAND, (carried > 0.5, distance > CLEAR)
        back = explain(colours, self._still, crop, flow, mismatch, areas)
        ahead = back
        if after is not None:
            onward, left = fine_flow(colours, still, after, 1, crop, self._velocity)
            ahead = explain(colours, after, crop, onward, left, areas)
        rigid = crop.moved(back.own) if seen > 0.5 else shifted
        self._steady, habit = along_flow(self._steady), rigid.take(self._habit, last)
        habit = habit if habit.any() else crop.take(self._habit, last)
        self._habit = cv2.GaussianBlur(habit, (0, 0), 0.1 + WANDERING * (1 - seen) ** 2)
        self._descent = along_flow(self._descent) * np.exp(-((mismatch / SURE_MATCH) ** 2))
        self._appearance.move(crop, back)
        self._backdrop.move(back.camera)
        core = body(carried > 0.5)
        maps = {
            "carried": 2 * carried - 1,
            "steady": 2 * self._steady - 1,
            "descent": self._descent,
            "moved whole": 2 * rigid.take(previous, last) - 1,
            "habit": 2 * self._habit - 1,
            "distance": distance / 10,
            "outside": np.log1p(np.minimum(distance_to(core), 40)) / 2,
            "inside": np.log1p(np.minimum(distance_to(~core), 10)) / 2,
            "shortfall": np.full_like(carried, 1 - seen),
            "another object": sum((along_flow(*other[::-1]) for other in others), np.zeros_like(carried)),
            **self._backdrop.cues(colours, crop, areas[1]),
            **{f"{name}, back": cue for name, cue in back.cues.items()},
            **{f"{name}, ahead": cue for name, cue in ahead.cues.items()},
        }
        looks = Looks.of(colours)
        cues = self._appearance.cues(looks, crop, asked, centre(np.maximum(carried, self._habit)))
        self._still = still
        return Look(crop, colours, looks, flow, asked, cues | {name: cue[asked] for name, cue in maps.items()})

    def settle(self, look: Look, probability: np.ndarray) -> None:
        self.belief = Belief(look.crop, probability)
        self._steady += ADAPTATION * (probability - self._steady)
        self._habit += ADAPTATION * min(1, probability.sum() / max(self._habit.sum(), 1)) * (probability - self._habit)
        self._appearance.remember(look.looks, look.crop, probability)
        self._backdrop.remember(self._still, look.crop, probability)
