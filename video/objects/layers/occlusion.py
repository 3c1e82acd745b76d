"""Which track hides which: equation 6 of Lezama et al. (2011), gated.

As published, any track that ends near a different motion counts as hidden, though trackers lose points on both sides
of a boundary. Here a track counts only if, carried on past its end, it would lie amid tracks that move otherwise.
"""

from collections.abc import Iterator

import numpy as np

from vidstate.video.objects.layers.links import NO_LINKS, Links
from vidstate.video.objects.layers.movement import Movement, affine_inputs, squared
from vidstate.video.objects.layers.similarity import NEAR, tolerance

HORIZONS = (2, 4, 8, 16)  # steps past a track's end at which to look where it would have been
STEADY_STEPS = 3  # a track must have held its course for so long, or there is no telling where it would have been
WITNESSES = 3  # the tracks nearest to that place, all of which must move otherwise
AMID = 1.6  # spacings within which they must all lie
REACH = 4.0  # the paper's sigma_d, in spacings between tracks
CLEARLY = 4.0  # squared tolerances by which a hider must differ before it counts at all
FAINT = 0.05  # lower scores are dropped


def occlusion_links(movement: Movement) -> Links:
    """Equation 6: for each pair (i, j), the evidence that j covers i where i ends, or uncovers it where it starts."""
    tracks, found = movement.tracks, [NO_LINKS]
    points = np.arange(len(tracks.xy))
    is_moving = ~np.isnan(movement.smooth_velocity[:, 0])
    spacing, picture = _spacing(movement), (movement.xy.min(axis=0), movement.xy.max(axis=0))
    for direction in (1, -1):
        is_end = is_moving & (tracks.later(points, direction) < 0)
        for step, present in enumerate(tracks.by_step):
            ends = present[is_end[present]]
            for steps, place in _onward(movement, ends, step, direction):
                inside = np.all((place >= picture[0]) & (place <= picture[1]), axis=1)
                found.append(_hiders(movement, ends[inside], place[inside], step + steps, steps, spacing))
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def _spacing(movement: Movement) -> float:
    """The usual distance between neighbouring tracks, as on a square grid."""
    tree = max(movement.trees, key=lambda tree: tree.n)
    distances, _ = tree.query(tree.data, [min(5, tree.n)])
    return float(np.median(distances)) or 1.0


def _onward(movement: Movement, ends: np.ndarray, step: int, direction: int) -> Iterator[tuple[int, np.ndarray]]:
    """Where the points `ends` would have been at each horizon, had their tracks gone on."""
    place = movement.xy[ends]
    for count in range(1, max(HORIZONS) + 1):
        reached = step + direction * count
        if not len(ends) or not 0 <= reached < len(movement.camera):
            return
        camera = movement.camera[min(reached, reached - direction)]
        place = place + direction * (movement.smooth_velocity[ends] + affine_inputs(place) @ camera)
        if count in HORIZONS:
            yield direction * count, place


def _hiders(movement: Movement, ends: np.ndarray, place: np.ndarray, step: int, steps: int, spacing: float) -> Links:
    """The tracks found at `place` in `step`, scored by how they moved beside `ends`, `steps` before."""
    tracks, present = movement.tracks, movement.tracks.by_step[step]
    if len(present) < WITNESSES:
        return NO_LINKS
    gaps, nearest = movement.trees[step].query(place, WITNESSES)
    witnesses, own = present[nearest], movement.smooth_velocity[ends, None]
    theirs = movement.smooth_velocity[witnesses]
    contrast = np.nan_to_num(squared(theirs - own) / tolerance(np.maximum(squared(theirs), squared(own))))
    then = tracks.later(witnesses, -steps)
    damping = np.exp(-squared(movement.xy[then] - movement.xy[ends, None]) / (REACH * spacing + NEAR) ** 2)
    scores = 1 - np.exp(-damping * np.maximum(contrast.min(axis=1, keepdims=True) / CLEARLY - 1, 0))
    earlier = tracks.later(ends, -STEADY_STEPS * int(np.sign(steps)))
    wobble = squared(movement.smooth_velocity[earlier, None] - own) / tolerance(squared(own))
    scores *= np.where(earlier[:, None] >= 0, np.exp(-wobble), 0)
    end, witness = np.nonzero((then >= 0) & (gaps[:, -1:] < AMID * spacing) & (scores > FAINT))
    return Links(tracks.track[np.column_stack([ends[end], witnesses[end, witness]])], scores[end, witness])
