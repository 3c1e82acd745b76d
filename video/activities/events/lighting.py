"""Bringing one picture of a scene into the light of another."""

from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.activities.events.grid import Picture, luma, resized
from vidstate.video.activities.events.sight import Sight


class Light(NamedTuple):
    """What the last frame says of the next one's light."""

    hidden: np.ndarray = np.zeros((1, 1), bool)  # where things were in the way
    gain: np.ndarray = np.ones((1, 1), np.float32)  # the shading of each cell


def relit(source: Picture, target: Picture, last: Light, sight: Sight) -> tuple[np.ndarray, np.ndarray]:
    """The source's pixels in the target's light, and the shading that is part of that."""
    matrix = colour_map(source, target, last.hidden, sight)
    gain = shading(cv2.transform(source.cells, matrix), target.cells, last, sight)
    return shaded(cv2.transform(source.pixels, matrix), gain), gain


def colour_map(source: Picture, target: Picture, hidden: np.ndarray, sight: Sight) -> np.ndarray:
    """The affine map of colours that a change of exposure makes, by regression with Geman and McClure's weights."""
    clear = ~resized(hidden, source.small.shape).ravel()
    if not clear.any():
        return np.eye(3, 4)
    before, after = (picture.small.reshape(-1, 3).compress(clear, axis=0).T for picture in (source, target))
    terms = np.full((4, before.shape[1]), sight.least_contrast)
    terms[:3] = before
    change = errors = np.ascontiguousarray(after) - terms[:3]
    grain = (sight.least_motion / sight.surprise) ** 2
    ridge, rank = grain * np.eye(4), int(sight.share * before.shape[1])
    for _ in range(2):
        squares = np.einsum("ij,ij->j", errors, errors)
        weights = (squares + (np.partition(squares, rank)[rank] + grain)) ** -2
        weighted = terms * (weights / weights.sum())
        moments, products = weighted @ terms.T + ridge, weighted @ change.T
        products += ridge[:, :3] * (products[0, 0] / moments[0, 0])  # colours out of view follow the brightness
        slopes = cv2.solve(moments, products)[1].T
        errors = change - slopes @ terms
    return np.eye(3, 4) + slopes * [1, 1, 1, sight.least_contrast]


def shading(source: np.ndarray, target: np.ndarray, last: Light, sight: Sight) -> np.ndarray:
    """The smooth gain that takes one picture's cells to another's. Where they show a thing, it comes from around."""
    gain = 1 + (target[..., 0] - source[..., 0]) / (np.abs(source[..., 0]) + sight.least_contrast)
    trusted = (np.abs(gain - last.gain) < sight.shade * last.gain) & ~resized(last.hidden, gain.shape)
    if not trusted.all():
        window, weights = (sight.light_cells, sight.light_cells), trusted.astype(np.float32)
        total, count = (cv2.boxFilter(part, -1, window, normalize=False) for part in ((gain - 1) * weights, weights))
        gain = np.where(trusted, gain, 1 + total / (count + 1))
    return cv2.medianBlur(gain, sight.light_cells)


def shaded(pixels: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return pixels * cv2.cvtColor(cv2.resize(gain, pixels.shape[1::-1]), cv2.COLOR_GRAY2RGB)


def keeps_edges(before: np.ndarray, after: np.ndarray, changed: np.ndarray, sight: Sight) -> bool:
    """Whether what has `changed` shows the same edges, as under new lighting and not behind a thing."""
    old, new = (
        np.concatenate([cv2.Sobel(levels, -1, 1, 0)[changed], cv2.Sobel(levels, -1, 0, 1)[changed]])
        for levels in (luma(before), luma(after))
    )
    return bool(old @ new > sight.same_view * np.linalg.norm(old) * np.linalg.norm(new))
