"""A recording as a polyline with one vertex for each row, whose corners are changes of activity."""

import numpy as np
import pandas as pd

from vidstate.video.activities.counts import Counts


def trajectory(counts: Counts, cumulative: bool = True) -> np.ndarray:
    """(rows, columns): the running total of each kind of event or, for colour histograms, the rows themselves."""
    if cumulative:
        return np.nancumsum(counts.values, axis=0, dtype=float)
    return pd.DataFrame(counts.values).ffill().bfill().fillna(0).to_numpy(float)


def principal_components(points: np.ndarray, count: int = 2) -> np.ndarray:
    """(rows, count): the points along their main axes, once each column is scaled to the range 0 to 1."""
    ranges = np.ptp(points, axis=0)
    centred = (points - points.mean(axis=0)) / np.where(ranges > 0, ranges, 1)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :count]
    axes *= np.where(axes.sum(axis=0) < 0, -1, 1)
    return np.pad(centred @ axes, [(0, 0), (0, count - axes.shape[1])])
