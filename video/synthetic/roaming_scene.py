"""Rendered scenes of many kinds, on which the weights of dense layers and of carried masks are learnt.

Things walk, run or drive through a landscape. The camera stands, shakes, pans or travels with the first of them, so
that the ground and the props show parallax. Water ripples, leaves sway, and things may be coloured like their setting.
"""

import math
import os
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from vidstate.video.media.encoding import write_video
from vidstate.video.synthetic import puppets
from vidstate.video.synthetic.paintings import blotches, earthy_colours, landscape, strewn
from vidstate.video.synthetic.puppets import Puppet, marked, placement, posed, turned

WIDTH, HEIGHT, RATE = 352, 200, 24.0
CANVAS = 2 * HEIGHT, 2 * WIDTH  # of the landscape, which is mirrored beyond that
PIXELS = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
# Seeds take the cameras in turn.
CAMERAS = ("still", "following", "travelling", "shaking", "travelling", "panning", "still", "travelling")
EMPTY_EVERY = 11  # one seed in so many has no things


class Player(NamedTuple):
    puppet: Puppet
    places: list[np.ndarray]  # in each frame, before the camera's roll and zoom
    beat: float  # radians of its gait in a frame
    name: int  # in the masks; 0 for a prop
    far_side: Puppet | None = None  # whose colours it shows as it turns
    turns: np.ndarray | None = None  # radians, in each frame


class RoamingScene:
    """`masks` is (frames, height, width): 0 for the still scene, and from 1 for things, a higher being nearer.

    In a `changing` scene things also approach, recede, lean and turn, among more clutter and under a shifting light.
    """

    def __init__(self, seed: int, frames: int = 24, changing: bool = False) -> None:
        self._random = random = np.random.default_rng([seed, 16])
        self._times, self.camera = np.arange(frames) - frames / 2, CAMERAS[seed % len(CAMERAS)]
        self._palette = earthy_colours(7, random)
        self._landscape = landscape(CANVAS, self._palette, random)
        if changing:
            self._landscape = strewn(self._landscape, np.vstack([self._palette, earthy_colours(5, random)]), random)
        self._lead = self._path(math.exp(random.uniform(math.log(0.6), math.log(14))))
        self._pan, self._views = self._camera_work()
        self._parallax = random.uniform(0.3, 1) if self.camera == "travelling" else random.uniform(0, 0.1)
        self._horizon = random.uniform(0.2, 0.7) * HEIGHT
        self._setting = random.choice(["dry", "water", "leaves"], p=[0.5, 0.25, 0.25])
        self._ripples = self._water_or_leaves()
        self._shadow, self._blur = random.choice([0, 0.2, 0.45]), random.uniform(0, 0.5)
        count = random.choice([1, 1, 2] if self.camera in ("following", "travelling") else [1, 2, 3])
        things = [self._thing(name) for name in range(1, count + 1) if seed % EMPTY_EVERY != EMPTY_EVERY - 1]
        behind = [self._prop(-0.7, 0) for _ in range(random.integers(4))]
        before = [self._prop(0.2, 1.6) for _ in range(random.integers(7 if self.camera == "travelling" else 2))]
        self._players = [*behind, *(map(self._changing, things) if changing else things), *before]
        self._light, self._sun = np.ones(frames), (0.4, 0.15)
        if changing:
            self._light = np.exp(random.uniform(0, 0.1) * self._wander(6)[:, 0])
            self._shadow, self._sun = 1.7 * self._shadow, (random.normal(0, 0.7), random.uniform(-0.5, 0.3))
        self.images, masks = zip(*map(self._render, range(frames)), strict=True)
        self.masks = np.stack(masks)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Encode the scene as an MP4 file."""
        write_video(path, self.images, RATE, crf=22)

    def _wander(self, frames: float) -> np.ndarray:
        """(frames, 2): noise of unit variance that changes over so many frames."""
        noise = gaussian_filter1d(self._random.normal(size=(len(self._times), 2)), frames, axis=0, mode="wrap")
        return noise * math.sqrt(2 * math.sqrt(math.pi) * frames)

    def _path(self, speed: float) -> np.ndarray:
        """(frames, 2), through the origin halfway. Some things slow down, stop or turn back."""
        heading = self._random.choice([0, math.pi]) + self._random.normal(0, 0.15)
        unsteadiness = self._random.choice([0.1, 0.3, 0.8]) * self._wander(3) * (1, 0.35)
        path = np.cumsum(speed * (np.array([math.cos(heading), math.sin(heading)]) + unsteadiness), axis=0)
        return path - path[len(path) // 2]

    def _camera_work(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """How far the camera has panned in each frame, and the map that adds its shake, roll and zoom."""
        random, is_held = self._random, self.camera != "still"
        pan = np.zeros_like(self._lead)
        if self.camera in ("following", "travelling"):
            pan = random.uniform(0.7, 1.05) * gaussian_filter1d(self._lead, 2, axis=0, mode="nearest")
        elif self.camera == "panning":
            pan = self._path(random.uniform(0.5, 4))
        shake = is_held * random.uniform(0.3, 1) * (4 if self.camera == "shaking" else 1) * self._wander(0.8)
        roll, zoom = is_held * (np.outer(self._times, random.normal(0, (0.001, 0.003))) + 0.002 * self._wander(2)).T
        centres = shake + np.array([WIDTH, HEIGHT]) / 2
        return pan, [placement(x, y, a, math.exp(z)) for (x, y), a, z in zip(centres, roll, zoom, strict=True)]

    def _water_or_leaves(self) -> np.ndarray:
        """Two fields of displacement on the canvas, between which the landscape swings."""
        random, rows = self._random, np.arange(CANVAS[0])[:, None] - HEIGHT / 2
        places = {"dry": 0 * rows, "water": rows > self._horizon, "leaves": blotches(CANVAS, 70, random) > 0.4}
        size = random.uniform(6, 25)
        fields = [np.dstack([blotches(CANVAS, size, random) for _ in "xy"]) for _ in range(2)]
        return (random.uniform(0.7, 3) * np.array(fields) * places[self._setting][..., None]).astype(np.float32)

    def _thing(self, name: int) -> Player:
        random, colours = self._random, earthy_colours(3, self._random)
        is_borrowed = random.random((3, 1)) < random.choice([0.1, 0.4, 0.9])
        colours = np.where(is_borrowed, random.permutation(self._palette)[:3] + random.normal(0, 5, (3, 3)), colours)
        kind = (puppets.walker, puppets.beast, puppets.vehicle)[random.choice(3, p=[0.4, 0.35, 0.25])]
        size = HEIGHT * random.uniform(0.25, 0.8) * (1.2 if kind is puppets.walker else 1)
        size *= random.choice([1, 2.2]) if self.camera == "still" else 1
        path = self._lead if name == 1 else self._path(math.exp(random.uniform(0, math.log(9))))
        spread = 0.15 if name == 1 and self.camera in ("following", "travelling") else 0.42
        path = path - self._pan + random.uniform(-spread, spread, 2) * (WIDTH, 0.7 * HEIGHT)
        scales = np.exp(random.normal(0, 0.008) * self._times)
        places = [placement(x, y, 0, scale) for (x, y), scale in zip(path, scales, strict=True)]
        pace = float(np.hypot(*np.diff(path + self._pan, axis=0).T).mean())
        return Player(kind(size, colours, random), places, min(0.7, random.uniform(4, 12) * pace / size), name)

    def _changing(self, thing: Player) -> Player:
        random, colours = self._random, np.vstack([earthy_colours(3, self._random), self._palette])
        near, far = ([marked(part, random.permutation(colours)[:3], random) for part in thing.puppet] for _ in "ab")
        scales = np.exp(np.clip(random.normal(0, random.choice([0.005, 0.025])) * self._times, -0.9, 0.4))
        leans = random.choice([0, 0.1, 0.3, 0.8]) * self._wander(random.uniform(1.5, 4))[:, 0]
        turns = random.uniform(-1, 1) + random.normal(0, random.choice([0.01, 0.07])) * self._times
        places = [
            place @ placement(0, 0, lean, scale) @ np.diag([0.4 + 0.6 * abs(math.cos(turn)), 1, 1])
            for place, lean, scale, turn in zip(thing.places, leans, scales, turns, strict=True)
        ]
        return Player(near, places, thing.beat * random.uniform(0.5, 1.3), thing.name, far, turns)

    def _prop(self, farthest: float, nearest: float) -> Player:
        random = self._random
        puppet = puppets.prop(HEIGHT, random.permutation(self._palette)[: random.integers(1, 3)], random)
        path = (random.uniform(-0.6, 0.6) * WIDTH, 0) - self._pan * (
            1 + self._parallax * random.uniform(farthest, nearest)
        )
        return Player(puppet, [placement(x, y) for x, y in path], random.uniform(0.1, 0.4), 0)

    def _backdrop(self, frame: int) -> np.ndarray:
        """The ground passes faster the lower it is in the picture."""
        back = np.linalg.inv(self._views[frame])[:2]
        xy = cv2.transform(PIXELS, back)
        nearness = np.maximum(xy[..., 1:] + HEIGHT / 2 - self._horizon, 0) / (0.8 * HEIGHT - self._horizon + 30) - 0.7
        xy += self._pan[frame] * (1 + self._parallax * nearness * (1, 0)) + (WIDTH, HEIGHT)
        xy = xy + cv2.remap(self._swing(frame), xy[..., 0], xy[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return cv2.remap(self._landscape, xy[..., 0], xy[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def _swing(self, frame: int) -> np.ndarray:
        return math.cos(0.4 * frame) * self._ripples[0] + math.sin(0.4 * frame) * self._ripples[1]

    def _rippled(self, image: np.ndarray, frame: int) -> np.ndarray:
        xy = PIXELS + self._swing(frame)[-HEIGHT:, :WIDTH] * np.array([2, 1], np.float32)
        return cv2.remap(image, xy[..., 0], xy[..., 1], cv2.INTER_LINEAR)

    def _sprites(self, player: Player, frame: int) -> Iterator[np.ndarray]:
        """Each part as the picture shows it, with its colours multiplied by its opacity."""
        puppet = player.puppet
        if player.far_side and player.turns is not None:
            puppet = [turned(*sides, player.turns[frame]) for sides in zip(puppet, player.far_side, strict=True)]
        for sprite, place in posed(puppet, self._views[frame] @ player.places[frame], player.beat * frame):
            solid = np.dstack([sprite[..., :3] * sprite[..., 3:], sprite[..., 3]]).astype(np.float32)
            yield cv2.warpAffine(solid, place[:2], (WIDTH, HEIGHT))

    def _render(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        step = max(frame, 1)
        image = self._smeared(self._backdrop(frame), self._pan[step, 0] - self._pan[step - 1, 0])
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for player in self._players:
            whole = np.zeros((HEIGHT, WIDTH, 4), np.float32)
            for seen in self._sprites(player, frame):
                x, y, wide, high = cv2.boundingRect((seen[..., 3] > 0).view(np.uint8))
                box = np.s_[y : y + high, x : x + wide]
                whole[box] = seen[box] + (1 - seen[box][..., 3:]) * whole[box]
            whole = self._smeared(whole, player.places[step][0, 2] - player.places[step - 1][0, 2])
            if player.name and self._setting == "water":
                mirrored = 0.6 * self._rippled(_at_feet(whole, 0, -0.9), frame)
                image = 0.7 * mirrored[..., :3] + (1 - mirrored[..., 3:]) * image
            elif player.name and self._shadow:
                image *= 1 - self._shadow * _at_feet(whole, *self._sun)[..., 3:]
            image = whole[..., :3] + (1 - whole[..., 3:]) * image
            mask[whole[..., 3] > 0.5] = player.name
        image = float(self._light[frame]) * image + 1.5 * self._random.standard_normal(image.shape, np.float32)
        return np.clip(image, 0, 255).astype(np.uint8), mask

    def _smeared(self, image: np.ndarray, speed: float) -> np.ndarray:
        return cv2.blur(image, (1 + 2 * round(self._blur * abs(speed) / 2), 1))


def _at_feet(thing: np.ndarray, slant: float, stretch: float) -> np.ndarray:
    """A thing's picture laid on the ground that it stands on, as its shadow or its reflection is."""
    _, top, _, height = cv2.boundingRect((thing[..., 3] > 0.5).view(np.uint8))
    feet = top + 0.97 * height
    laid = np.array([[1, -slant, slant * feet], [0, stretch, (1 - stretch) * feet + 2]])
    return cv2.GaussianBlur(cv2.warpAffine(thing, laid, (WIDTH, HEIGHT)), (0, 0), 1.5)
