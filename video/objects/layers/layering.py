"""Point tracks, and the pixels of a video, grouped into layers in depth order (Lezama et al., 2011, section 2)."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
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
from vidstate.models.papers.dense_layers import dense_model
from vidstate.models.papers.track_energy import track_mrf
from vidstate.video.media.frames import Size
from vidstate.video.objects.dense.pixels import paint
from vidstate.video.objects.dense.stacking import STILL, DenseLayering
from vidstate.video.objects.dense.track_cues import Pins, pin_clip
from vidstate.video.objects.excerpt import open_excerpt
from vidstate.video.objects.layers.brox_malik import spectral_groups
from vidstate.video.objects.layers.depth_order import is_settled, stack_groups
from vidstate.video.objects.layers.links import NO_LINKS, Links, between, track_terms
from vidstate.video.objects.layers.motion_groups import MotionGroups, draw_sample
from vidstate.video.objects.layers.movement import Movement, measure
from vidstate.video.objects.layers.occlusion import occlusion_links
from vidstate.video.objects.layers.paper_energy import all_pairs, most_alike
from vidstate.video.objects.layers.similarity import similarity_links
from vidstate.video.objects.layers.stacks import Stack, StackEvidence
from vidstate.video.objects.masks.shots import spooled
from vidstate.video.objects.sam.adapter import Sam, SamSource
from vidstate.video.objects.sam.relabelling import relabel
from vidstate.video.objects.sam.things import redraw
from vidstate.video.objects.tracks.point_tracks import Tracks
from vidstate.video.objects.tracks.track_files import is_track_file, read_tracks
from vidstate.video.objects.tracks.tracking import in_video

LayerMethod = Literal["mrf", "spectral"]

MOST_LAYERS = 32
ALL_PAIRS_SAMPLE = 800  # tracks, for the methods that compare every pair
CONFIDENCE = TreeReweightedBP(max_iterations=20, tolerance=0)


@dataclass(frozen=True)
class Layers:
    """Layers are numbered from 0 at the back."""

    tracks: Tracks
    layer: np.ndarray  # (tracks,)
    confidence: np.ndarray  # (tracks,): the marginal probability of that layer; NaN where the method has none
    occlusion: np.ndarray  # (layers, layers): the evidence that the column's layer hides the row's
    solution: Solution | None  # of the MRF, with its energy and bound
    masks: np.ndarray | None = None  # of a video: each pixel's layer in each of `tracks.frames`, mapped from a file
    background: tuple[int, ...] | None = None  # of a video: the layers that belong to the still scene

    @property
    def count(self) -> int:
        return len(self.occlusion)

    @property
    def unordered(self) -> list[tuple[int, int]]:
        """The pairs of layers whose order no chain of occlusions settles. Their numbers say nothing of depth."""
        is_behind = np.triu(is_settled(self.occlusion), 1)
        chains = csgraph.shortest_path(is_behind)
        return [pair for pair in combinations(range(self.count), 2) if np.isinf(chains[pair])]

    def table(self) -> pd.DataFrame:
        """One row for each point: `track`, `frame`, `x`, `y`, `layer`."""
        return self.tracks.table().assign(layer=self.layer[self.tracks.track])


class Labelling(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    solution: Solution | None


@dataclass(frozen=True)
class Options:
    count: int | None = None
    method: LayerMethod = "mrf"
    paper: bool = False
    occlusion: bool = True
    seed: int = 0


def layers(
    source: str | os.PathLike[str] | Tracks,
    *,
    count: int | None = None,
    method: LayerMethod = "mrf",
    paper: bool = False,
    occlusion: bool = True,
    sam: SamSource = False,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Layers:
    """Divide a video, a folder of images or a set of tracks into `count` layers, or as many as they show.

    Video is taken from `start` to `end` in seconds, and each of its pixels gets a layer. `paper` groups the tracks by
    the published energy, and `method="spectral"` by Brox and Malik's clustering. `occlusion=False` leaves out the
    occlusion term. `sam` has SAM 2 draw the things that move: True, a model's name on the Hugging Face hub, or its
    folder. `progress` is told the share of a video that has been tracked.
    """
    _check_options(count, method, paper)
    options = Options(count, method, paper, occlusion, seed)
    if isinstance(source, Tracks) or is_track_file(source):
        if start is not None or end is not None:
            raise ValueError("a start and an end are times in a video, and tracks have no clock")
        if sam:
            raise ValueError("SAM 2 needs a video, and tracks have no pictures")
        movement, hidden = _measured(source if isinstance(source, Tracks) else read_tracks(source), options)
        result = _layers(movement.tracks, _by_tracks(movement, hidden, options), hidden)
    else:
        clip = open_excerpt(source, fps, start, end)
        drawer = partial(redraw, Sam(sam), spooled(clip)) if sam else None
        pins = pin_clip(clip, progress)
        tracks = replace(in_video(pins.tracks, clip), frames=pins.tracks.frames + clip.first)
        result = dense_layers(tracks, pins, clip.size, options, drawer)
    if count is not None and result.count < count:
        warnings.warn(f"the tracks fill only {result.count} of the {count} layers asked for", stacklevel=2)
    if count != 1 and len(result.background or ()) == result.count:
        warnings.warn("nothing was found to move, so every pixel is in the still scene", stacklevel=2)
    return result


def dense_layers(tracks: Tracks, pins: Pins, size: Size, options: Options, drawer: Callable | None = None) -> Layers:
    """The default method finds the things among the pixels that move. Otherwise the pixels follow the tracks."""
    movement, hidden = _measured(tracks, options)
    dense, stack = DenseLayering(dense_model(), pins), None
    if options.method == "mrf" and not options.paper:
        stack, group = dense.stack(movement, hidden, options.count, np.random.default_rng(options.seed))
        used = np.unique(stack.solution.labels)
    if stack and options.count in (None, len(used)):
        result = _layers(tracks, _with_confidence(stack.mrf, stack.solution), hidden)
        group_of_layer = np.take(stack.groups, used)
    else:
        result = _layers(tracks, _by_tracks(movement, hidden, options), hidden)
        group_of_layer, group = dense.moving_layers(result.layer), dense.moving
        if stack and np.sum(group_of_layer == STILL) > max(1, stack.groups.count(STILL)):
            warnings.warn(
                f"what was found fills only {len(used)} of the {options.count} layers asked for, "
                "so the still scene is split to make more",
                stacklevel=3,
            )
    masks = paint(pins.pools.mosaic, dense.node_layers(result.layer, group_of_layer, group), size)
    background = tuple(np.flatnonzero(group_of_layer == STILL).tolist())
    if drawer and 0 < len(background) < result.count:
        return _by_masks(tracks, drawer(masks, background), background, hidden)
    return replace(result, masks=masks, background=background)


def _by_masks(tracks: Tracks, masks: np.ndarray, background: tuple[int, ...], hidden: Links) -> Layers:
    """Empty layers go, and a track takes the layer that most of its points lie in."""
    kept, masks, shares = relabel(tracks, masks)
    layer, still = shares.argmax(axis=1), tuple(np.flatnonzero(np.isin(kept, background)).tolist())
    return Layers(tracks, layer, shares.max(axis=1), between(layer, hidden, len(kept)), None, masks, still)


def _measured(tracks: Tracks, options: Options) -> tuple[Movement, Links]:
    _check_tracks(tracks, options.count)
    movement = measure(tracks)
    return movement, occlusion_links(movement) if options.occlusion else NO_LINKS


def _by_tracks(movement: Movement, hidden: Links, options: Options) -> Labelling:
    count, random = options.count, np.random.default_rng(options.seed)
    if options.method == "spectral":
        return _by_spectral_clustering(movement, count, random)
    if options.paper:
        count = count or len(best_stack(movement, hidden, None, random).groups)
        return _by_published_energy(movement, count, options.occlusion, random)
    stack = best_stack(movement, hidden, count, random)
    return _with_confidence(stack.mrf, stack.solution)


def _layers(tracks: Tracks, found: Labelling, hidden: Links) -> Layers:
    used, layer = np.unique(found.labels, return_inverse=True)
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
