"""SLIC superpixels (Achanta et al., 2012), and the motion that suits each one.

Each superpixel grows from one cell of a grid, so the values of a frame's superpixels form a small picture.
"""

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

ROUNDS = 3
COMPACTNESS = 12.0  # the difference in colour that counts as much as one cell's distance
WORST_DIFFERENCE = 30.0  # so that a few covered pixels cannot outvote the rest
NOISE = 1.0  # levels of mismatch that mean nothing
BETTER = 0.8  # another's motion is taken if it leaves less than this share of the mismatch
DISTINCT = 0.4  # pixels a frame: closer motions count as one
LENDERS = np.array([(r * y, r * x) for r in (1, 3) for y, x in ((0, 1), (0, -1), (1, 0), (-1, 0))])  # in cells


def slic(image: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's superpixel, and (superpixels, 5): their mean x, y and three channels."""
    height, width = image.shape[:2]
    tall, wide = height / rows, width / columns
    labels = np.add.outer(np.arange(height) * rows // height * columns, np.arange(width) * columns // width)
    labels, centres = labels.astype(np.uint16), np.zeros((rows * columns, 5), np.float32)
    for count in range(ROUNDS + 1):
        if count:
            _assign(image, centres, tall, wide, np.full(labels.shape, 1e30, np.float32), labels)
        _add_up(image, labels, totals := np.zeros((len(centres), 6), np.float32))
        np.divide(totals[:, :5], totals[:, 5:], out=centres, where=totals[:, 5:] > 0)  # an emptied one stays as it was
    return labels, centres


@compiled(fastmath=True)
def _assign(
    image: np.ndarray, centres: np.ndarray, tall: float, wide: float, least: np.ndarray, labels: np.ndarray
) -> None:
    pull = np.float32(COMPACTNESS**2 / (tall * wide))
    for cell in range(len(centres)):
        cx, cy, first, second, third = (
            centres[cell, 0],
            centres[cell, 1],
            centres[cell, 2],
            centres[cell, 3],
            centres[cell, 4],
        )
        for row in range(max(0, int(cy - tall + 1)), min(labels.shape[0], int(cy + tall + 1))):
            for column in range(max(0, int(cx - wide + 1)), min(labels.shape[1], int(cx + wide + 1))):
                y, x, down, across = np.uintp(row), np.uintp(column), np.float32(row) - cy, np.float32(column) - cx
                a, b, c = image[y, x, 0] - first, image[y, x, 1] - second, image[y, x, 2] - third
                distance = a * a + b * b + c * c + pull * (down * down + across * across)
                is_nearer = distance < least[y, x]
                least[y, x], labels[y, x] = min(distance, least[y, x]), cell if is_nearer else labels[y, x]


@compiled(fastmath=True)
def _add_up(image: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            cell = labels[y, x]
            totals[cell, 0] += np.float32(x)
            totals[cell, 1] += np.float32(y)
            totals[cell, 5] += np.float32(1)
            for channel in range(3):
                totals[cell, 2 + channel] += image[y, x, channel]


def mismatch(
    source: np.ndarray, target: np.ndarray, labels: np.ndarray, motions: np.ndarray, is_wanted: np.ndarray
) -> np.ndarray:
    """The mean difference that each superpixel's motion leaves, on every second pixel.

    It is never below `NOISE`, and is the worst for a superpixel that leaves the picture or is not wanted.
    """
    totals, counts = np.zeros((2, len(motions)), np.float32)
    _compare(source, target, labels, motions, is_wanted, totals, counts)
    return np.where(counts > 0, totals / np.maximum(counts, 1), WORST_DIFFERENCE) + NOISE


@compiled(fastmath=True)
def _compare(
    source: np.ndarray,
    target: np.ndarray,
    labels: np.ndarray,
    motions: np.ndarray,
    is_wanted: np.ndarray,
    totals: np.ndarray,
    counts: np.ndarray,
) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(y % 2, width, 2):
            cell = labels[y, x]
            if not is_wanted[cell]:
                continue
            u, v = np.float32(x) + motions[cell, 0], np.float32(y) + motions[cell, 1]
            if 0 <= u < width - 1 and 0 <= v < height - 1:
                left, top, right, bottom = (
                    np.uintp(int(u)),
                    np.uintp(int(v)),
                    np.uintp(int(u) + 1),
                    np.uintp(int(v) + 1),
                )
                a, b, difference = u - np.float32(int(u)), v - np.float32(int(v)), np.float32(0)
                for k in range(3):
                    above = target[top, left, k] + a * (target[top, right, k] - target[top, left, k])
                    below = target[bottom, left, k] + a * (target[bottom, right, k] - target[bottom, left, k])
                    difference += abs(above + b * (below - above) - source[y, x, k])
                totals[cell] += min(difference, np.float32(WORST_DIFFERENCE))
                counts[cell] += np.float32(1)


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
