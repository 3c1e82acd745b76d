"""How the still scene moves in the picture: a quadratic field in each frame, fitted to the nodes that seem still."""

import numpy as np

from vidstate.video.objects.dense.mosaic import Mosaic
from vidstate.video.objects.tracks.flow import length

SHARES = (0.25, 0.25, 0.3, 0.3, 0.4, 0.4)  # in each round of the fit, this share of the nodes sets the scale of errors
TRIED = 24  # motions, for the fit to start from
FITTED = 700  # nodes in a frame, about
LEAST_NOISE = 0.05  # pixels a frame
RIDGE = 1e-4 * np.diag([1e-3, 1, 1, 5, 5, 5])


def quadratic_inputs(xy: np.ndarray, size: np.ndarray) -> np.ndarray:
    x, y = np.moveaxis((2 * xy / size.astype(np.float32) - 1).clip(-1.5, 1.5), -1, 0)
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def fit_camera(mosaic: Mosaic, way: int, stillness: np.ndarray) -> np.ndarray:
    """(frames, 6, 2): the map from `quadratic_inputs` to motion. Nodes count by `stillness`, and more at the rim."""
    some = np.s_[:, :: (mosaic.shape[1] // FITTED) | 1]
    inputs, motion = quadratic_inputs(mosaic.xy[some], mosaic.size), mosaic.ways[way].motion[some]
    trust = stillness[some] * (0.3 + inputs[..., 3] + inputs[..., 5]) + 1e-6
    maps = np.zeros((len(inputs), 6, 2), np.float32)
    maps[:, 0] = _commonest(motion, trust)
    for share in SHARES:
        errors = length(motion - inputs @ maps) ** 2
        weights = trust / (1 + errors / (2 * quantile(errors, trust, share)[:, None] + LEAST_NOISE**2)) ** 2
        weighted = (inputs * (weights / weights.sum(axis=1, keepdims=True))[..., None]).swapaxes(1, 2)
        maps = np.linalg.solve(weighted @ inputs + RIDGE, weighted @ motion).astype(np.float32)
    return maps


def _commonest(motion: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """(frames, 2): the mode of each frame's motions."""
    tried = motion[:, :: motion.shape[1] // TRIED + 1].swapaxes(0, 1)
    costs = [(trust * np.log(length(motion - each[:, None]) + LEAST_NOISE)).sum(axis=1) for each in tried]
    return tried[np.argmin(costs, axis=0), np.arange(len(motion))]


def quantile(values: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    """(frames,): the weighted quantile of each frame's values."""
    order = np.argsort(values, axis=1)
    below = np.cumsum(np.take_along_axis(weights, order, 1), axis=1)
    frames = np.arange(len(values))
    return values[frames, order[frames, (below >= share * below[:, -1:]).argmax(axis=1)]]
