"""Random paintings for rendered scenes: colours, grain, and the clutter of a landscape."""

import cv2
import numpy as np


def earthy_colours(count: int, random: np.random.Generator) -> np.ndarray:
    """(count, 3) RGB. Most are dull and share a cast, as those of one place do; a few are vivid."""
    vividness = random.choice([6, 14, 35], (count, 1), p=[0.45, 0.4, 0.15])
    tints = random.normal(0, 7, 3) + vividness * random.normal(size=(count, 3))
    return np.clip(random.uniform(25, 220, (count, 1)) + tints, 0, 255).astype(np.float32)


def blotches(shape: tuple[int, ...], size: float, random: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit variance, whose features are `size` pixels wide."""
    cells = random.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return cv2.resize(cells, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def material(shape: tuple[int, ...], colours: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A shaded surface of the first colour, with spots of the others. One in four is all but plain."""
    painting = np.empty((*shape[:2], 3), np.float32)
    painting[:] = colours[0]
    for colour in colours[1:]:
        painting[blotches(shape, random.uniform(3, 25), random) > random.uniform(0.6, 1.8)] = colour
    roughness = random.choice([0.01, 0.04, 0.09, 0.18])
    grain = sum(random.uniform(0.3, 1) * blotches(shape, size, random) for size in (1.7, 4, 10))
    shade = np.exp(roughness * grain + random.uniform(0.04, 0.2) * blotches(shape, 35, random))
    return cv2.GaussianBlur(painting * shade[..., None], (0, 0), 0.6)


def landscape(shape: tuple[int, int], palette: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Ragged bands of different materials, with boxes and bushes strewn over them."""
    materials = [material(shape, random.permutation(palette)[: random.integers(1, 4)], random) for _ in range(5)]
    heights = np.linspace(0, 1, shape[0])[:, None] + random.uniform(0, 0.04) * blotches(shape, 40, random)
    which = np.digitize(heights, np.sort(random.uniform(0.25, 0.7, 2))).astype(np.uint8)
    for _ in range(random.integers(5, 70)):
        x, y = (random.uniform((0, 0.1), (1, 0.65)) * shape[::-1]).astype(int).tolist()
        wide, high = np.exp(random.uniform(1, 3.6, 2)).astype(int).tolist()
        if random.random() < 0.5:
            cv2.rectangle(which, (x - wide, y - high), (x + wide, y + high), int(random.integers(5)), -1)
        else:
            cv2.ellipse(which, (x, y), (wide, high), 0, 0, 360, int(random.integers(5)), -1)
    return cv2.GaussianBlur(np.choose(which[..., None], materials), (0, 0), 0.5)


def strewn(painting: np.ndarray, colours: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The painting under spots and strokes of many sizes, in shades of these colours, and dappled with shadow."""
    painting, (height, width) = painting.astype(np.float32, order="C"), painting.shape[:2]
    for _ in range(random.poisson(height * width * random.choice([0.0003, 0.002, 0.008]))):
        middle, axes = random.uniform(0, (width, height)), 1 / random.uniform(0.07, 1, 2)
        colour = colours[random.integers(len(colours))] * random.lognormal(0, 0.25)
        cv2.ellipse(painting, (middle.tolist(), (2 * axes).tolist(), random.uniform(0, 180)), colour.tolist(), -1)
    shadow = random.choice([0.1, 0.3, 0.6]) / (
        1 + np.exp(6 - 6 * blotches(painting.shape, random.uniform(8, 50), random))
    )
    return cv2.GaussianBlur(painting * (1 - shadow[..., None]), (0, 0), 0.5).astype(np.float32)
