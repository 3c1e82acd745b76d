"""A small 2-D stage for scenes with known truth: patterned actors on paths, under changing light, with sensor noise."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

WIDTH, HEIGHT = 320, 240  # the paper's
NOISE = 2.5  # grey levels
NOISE_ROWS = 1024  # each frame's noise is a random window on one tall sheet, which is far cheaper than drawing it anew

Colour = tuple[int, int, int]
Place = tuple[float, float]


class Actor(NamedTuple):
    """A picture that is on stage from its first key to its last, and moves straight between them."""

    sprite: np.ndarray
    keys: np.ndarray  # (keys, 3): time, x, y


def texture(
    width: int, height: int, colour: Colour, grain: int, contrast: float, random: np.random.Generator
) -> np.ndarray:
    """Patches about `grain` pixels wide, lighter and darker than `colour`."""
    patches = random.uniform(-contrast, contrast, (-(-height // grain), -(-width // grain), 1))
    shades = patches.repeat(grain, axis=0).repeat(grain, axis=1)[:height, :width]
    return np.clip(np.add(colour, shades), 0, 255).astype(np.uint8)


def perform(
    backdrop: np.ndarray, actors: Sequence[Actor], times: np.ndarray, light: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """An RGB image for each of `times`. `light` is (times, 3): the gain of each channel."""
    noise = random.normal(0, NOISE, (HEIGHT + NOISE_ROWS, WIDTH, 3)).astype(np.float32)
    entrances, exits = np.array([actor.keys[[0, -1], 0] for actor in actors]).T
    for time, gains in zip(times, light, strict=True):
        image = backdrop.copy()
        for index in np.flatnonzero((entrances <= time) & (time < exits)).tolist():
            sprite, keys = actors[index]
            paste(image, sprite, (np.interp(time, keys[:, 0], keys[:, 1]), np.interp(time, keys[:, 0], keys[:, 2])))
        row = random.integers(NOISE_ROWS)
        yield cv2.add(cv2.transform(image, np.diag(gains)), noise[row : row + HEIGHT], dtype=cv2.CV_8U)


def paste(image: np.ndarray, sprite: np.ndarray, centre: Place) -> None:
    """Draw a sprite, less what falls outside the image and, if it has a fourth channel, what that hides."""
    height, width = sprite.shape[:2]
    left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
    target = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    source = sprite[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
    np.copyto(target, source[..., :3], where=source[..., 3:] > 0 if sprite.shape[2] == 4 else True)
