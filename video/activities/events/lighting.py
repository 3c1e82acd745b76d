"""Bringing one picture of a scene into the light of another."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.activities.events.grid import halved, median, resized
from vidstate.video.activities.events.sight import Sight


class Picture:
    """A picture on the grid, in YCbCr, with the small copies from which its light is read."""

    def __init__(self, pixels: np.ndarray, sight: Sight) -> None:
        self.pixels, self._sight = pixels, sight

    @cached_property
    def small(self) -> np.ndarray:
        small = self.pixels
        for _ in range(self._sight.scales - 2):
            small = halved(small)
        return small

    @cached_property
    def cells(self) -> np.ndarray:
        return halved(self.small)

    @cached_property
    def peak(self) -> float:
        return float(self.cells[..., 0].max())

    @cached_property
    def light(self) -> float:
        """The share of their well-lit values that the least contrast and motion have here."""
        return min(max(self.peak, self._sight.darkest) / self._sight.well_lit, 1.0)


class Light(NamedTuple):
    """What the last frame says of the next one's light."""

    hidden: np.ndarray = np.zeros((1, 1), bool)  # where things were in the way
    gain: np.ndarray = np.ones((1, 1), np.float32)  # the shading of each cell


def colour_map(source: Picture, target: Picture, hidden: np.ndarray, sight: Sight) -> np.ndarray:
    """The affine map of colours that a change of exposure makes, by robust regression on the pixels not `hidden`."""
    clear = ~resized(hidden, source.small.shape).ravel()
    before, after = (picture.small.reshape(-1, 3).compress(clear, axis=0).T for picture in (source, target))
    matrix = np.eye(3, 4)
    if not clear.any():
        return matrix
    terms = np.vstack([before, np.full(before.shape[1], sight.least_contrast, np.float32)]).astype(float)
    change = errors = np.ascontiguousarray(after - before, float)
    least = (sight.least_motion / sight.surprise) ** 2
    for _ in range(2):
        squares = np.einsum("ij,ij->j", errors, errors)
        scale = median(squares[squares <= median(squares)]) + least
        weights = (scale / (scale + squares)) ** 2
        weighted = terms * (weights / weights.sum())
        moments, products = weighted @ terms.T, weighted @ change.T
        prior = np.eye(4, 3) * products[0, 0] / (moments[0, 0] + least)  # colours out of view follow the brightness
        slopes = np.linalg.solve(moments + least * np.eye(4), products + least * prior).T
        errors = change - slopes @ terms
    return matrix + slopes * [1, 1, 1, sight.least_contrast]


def shading(source: np.ndarray, target: np.ndarray, last: Light, sight: Sight) -> np.ndarray:
    """The smooth gain that takes one picture's cells to another's. Where they show a thing, it comes from around."""
    gain = 1 + (target[..., 0] - source[..., 0]) / (np.abs(source[..., 0]) + sight.least_contrast)
    trusted = (np.abs(gain - last.gain) < sight.shade * last.gain) & ~resized(last.hidden, gain.shape)
    if not trusted.all():
        window, weights = (sight.light_cells,) * 2, trusted.astype(np.float32)
        total, count = (cv2.boxFilter(part, -1, window, normalize=False) for part in ((gain - 1) * weights, weights))
        gain = np.where(trusted, gain, 1 + total / (count + 1))
    return cv2.medianBlur(gain, sight.light_cells)


def shaded(pixels: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return pixels * cv2.cvtColor(cv2.resize(gain, pixels.shape[1::-1]), cv2.COLOR_GRAY2RGB)


def relit(source: Picture, target: Picture, last: Light, sight: Sight) -> tuple[np.ndarray, np.ndarray]:
    """The source's pixels in the target's light, and the shading that is part of that."""
    matrix = colour_map(source, target, last.hidden, sight)
    gain = shading(cv2.transform(source.cells, matrix), target.cells, last, sight)
    return shaded(cv2.transform(source.pixels, matrix), gain), gain


def keeps_edges(before: np.ndarray, after: np.ndarray, changed: np.ndarray, sight: Sight) -> bool:
    """Whether what has `changed` shows the same edges, as under new lighting and not behind a thing."""
    old, new = (
        np.concatenate([cv2.Sobel(pixels[..., 0], -1, *order)[changed] for order in ((1, 0), (0, 1))])
        for pixels in (before, after)
    )
    return bool(old @ new > sight.same_view * np.linalg.norm(old) * np.linalg.norm(new))
