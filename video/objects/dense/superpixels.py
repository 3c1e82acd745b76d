"""SLIC superpixels (Achanta et al., 2012), and the motion that suits each one.

Each superpixel grows from one cell of a grid, so the values of a frame's superpixels form a small picture.
"""

import math

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

ROUNDS = 3
COMPACTNESS = 12.0  # the difference in colour that counts as much as one cell's distance
WORST_DIFFERENCE = 30.0  # so that a few covered pixels cannot outvote the rest
NOISE = 1.0  # levels of mismatch that mean nothing
BETTER = 0.8  # another's motion is taken if it leaves less than this share of the mismatch
DISTINCT = 0.4  # pixels a frame: closer motions count as one
LENDERS = np.array([(r * y, r * x) for r in (1, 3) for y, x in ((0, 1), (0, -1), (1, 0), (-1, 0))])  # in cells


@compiled(fastmath=True)
def slic(image: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's superpixel, and (superpixels, 5): their mean x, y and three channels."""
    height, width = image.shape[:2]
    tall, wide = height / rows, width / columns
    pull = np.float32(COMPACTNESS**2 / (tall * wide))
    labels, centres = np.empty((height, width), np.uint16), np.zeros((rows * columns, 5), np.float32)
    for y in range(height):
        for x in range(width):
            labels[y, x] = int(y / tall) * columns + int(x / wide)
    _centre(image, labels, centres)
    for _ in range(ROUNDS):
        least = np.full((height, width), np.float32(1e30))
        for cell in range(len(centres)):
            cx, cy, first, second, third = centres[cell]
            for y in range(max(0, int(cy - tall + 1)), min(height, int(cy + tall + 1))):
                for x in range(max(0, int(cx - wide + 1)), min(width, int(cx + wide + 1))):
                    pixel = image[y, x]
                    distance = (pixel[0] - first) ** 2 + (pixel[1] - second) ** 2 + (pixel[2] - third) ** 2
                    distance += pull * ((np.float32(x) - cx) ** 2 + (np.float32(y) - cy) ** 2)
                    if distance < least[y, x]:
                        least[y, x], labels[y, x] = distance, cell
        _centre(image, labels, centres)
    return labels, centres


@compiled(fastmath=True)
def _centre(image: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> None:
    """A superpixel that has lost all its pixels stays as it was."""
    totals = np.zeros((len(centres), 6), np.float32)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            cell = labels[y, x]
            totals[cell, 0] += x
            totals[cell, 1] += y
            totals[cell, 5] += 1
            for channel in range(3):
                totals[cell, 2 + channel] += image[y, x, channel]
    for cell in range(len(centres)):
        if totals[cell, 5]:
            for k in range(5):
                centres[cell, k] = totals[cell, k] / totals[cell, 5]


@compiled(fastmath=True)
def mismatch(
    source: np.ndarray, target: np.ndarray, labels: np.ndarray, motions: np.ndarray, is_wanted: np.ndarray
) -> np.ndarray:
    """The mean difference that each superpixel's motion leaves, on every second pixel.

    It is never below `NOISE`, and is the worst for a superpixel that leaves the picture or is not wanted.
    """
    height, width = labels.shape
    totals, counts = np.zeros(len(motions), np.float32), np.zeros(len(motions), np.float32)
    for y in range(height):
        for x in range(y % 2, width, 2):
            cell = labels[y, x]
            if not is_wanted[cell]:
                continue
            u, v = np.float32(x) + motions[cell, 0], np.float32(y) + motions[cell, 1]
            left, top = math.floor(u), math.floor(v)
            if 0 <= left < width - 1 and 0 <= top < height - 1:
                a, b, difference = u - np.float32(left), v - np.float32(top), np.float32(0)
                for k in range(3):
                    above = target[top, left, k] + a * (target[top, left + 1, k] - target[top, left, k])
                    below = target[top + 1, left, k] + a * (target[top + 1, left + 1, k] - target[top + 1, left, k])
                    difference += abs(above + b * (below - above) - source[y, x, k])
                totals[cell] += min(difference, WORST_DIFFERENCE)
                counts[cell] += 1
    return np.where(counts > 0, totals / np.maximum(counts, 1), WORST_DIFFERENCE).astype(np.float32) + np.float32(NOISE)


def means(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, channels): the mean of a picture over each superpixel."""
    flat = labels.ravel().astype(np.intp)
    totals = [np.bincount(flat, channel, count) for channel in values.reshape(len(flat), -1).T]
    return (np.array(totals) / np.maximum(np.bincount(flat, minlength=count), 1)).T.astype(np.float32, order="C")


def best_motions(
    source: np.ndarray, target: np.ndarray, labels: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each superpixel's motion and its mismatch. `flow` is (rows, columns, 2), the mean over each.

    Flow is smeared across boundaries, so a superpixel also tries the motions of those around it.
    """
    motions = flow.reshape(-1, 2).copy()
    costs = mismatch(source, target, labels, motions, np.ones(len(motions), bool))
    rows, columns = np.indices(flow.shape[:2]).reshape(2, -1)
    for down, across in LENDERS:
        tried = motions[np.ravel_multi_index((rows + down, columns + across), flow.shape[:2], mode="clip")]
        left = mismatch(source, target, labels, tried, np.hypot(*(tried - motions).T) > DISTINCT)
        is_better = left < BETTER * costs
        motions[is_better], costs[is_better] = tried[is_better], left[is_better]
    return motions, costs
