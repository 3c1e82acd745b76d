"""The levels of one window, from fine to coarse. Each merges regions of the one before, so they nest."""

from collections.abc import Iterator

import numpy as np

from vidstate.video.objects.regions.merging import FREE, Edges, Forest, Partition, may_merge
from vidstate.video.objects.regions.region_graph import RegionGraph
from vidstate.video.objects.regions.voxel_graph import LEAST_AREA

LEVELS = 48  # above the finest; those that merge nothing are dropped in the end
# The dearest merge of each level. Every window has the same scale, so that a level means the same throughout a clip.
LIMITS = np.geomspace(0.25, 60, LEVELS)
COLOUR, MOTION, SPEED = 0.6, 0.1, 0.3  # the shares of the three distances in a merge's cost
DRIFT = 0.2  # the share that the speeds of tracks take from those, where both regions hold tracks
APART = 0.1  # what voxels count for in periods that the other region has no part in, so that regions join along time
GROWTH = 1.25  # the published recipe multiplies the least size of a region by this from level to level
PAPER_SCALE = 0.05  # and keeps Felzenszwalb and Huttenlocher's k at this share of that size


def coarser_levels(
    graph: RegionGraph, layer: np.ndarray, inherited: np.ndarray, frames: int, paper: bool
) -> Iterator[Partition]:
    """Each level in turn, as a partition of the finest regions.

    `layer` is that of each finest region, and `inherited` is (LEVELS, finest regions): the names that an earlier
    window gave to what holds them, or FREE.
    """
    region = np.arange(len(layer))
    for level, finest_names in enumerate(inherited):
        names = np.full(len(layer), FREE)
        np.maximum.at(names, region, finest_names)
        forest = Forest(len(layer), graph.size, layer)
        forest.inherit(names)
        graph = graph._replace(pairs=graph.pairs.compress(may_merge(layer, *graph.pairs), axis=1))
        if paper:
            least = min(LEAST_AREA * frames * GROWTH ** (level + 1), graph.size.sum())
            forest.merge(_paper_edges(graph), PAPER_SCALE * least, int(least))
        else:
            costs = np.where(may_merge(names, *graph.pairs), _costs(graph, frames), np.inf)
            forest.merge(_cheap_edges(graph, costs, LIMITS[level]))
        merged = forest.partition()
        graph, layer, region = graph.coarsened(merged.region), merged.layer, merged.region[region]
        yield merged._replace(region=region)


def _paper_edges(graph: RegionGraph) -> Edges:
    """Regions are near only if both their colours and their motions are."""
    likeness = (1 - graph.distance(graph.colour)) * (1 - graph.distance(graph.motion))
    return Edges.sorted(graph.pairs.T, (1 - likeness) ** 2)


def _costs(graph: RegionGraph, frames: int) -> np.ndarray:
    """As in Ward's clustering, small regions merge more cheaply than large ones that differ as much."""
    distance = (
        COLOUR * graph.distance(graph.colour)
        + MOTION * graph.distance(graph.motion)
        + SPEED * graph.distance(graph.speed)
    )
    has_tracks = graph.drift.sum(axis=(1, 2))[graph.pairs].all(axis=0)
    distance += DRIFT * has_tracks * (graph.distance(graph.drift) - distance)
    together = _joint_size(*graph.motion.sum(axis=2)[graph.pairs]).sum(axis=1)
    size = APART * _joint_size(*graph.size[graph.pairs]) + (1 - APART) * together
    return distance * np.sqrt(size / frames)


def _joint_size(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * second / np.maximum(first + second, 1)


def _cheap_edges(graph: RegionGraph, costs: np.ndarray, limit: float) -> Edges:
    """Each region's cheapest edge, where that leads to a larger region and costs less than `limit`."""
    first, second = graph.pairs
    cheapest = np.full(len(graph.size), np.inf)
    np.minimum.at(cheapest, graph.pairs.ravel(), np.tile(costs, 2))
    smaller = np.where(graph.size[first] < graph.size[second], first, second)
    chosen = (costs == cheapest[smaller]) & (costs < limit)
    return Edges.sorted(graph.pairs.T[chosen], costs[chosen])
