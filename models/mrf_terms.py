"""Common edges and tables for `Pairwise` terms."""

import math

import numpy as np


def grid_edges(*shape: int) -> np.ndarray:
    """The edges between neighbours along each axis of a grid, whose nodes are numbered as `array.ravel()` lists them.

    `grid_edges(n)` is a chain, `grid_edges(height, width)` an image, and `grid_edges(frames, height, width)` a clip.
    """
    nodes = np.arange(math.prod(shape)).reshape(shape)
    pairs = [np.stack([np.delete(nodes, -1, axis), np.delete(nodes, 0, axis)], axis=-1) for axis in range(nodes.ndim)]
    return np.concatenate([along_axis.reshape(-1, 2) for along_axis in pairs])


def potts(labels: int) -> np.ndarray:
    """The table that costs 1 where two labels differ."""
    return 1 - np.eye(labels)


def truncated(labels: int, cap: float, power: float = 1) -> np.ndarray:
    """The table `min(|a - b| ** power, cap)`, for labels that are quantities, such as disparities."""
    values = np.arange(labels, dtype=np.float64)
    return np.minimum(np.abs(values[:, None] - values) ** power, cap)
