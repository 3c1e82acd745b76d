"""A rendered scene with known layers: someone walks between a wall and a sitter who never moves."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vidstate.video.media.encoding import write_video
from vidstate.video.objects.tracks.point_tracks import Tracks

WIDTH, HEIGHT, FRAMES, RATE = 320, 240, 60, 15.0
WALL, WALKER, SITTER = range(3)
CANVAS = 640  # each surface is painted on a square of this side, with its origin in the middle
NOISE = 2.0  # grey levels
# What the camera does in a frame: pixels of pan, radians of roll, and the logarithm of the zoom.
CAMERAS = {"still": (0, 0, 0), "pan": (1.1, 0, 0), "roll": (0.3, 0.004, 0), "zoom": (0.3, 0, 0.004)}


@dataclass(frozen=True)
class PassingScene:
    """`seed` varies the colours, textures, sizes, speed and direction. `camera` is one of `CAMERAS`."""

    seed: int = 0
    camera: str = "still"

    def __post_init__(self) -> None:
        if self.camera not in CAMERAS:
            raise ValueError(f"the camera must be one of {', '.join(CAMERAS)}, not {self.camera!r}")

    @cached_property
    def _surfaces(self) -> list[np.ndarray]:
        """The RGBA paintings of the wall, the walker and the sitter."""
        random = np.random.default_rng(self.seed)
        outlines = (
            np.ones((CANVAS, CANVAS), np.float32),
            _figure(random.uniform(19, 27), random.uniform(72, 88)),
            _figure(random.uniform(28, 38), random.uniform(48, 58)),
        )
        return [np.dstack([_texture(random), outline]) for outline in outlines]

    def _placement(self, layer: int, frame: int) -> np.ndarray:
        """The 3 x 3 map from a surface's painting to a frame."""
        random = np.random.default_rng([self.seed, 1])
        speed, seat = random.choice([-1, 1]) * random.uniform(2.6, 3.8), random.uniform((-25, 10), (25, 35))
        time = frame - FRAMES / 2
        x, y = np.array([(0, 0), (speed * time, 2 * math.sin(time / 2)), seat])[layer]
        pan, roll, zoom = np.multiply(CAMERAS[self.camera], time * random.choice([-1, 1]))
        cos, sin = math.exp(zoom) * math.cos(roll), math.exp(zoom) * math.sin(roll)
        view = np.array([[cos, -sin, WIDTH / 2 - pan], [sin, cos, HEIGHT / 2], [0, 0, 1]])
        return view @ np.array([[1, 0, x - CANVAS / 2], [0, 1, y - CANVAS / 2], [0, 0, 1]])

    def _seen(self, layer: int, frame: int) -> np.ndarray:
        return cv2.warpAffine(self._surfaces[layer], self._placement(layer, frame)[:2], (WIDTH, HEIGHT))

    def images(self) -> Iterator[np.ndarray]:
        random = np.random.default_rng([self.seed, 2])
        for frame in range(FRAMES):
            image = np.zeros((HEIGHT, WIDTH, 3), np.float32)
            for layer in (WALL, WALKER, SITTER):
                seen = self._seen(layer, frame)
                image += seen[..., 3:] * (seen[..., :3] - image)
            yield np.clip(image + NOISE * random.standard_normal(image.shape, np.float32), 0, 255).astype(np.uint8)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Encode the scene as an MP4 file."""
        write_video(path, self.images(), RATE, crf=20)

    @cached_property
    def masks(self) -> np.ndarray:
        """(frames, height, width): the layer that each pixel shows."""
        masks = np.full((FRAMES, HEIGHT, WIDTH), WALL, np.uint8)
        for frame, layer in np.ndindex(FRAMES, 2):
            masks[frame][self._seen(layer + 1, frame)[..., 3] > 0.5] = layer + 1
        return masks

    def exact_tracks(self, spacing: float = 5.0) -> tuple[Tracks, np.ndarray]:
        """What a perfect tracker would find, and each track's layer. A point that reappears starts a new track."""
        random = np.random.default_rng([self.seed, 3])
        grid = np.mgrid[0:CANVAS:spacing, 0:CANVAS:spacing].reshape(2, -1).T
        ids, frames, positions, layers = [], [], [], np.zeros(0, np.int64)
        for layer in (WALL, WALKER, SITTER):
            spots = np.column_stack([grid + random.uniform(0, spacing / 2, grid.shape), np.ones(len(grid))])
            xy = np.stack([spots @ self._placement(layer, frame)[:2].T for frame in range(FRAMES)], axis=1)
            spot, frame = np.nonzero(np.all((xy >= 0) & (xy <= (WIDTH - 1, HEIGHT - 1)), axis=2))
            visible = self.masks[frame, *np.round(xy[spot, frame]).astype(int).T[::-1]] == layer
            spot, frame = spot[visible], frame[visible]
            is_new = (np.diff(spot, prepend=-1) != 0) | (np.diff(frame, prepend=-1) != 1)
            ids.append(len(layers) + np.cumsum(is_new) - 1)
            frames.append(frame)
            positions.append(xy[spot, frame])
            layers = np.append(layers, np.full(is_new.sum(), layer))
        return Tracks.from_points(*map(np.concatenate, (ids, frames, positions))), layers


def _figure(half_width: float, half_height: float) -> np.ndarray:
    """The opacity of a rounded body with a head."""
    y, x = np.mgrid[:CANVAS, :CANVAS] - CANVAS / 2
    head = 0.26 * half_height
    body = np.abs(x / half_width) ** 3 + np.abs((y - 0.8 * head) / (half_height - 0.8 * head)) ** 3 < 1
    outline = body | (np.hypot(x, y + half_height - head) < head)
    return cv2.GaussianBlur(outline.astype(np.float32), (0, 0), 0.5)


def _texture(random: np.random.Generator) -> np.ndarray:
    """A colour, with blotches of several sizes."""
    texture = np.broadcast_to(random.uniform(70, 185, 3), (CANVAS, CANVAS, 3)).astype(np.float32)
    for size in (4, 9, 25):
        cells = (CANVAS // size, CANVAS // size)
        blotches = random.normal(size=(*cells, 1)) + 0.5 * random.normal(size=(*cells, 3))
        texture += random.uniform(6, 14) * cv2.resize(blotches, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)
    return texture
