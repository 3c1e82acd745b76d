"""Point tracks grouped into layers in depth order (Lezama et al., 2011, section 2)."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.sparse import csgraph

from vidstate.inference.mrf.bp import TreeReweightedBP
from vidstate.inference.mrf.marginals import marginals
from vidstate.inference.mrf.solving import Solution, solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF
from vidstate.models.papers.track_energy import track_mrf
from vidstate.video.objects.layers.brox_malik import spectral_groups
from vidstate.video.objects.layers.depth_order import stack_groups
from vidstate.video.objects.layers.links import NO_LINKS, Links, between, track_terms
from vidstate.video.objects.layers.motion_groups import MotionGroups, draw_sample
from vidstate.video.objects.layers.movement import Movement, measure
from vidstate.video.objects.layers.occlusion import occlusion_links
from vidstate.video.objects.layers.paper_energy import all_pairs, most_alike
from vidstate.video.objects.layers.similarity import similarity_links
from vidstate.video.objects.layers.stacks import Stack, StackEvidence
from vidstate.video.objects.tracks.point_tracks import Tracks
from vidstate.video.objects.tracks.track_files import is_track_file, read_tracks
from vidstate.video.objects.tracks.tracking import track

LayerMethod = Literal["mrf", "spectral"]

MOST_LAYERS = 32
ALL_PAIRS_SAMPLE = 800  # tracks, for the methods that compare every pair
CONFIDENCE = TreeReweightedBP(max_iterations=20, tolerance=0)
ORDERING = 10.0, 2.0  # one layer is before another on this much evidence, if it is this many times that for the reverse


@dataclass(frozen=True)
class Layers:
    """Layers are numbered from 0 at the back."""

    tracks: Tracks
    layer: np.ndarray  # (tracks,)
    confidence: np.ndarray  # (tracks,): the marginal probability of that layer; NaN where the method has none
    occlusion: np.ndarray  # (layers, layers): the evidence that the column's layer hides the row's
    solution: Solution | None  # of the MRF, with its energy and bound

    @property
    def count(self) -> int:
        return len(self.occlusion)

    @property
    def unordered(self) -> list[tuple[int, int]]:
        """The pairs of layers whose order no chain of occlusions settles. Their numbers say nothing of depth."""
        is_behind = np.triu(self.occlusion >= np.maximum(ORDERING[0], ORDERING[1] * self.occlusion.T), 1)
        chains = csgraph.shortest_path(is_behind)
        return [pair for pair in combinations(range(self.count), 2) if np.isinf(chains[pair])]

    def table(self) -> pd.DataFrame:
        """One row for each point: `track`, `frame`, `x`, `y`, `layer`."""
        return self.tracks.table().assign(layer=self.layer[self.tracks.track])


class Labelling(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    solution: Solution | None


def layers(
    source: str | os.PathLike[str] | Tracks,
    *,
    count: int | None = None,
    method: LayerMethod = "mrf",
    paper: bool = False,
    occlusion: bool = True,
    fps: float | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Layers:
    """Group the tracks of a video, a folder of images or a track file into `count` layers, or as many as they show.

    `paper` uses the published energy, and `method="spectral"` Brox and Malik's clustering. `occlusion=False` leaves
    out the occlusion term. `progress` is told the share of a video that has been tracked.
    """
    _check_options(count, method, paper)
    if isinstance(source, Tracks):
        tracks = source
    else:
        tracks = read_tracks(source) if is_track_file(source) else track(source, fps=fps, progress=progress)
    _check_tracks(tracks, count)
    movement, random = measure(tracks), np.random.default_rng(seed)
    hidden = occlusion_links(movement) if occlusion else NO_LINKS
    if method == "spectral":
        found = _by_spectral_clustering(movement, count, random)
    elif paper:
        count = count or len(best_stack(movement, hidden, None, random).groups)
        found = _by_published_energy(movement, count, occlusion, random)
    else:
        stack = best_stack(movement, hidden, count, random)
        found = _with_confidence(stack.mrf, stack.solution)
    used, layer = np.unique(found.labels, return_inverse=True)
    if count is not None and len(used) < count:
        warnings.warn(f"the tracks fill only {len(used)} of the {count} layers asked for", stacklevel=2)
    return Layers(tracks, layer, found.confidence, between(layer, hidden, len(used)), found.solution)


def _check_options(count: int | None, method: str, paper: bool) -> None:
    if count is not None and not (isinstance(count, int | np.integer) and 1 <= count <= MOST_LAYERS):
        raise ValueError(f"the count must be a whole number from 1 to the limit of {MOST_LAYERS}, not {count}")
    if method not in get_args(LayerMethod):
        raise ValueError(f"the method must be one of {', '.join(get_args(LayerMethod))}, not {method!r}")
    if paper and method != "mrf":
        raise ValueError("the published energy is an MRF, so paper cannot go with the spectral method")


def _check_tracks(tracks: Tracks, count: int | None) -> None:
    if count is not None and len(tracks) < count:
        raise ValueError(f"too few tracks for {count} layers: there are {len(tracks)}")
    if np.all(tracks.later(np.arange(len(tracks.xy)), 1) < 0):
        raise ValueError("no track has points in two frames running, so there is no motion to group")


def best_stack(movement: Movement, hidden: Links, count: int | None, random: np.random.Generator) -> Stack:
    """With a count, the layers that occlusion splits off come first, and motion groups make up the rest."""
    alike = similarity_links(movement)
    groups = MotionGroups(movement, alike, random)

    def stacked(n_groups: int | None, **options: int) -> Stack:
        return stack_groups(StackEvidence(movement.tracks, groups.costs(n_groups), alike, hidden), **options)

    if count is None:
        return stacked(None)
    if count > 2 and len(hidden.edges):
        natural = stacked(None)
        splits = min(sum(natural.is_split), count - 2)
        if splits and len(natural.groups) == count:
            return natural
        if splits and len((stack := stacked(count - splits, most_splits=splits)).groups) == count:
            return stack
    return stacked(count, most_splits=0)


def _with_confidence(mrf: MRF, solution: Solution) -> Labelling:
    return Labelling(solution.labels, marginals(mrf, CONFIDENCE)[np.arange(mrf.n_nodes), solution.labels], solution)


def _by_published_energy(movement: Movement, count: int, occlusion: bool, random: np.random.Generator) -> Labelling:
    chosen = draw_sample(movement, ALL_PAIRS_SAMPLE, random)
    alike, hidden = all_pairs(movement.select(chosen))
    mrf = track_mrf(*track_terms(alike, hidden if occlusion else NO_LINKS), count, np.zeros((chosen.sum(), count)))
    return _from_sample(movement, chosen, _with_confidence(mrf, solve(mrf, TRWS(max_iterations=50))))


def _by_spectral_clustering(movement: Movement, count: int | None, random: np.random.Generator) -> Labelling:
    chosen = draw_sample(movement, ALL_PAIRS_SAMPLE, random)
    groups = spectral_groups(movement.select(chosen), count)
    return _from_sample(movement, chosen, Labelling(groups, np.full(len(groups), np.nan), None))


def _from_sample(movement: Movement, chosen: np.ndarray, found: Labelling) -> Labelling:
    """Each track that was not chosen follows the chosen track that equation 3 finds most like it."""
    model = most_alike(movement, chosen)
    return Labelling(found.labels[model], found.confidence[model], found.solution)
