"""Moving points to the next frame by optical flow, sharpened at motion boundaries.

Dense flow is smeared for several pixels across a boundary, and drags points from one surface onto another. So each
point tries the flows found around it, and takes the one under which its own side of the boundary matches best.
"""

import math

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

RADIUS = 3  # of the window that is matched
SIDE = 2 * RADIUS + 1
REACHES = (4, 8, 14)  # pixels to the flows that are tried; the last clears the smear
DISTINCT = 0.3  # pixels a frame: closer flows count as one
COLOUR_SCALE = 25.0  # a pixel whose channels differ this much from the point's, on average, has 1 / e of its say
WORST_DIFFERENCE = 40.0  # so that a few covered pixels cannot outvote the rest
CENTRE_SHARE = 0.3  # of the cost comes from the point's own pixel
OUTLYING = 10.0  # grey levels: in refining a motion, a pixel that differs by this much has half its say
RELUCTANCE = 100.0  # squared slopes: a window with less texture than this mostly keeps the flow that it was given
OFFSETS = np.array([(0, 0)] + [(r * x, r * y) for r in REACHES for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


@compiled(fastmath=True)
def match(
    source: np.ndarray, target: np.ndarray, flow: np.ndarray, points: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's motion, the mean difference that it leaves, and how far the flows around the point differ.

    `expected` holds one more motion to try for each point.
    """
    motions, costs, jumps = np.empty((len(points), 2)), np.empty(len(points)), np.zeros(len(points))
    tried, weights = np.empty((len(OFFSETS) + 1, 2)), np.empty((SIDE, SIDE), np.float32)
    own, moved = np.empty((SIDE, SIDE, 3), np.float32), np.empty((SIDE, SIDE, 3), np.float32)
    for index in range(len(points)):
        x, y = float(round(points[index, 0])), float(round(points[index, 1]))
        count = _flows_around(flow, int(x), int(y), tried)
        for k in range(count):
            jumps[index] = max(jumps[index], math.hypot(tried[k, 0] - tried[0, 0], tried[k, 1] - tried[0, 1]))
        count = _add_if_new(tried, count, expected[index, 0], expected[index, 1])
        _window(source, x, y, own)
        _weigh(own, weights)
        u, v, cost = _best(target, x, y, tried[:count], own, weights, moved)
        if count > 1:
            _window(target, x + u, y + v, moved)
            across, down = _correction(own, moved, weights)
            tried[0, 0], tried[0, 1], tried[1, 0], tried[1, 1] = u, v, u + across, v + down
            u, v, cost = _best(target, x, y, tried[:2], own, weights, moved)
        motions[index, 0], motions[index, 1], costs[index] = u, v, cost
    return motions, costs, jumps


@compiled(fastmath=True)
def _best(
    target: np.ndarray, x: float, y: float, tried: np.ndarray, own: np.ndarray, weights: np.ndarray, moved: np.ndarray
) -> tuple[float, float, float]:
    """The motion of least cost, and that cost. `moved` is room to work in."""
    best, least = 0, 0.0
    for k in range(len(tried)):
        _window(target, x + tried[k, 0], y + tried[k, 1], moved)
        cost = _cost(own, moved, weights)
        if k == 0 or cost < least:
            best, least = k, cost
    return tried[best, 0], tried[best, 1], least


@compiled(fastmath=True)
def _within(value: int, size: int) -> int:
    return min(max(value, 0), size - 1)


@compiled(fastmath=True)
def _flows_around(flow: np.ndarray, x: int, y: int, tried: np.ndarray) -> int:
    count = 0
    for k in range(len(OFFSETS)):
        row, column = _within(y + OFFSETS[k, 1], flow.shape[0]), _within(x + OFFSETS[k, 0], flow.shape[1])
        count = _add_if_new(tried, count, np.float64(flow[row, column, 0]), np.float64(flow[row, column, 1]))
    return count


@compiled(fastmath=True)
def _add_if_new(tried: np.ndarray, count: int, u: float, v: float) -> int:
    for other in range(count):
        if (tried[other, 0] - u) ** 2 + (tried[other, 1] - v) ** 2 < DISTINCT**2:
            return count
    tried[count, 0], tried[count, 1] = u, v
    return count + 1


@compiled(fastmath=True)
def _window(image: np.ndarray, x: float, y: float, out: np.ndarray) -> None:
    """Fill `out` with the pixels around a position, interpolated. The image's border repeats."""
    left, top = math.floor(x) - RADIUS, math.floor(y) - RADIUS
    a, b = np.float32(x - math.floor(x)), np.float32(y - math.floor(y))
    for i in range(SIDE):
        upper, lower = np.uintp(_within(top + i, len(image))), np.uintp(_within(top + i + 1, len(image)))
        for j in range(SIDE):
            near, far = np.uintp(_within(left + j, image.shape[1])), np.uintp(_within(left + j + 1, image.shape[1]))
            for channel in range(3):
                above = image[upper, near, channel] + a * (image[upper, far, channel] - image[upper, near, channel])
                below = image[lower, near, channel] + a * (image[lower, far, channel] - image[lower, near, channel])
                out[i, j, channel] = above + b * (below - above)


@compiled(fastmath=True)
def _weigh(own: np.ndarray, weights: np.ndarray) -> None:
    """Pixels of the point's own colour are likelier to lie on its surface."""
    for i in range(SIDE):
        for j in range(SIDE):
            difference = 0.0
            for channel in range(3):
                difference += abs(own[i, j, channel] - own[RADIUS, RADIUS, channel]) / 3
            weights[i, j] = math.exp(-difference / COLOUR_SCALE)


@compiled(fastmath=True)
def _cost(own: np.ndarray, moved: np.ndarray, weights: np.ndarray) -> float:
    """The weighted difference in the best of the window's halves: left, right, top or bottom."""
    left = right = top = bottom = 0j  # the weighted difference, and as the imaginary part the weight
    centre = 0.0
    for i in range(SIDE):
        for j in range(SIDE):
            difference = 0.0
            for channel in range(3):
                difference += abs(moved[i, j, channel] - own[i, j, channel]) / 3
            difference = min(difference, WORST_DIFFERENCE)
            term = complex(weights[i, j] * difference, weights[i, j])
            left, right = left + term if j <= RADIUS else left, right + term if j >= RADIUS else right
            top, bottom = top + term if i <= RADIUS else top, bottom + term if i >= RADIUS else bottom
            centre = difference if i == j == RADIUS else centre
    best = min(left.real / left.imag, right.real / right.imag, top.real / top.imag, bottom.real / bottom.imag)
    return CENTRE_SHARE * centre + (1 - CENTRE_SHARE) * best


@compiled(fastmath=True)
def _correction(own: np.ndarray, moved: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """One step of Lucas and Kanade's method. On a small object, even the best of the flows is dragged by the rest."""
    xx, yy, xy, along_x, along_y = RELUCTANCE, RELUCTANCE, 0.0, 0.0, 0.0
    for i in range(1, SIDE - 1):
        for j in range(1, SIDE - 1):
            for channel in range(3):
                slope_x = (own[i, j + 1, channel] - own[i, j - 1, channel]) / 2
                slope_y = (own[i + 1, j, channel] - own[i - 1, j, channel]) / 2
                error = own[i, j, channel] - moved[i, j, channel]
                weight = weights[i, j] / (1 + (error / OUTLYING) ** 2)
                xx, yy, xy = xx + weight * slope_x**2, yy + weight * slope_y**2, xy + weight * slope_x * slope_y
                along_x, along_y = along_x + weight * slope_x * error, along_y + weight * slope_y * error
    determinant = xx * yy - xy**2
    return (yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant
