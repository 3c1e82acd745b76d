"""The energy of Lezama et al. (2011) as published: every pair of tracks that overlap in time, and no unary term."""

import numpy as np

from vidstate.video.objects.layers.links import Links
from vidstate.video.objects.layers.movement import Movement, squared
from vidstate.video.objects.layers.similarity import compare

# The paper gives no values. These are in standard pixels and steps.
SIGMA_S, SIGMA_O, SIGMA_D = 100.0, 1.0, 12.0
CANDIDATES = 16  # of the chosen tracks, those nearest to one that was left out


def all_pairs(movement: Movement) -> tuple[Links, Links]:
    """Equation 3 for each pair that shares two frames or more, and equation 6 for the same pairs in both directions."""
    edges = np.column_stack(np.triu_indices(len(movement.tracks), 1))
    unlike = _unlikeness(movement, edges)
    edges, unlike = edges[np.isfinite(unlike)], unlike[np.isfinite(unlike)]
    both_ways = np.concatenate([edges, edges[:, ::-1]])
    return Links(edges, np.exp(-unlike)), Links(both_ways, _occlusion(movement)[*both_ways.T])


def most_alike(movement: Movement, chosen: np.ndarray) -> np.ndarray:
    """For each track, the chosen track nearby that is most like it by equation 3, as an index among the chosen."""
    tracks, sample, names = movement.tracks, movement.select(chosen), np.flatnonzero(chosen)
    middles, model = tracks.starts[:-1] + (tracks.lengths - 1) // 2, np.zeros(len(tracks), np.int64)
    for step, (points, tree) in enumerate(zip(sample.tracks.by_step, sample.trees, strict=True)):
        if len(points) and len(asking := np.flatnonzero(tracks.step[middles] == step)):
            _, nearest = tree.query(movement.xy[middles[asking]], range(1, min(CANDIDATES, len(points)) + 1))
            options = sample.tracks.track[points[nearest]]
            edges = np.column_stack([np.repeat(asking, options.shape[1]), names[options.ravel()]])
            best = _unlikeness(movement, edges).reshape(options.shape).argmin(axis=1)
            model[asking] = options[np.arange(len(asking)), best]
    model[chosen] = np.arange(len(names))
    return model


def _unlikeness(movement: Movement, edges: np.ndarray) -> np.ndarray:
    """Minus the exponent of equation 3, or inf for tracks that share no move."""
    moves, distance, difference, _ = compare(movement, movement.apparent_velocity, edges)
    frames = moves + 1
    unlike = (1 + np.sqrt(frames * distance)) ** 2 * moves * difference / (2 * frames * SIGMA_S**2)
    return np.where(moves > 0, unlike, np.inf)


def _occlusion(movement: Movement) -> np.ndarray:
    """(tracks, tracks): the higher of the scores at the two ends of the row's track."""
    tracks, velocity = movement.tracks, movement.apparent_velocity
    scores = np.zeros((len(tracks), len(tracks)))
    first, last = tracks.starts[:-1], tracks.starts[1:] - 1
    # A velocity belongs to the earlier point of a move. The clip's own first and last frames end nothing.
    for end in np.concatenate([first[tracks.step[first] > 0], last[tracks.step[last] < len(tracks.frames) - 1] - 1]):
        if end >= 0 and not np.isnan(velocity[end, 0]):
            others, row = tracks.by_step[tracks.step[end]], scores[tracks.track[end]]
            damping = np.exp(-squared(movement.xy[others] - movement.xy[end]) / SIGMA_D**2)
            found = 1 - np.exp(-damping * squared(velocity[others] - velocity[end]) / SIGMA_O**2)
            row[tracks.track[others]] = np.fmax(row[tracks.track[others]], found)
    return scores
