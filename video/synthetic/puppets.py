"""Flat, jointed figures for rendered scenes: walkers, beasts, vehicles, and the posts and bushes that hide them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.synthetic.paintings import blotches, material, strewn


class Part(NamedTuple):
    """A sprite that hangs from a joint at the middle of its top edge."""

    sprite: np.ndarray  # RGBA, with opacity from 0 to 1
    parent: int  # the earlier part that carries it, or -1
    joint: tuple[float, float]  # from the parent's joint
    angle: float = 0.0
    swing: float = 0.0  # radians each way
    phase: float = 0.0


Puppet = list[Part]


def placement(x: float, y: float, angle: float = 0.0, scale: float = 1.0) -> np.ndarray:
    """A 3 x 3 similarity."""
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def posed(puppet: Puppet, place: np.ndarray, beat: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each sprite with its map to the picture, at `beat` radians into the gait."""
    joints: list[np.ndarray] = []
    for part in puppet:
        turn = placement(*part.joint, part.angle + part.swing * math.sin(beat + part.phase))
        joints.append((joints[part.parent] if part.parent >= 0 else place) @ turn)
        yield part.sprite, joints[-1] @ placement(-part.sprite.shape[1] / 2, -2)


def marked(part: Part, colours: np.ndarray, random: np.random.Generator) -> Part:
    """With patches of other colours, and folds of shadow."""
    sprite = part.sprite.copy()
    sprite[..., :3] = strewn(sprite[..., :3], colours, random)
    return part._replace(sprite=sprite)


def turned(near: Part, far: Part, angle: float) -> Part:
    """The part as if it were round and had turned: its colours slide across it, and new ones come into view."""
    width = near.sprite.shape[1]
    around = np.hstack([near.sprite[..., :3], far.sprite[..., :3]])
    shift = np.array([[1, 0, angle / math.pi * width], [0, 1, 0]])
    seen = cv2.warpAffine(around, shift, (width, len(around)), borderMode=cv2.BORDER_WRAP)
    return near._replace(sprite=np.dstack([seen, near.sprite[..., 3]]))


def walker(size: float, colours: np.ndarray, random: np.random.Generator) -> Puppet:
    girth = size * random.uniform(0.2, 0.4)
    parts = [Part(_sprite(girth, 0.45 * size, colours[:2], random), -1, (0, -0.33 * size), 0, random.uniform(0, 0.2))]
    parts.append(Part(_sprite(0.15 * size, 0.2 * size, colours[1:], random, 2), 0, (0, 0.02 * size), math.pi, 0.1))
    for side in (-1, 1):
        _limb(parts, (side * girth / 4, 0.4 * size), 0.45 * girth, 0.25 * size, colours[2:], random)
        _limb(parts, (side * girth / 2.5, 0.05 * size), 0.3 * girth, 0.2 * size, colours[:1], random)
    return parts


def beast(size: float, colours: np.ndarray, random: np.random.Generator) -> Puppet:
    length, depth = size * random.uniform(0.7, 1.1), size * random.uniform(0.3, 0.5)
    coat = colours[: random.integers(1, 3)]
    parts = [Part(_sprite(length, depth, coat, random, 2.3), -1, (0, -0.3 * size), 0, random.uniform(0, 0.1))]
    neck = _sprite(size * random.uniform(0.08, 0.2), size * random.uniform(0.3, 0.5), coat, random)
    parts.append(Part(neck, 0, (0.38 * length, depth / 2), random.uniform(3.3, 4.4), 0.15))
    for along in (-0.35, -0.28, 0.25, 0.33)[: random.choice([0, 4, 4])]:
        _limb(parts, (along * length, 0.7 * depth), size * random.uniform(0.05, 0.1), 0.23 * size, coat, random)
    return parts


def vehicle(size: float, colours: np.ndarray, random: np.random.Generator) -> Puppet:
    length = size * random.uniform(0.9, 1.5)
    parts = [Part(_sprite(length, 0.33 * size, colours[:2], random, 6), -1, (0, 0))]
    parts.append(Part(_sprite(0.6 * length, 0.27 * size, colours[::2], random, 4), 0, (0, -0.22 * size)))
    wheel = _sprite(0.22 * size, 0.22 * size, colours[2:] / 4, random, 2)
    return [*parts, *(Part(wheel, 0, (along * length, 0.22 * size)) for along in (-0.3, 0.3))]


def prop(height: float, colours: np.ndarray, random: np.random.Generator) -> Puppet:
    """A post through a picture of this height, or a ragged bush."""
    if random.random() < 0.6:
        post = _sprite(random.uniform(3, 22), 2 * height, colours, random, 8)
        return [Part(post, -1, (0, -height), random.normal(0, 0.08))]
    bush = _sprite(random.uniform(0.2, 0.8) * height, random.uniform(0.2, 0.6) * height, colours, random, 2)
    bush[..., 3] *= blotches(bush.shape, random.uniform(4, 12), random) > random.uniform(-2, 0)
    return [Part(bush, -1, (0, random.choice([-0.7, 0.25]) * height), 0, random.choice([0, 0.03]))]


def _limb(
    parts: Puppet,
    joint: tuple[float, float],
    width: float,
    length: float,
    colours: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Add an upper and a lower half to the first part."""
    swing, phase = random.uniform(0.1, 0.8), random.uniform(0, 2 * math.pi)
    parts.append(Part(_sprite(width, 1.15 * length, colours, random), 0, joint, 0, swing, phase))
    parts.append(Part(_sprite(0.8 * width, length, colours, random), len(parts) - 1, (0, length), 0, swing, phase + 1))


def _sprite(
    width: float, height: float, colours: np.ndarray, random: np.random.Generator, squareness: float = 3
) -> np.ndarray:
    shape = int(height) + 5, int(width) + 5
    y, x = np.indices(shape) - (np.array(shape)[:, None, None] - 1) / 2
    inside = np.abs(2 * x / width) ** squareness + np.abs(2 * y / height) ** squareness < 1
    return np.dstack([material(shape, colours, random), cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.5)])
