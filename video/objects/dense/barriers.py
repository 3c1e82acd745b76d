"""The minimum barrier distance (Zhang et al., 2015): how much of a change walls each cell off from the border."""

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

SWEEPS = 4


def barrier(grids: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The least range of values along any path to an open cell, summed over the channels.

    `grids` is (frames, rows, columns, channels). A frame with no open cell has no barriers.
    """
    total = np.zeros(is_open.shape, np.float32)
    for channel in np.moveaxis(grids, -1, 0):
        values, least = np.ascontiguousarray(channel, np.float32), np.where(is_open, 0, np.inf).astype(np.float32)
        low, high = values.copy(), values.copy()
        for sweep in range(SWEEPS):
            _sweep(values, low, high, least, 1 - 2 * (sweep % 2))
        total += np.nan_to_num(least, posinf=0)
    return total


@compiled()
def _sweep(values: np.ndarray, low: np.ndarray, high: np.ndarray, least: np.ndarray, step: int) -> None:
    """Extend the best paths by one raster scan, forwards or backwards. `low` and `high` are their extremes."""
    frames, rows, columns = values.shape
    for frame in range(frames):
        for row in range(0 if step > 0 else rows - 1, rows if step > 0 else -1, step):
            for column in range(0 if step > 0 else columns - 1, columns if step > 0 else -1, step):
                here = frame, row, column
                for y, x in ((row - step, column), (row, column - step)):
                    if 0 <= y < rows and 0 <= x < columns and least[frame, y, x] < np.inf:
                        top, bottom = max(high[frame, y, x], values[here]), min(low[frame, y, x], values[here])
                        if top - bottom < least[here]:
                            least[here], high[here], low[here] = top - bottom, top, bottom
