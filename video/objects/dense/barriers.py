"""The minimum barrier distance (Zhang et al., 2015): how much of a change walls each cell off from the border."""

import numpy as np

from vidstate.inference.runtime.numba_kernels import compiled

SWEEPS = 4


@compiled()
def barrier(grids: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """The least range of values along any path to an open cell, summed over the channels.

    `grids` is (frames, rows, columns, channels). A frame with no open cell has no barriers.
    """
    frames, rows, columns, channels = grids.shape
    total = np.zeros((frames, rows, columns), np.float32)
    for frame in range(frames):
        for channel in range(channels if is_open[frame].any() else 0):
            values = grids[frame, :, :, channel].copy()
            low, high, least = values.copy(), values.copy(), np.where(is_open[frame], 0.0, np.inf)
            for sweep in range(SWEEPS):
                step = 1 - 2 * (sweep % 2)
                for row in range(rows) if step > 0 else range(rows - 1, -1, -1):
                    for column in range(columns) if step > 0 else range(columns - 1, -1, -1):
                        for y, x in ((row - step, column), (row, column - step)):
                            if 0 <= y < rows and 0 <= x < columns and least[y, x] < np.inf:
                                top, bottom = max(high[y, x], values[row, column]), min(low[y, x], values[row, column])
                                if top - bottom < least[row, column]:
                                    least[row, column], high[row, column], low[row, column] = top - bottom, top, bottom
            total[frame] += least.astype(np.float32)
    return total
