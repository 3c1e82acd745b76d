"""How alike two tracks are in the motions that they prefer: the ordered residual kernel (Chin et al., 2009).

Velocities differ across a body that turns or approaches, but its tracks all fit the same affine maps.
"""

import numpy as np
from scipy.spatial import KDTree

from vidstate.video.objects.layers.movement import RIDGE, Movement, affine_inputs, squared

FEWEST_TRIALS, MOST_TRIALS = 30, 120  # pairs of frames
LAGS = (1, 3)  # steps between the frames of a pair, taken in turn
MAPS = 100  # in each trial
PREFERRED = 10  # of them, for each track
NEAREST, DRAWN = 12, 4  # a map is fitted to a few of a random track's nearest
SHARPNESS = 6  # weak likeness is mostly chance


def preference_affinity(movement: Movement, random: np.random.Generator) -> np.ndarray:
    """(tracks, tracks): the share of their preferred maps that two tracks have in common, sharpened."""
    tracks = movement.tracks
    n_trials = int(np.clip(len(tracks.frames), FEWEST_TRIALS, MOST_TRIALS))
    marks, present = np.zeros((len(tracks), n_trials, MAPS), np.float32), np.zeros((len(tracks), n_trials), np.float32)
    for trial in range(n_trials):
        lag = max(1, min(LAGS[trial % len(LAGS)], len(tracks.frames) - 1))
        points = tracks.by_step[trial * max(0, len(tracks.frames) - lag) // n_trials]
        if len(points := points[tracks.later(points, lag) >= 0]):
            errors = _errors_of_maps(movement.xy[points], movement.xy[points + lag], random)
            marks[tracks.track[points, None], trial, np.argpartition(errors, PREFERRED)[:, :PREFERRED]] = 1
            present[tracks.track[points], trial] = 1
    flat = marks.reshape(len(tracks), -1)
    shared = (flat @ flat.T / (PREFERRED * (present @ present.T + 1))).astype(np.float64)  # one trial proves little
    np.fill_diagonal(shared, 0)
    return shared**SHARPNESS


def _errors_of_maps(before: np.ndarray, after: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(points, MAPS): the squared errors of affine maps, each fitted to a few points that lie together."""
    ranks = range(1, min(NEAREST, len(before)) + 1)
    _, nearest = KDTree(before).query(before[random.integers(len(before), size=MAPS)], ranks)
    drawn = random.permuted(nearest, axis=1)[:, :DRAWN]
    inputs, shift = affine_inputs(before), after - before
    transposed = inputs[drawn].swapaxes(1, 2)
    maps = np.linalg.solve(transposed @ inputs[drawn] + RIDGE * np.eye(3), transposed @ shift[drawn])
    return squared(inputs @ maps - shift).T
