"""Windows joined into one hierarchy. A region that reaches a window's first frame keeps its name at every level."""

from collections.abc import Iterable

import numpy as np

from vidstate.video.media.spool import Spool
from vidstate.video.objects.regions.hierarchy import LEVELS, coarser_levels
from vidstate.video.objects.regions.merging import FREE
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.region_graph import region_graph
from vidstate.video.objects.regions.result import Regions
from vidstate.video.objects.regions.voxel_graph import NO_NAMES, finest_regions
from vidstate.video.objects.regions.windows import Window


def stitch(windows: Iterable[Window], recipe: RegionRecipe) -> Regions:
    """Segment each window in turn. Only the table of levels grows in memory."""
    spool, tables, cuts = None, [], []
    handed_on, table = NO_NAMES, np.zeros((LEVELS + 1, 0), np.int32)
    used = np.zeros(LEVELS + 1, np.int64)  # the names given so far at each level
    for window in windows:
        if spool is None:
            spool = Spool(window.shape[1:], np.int32)
        elif not window.continues:
            cuts.append(window.start)
        labels, table = _segment(window, recipe, handed_on if window.continues else NO_NAMES, table)
        tables.append(_name_new(table, labels[: window.settled], used))
        for frame in labels[window.continues : window.settled]:
            spool.append(table[0][frame])
        handed_on = labels[window.settled - 1].flatten()
    assert spool is not None
    merges_something = np.diff(used, prepend=0) != 0
    return Regions(spool.array(), np.hstack([part[merges_something] for part in tables]), tuple(cuts))


def _segment(
    window: Window, recipe: RegionRecipe, handed_on: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The window's finest regions, and the table of what holds each at every level.

    `handed_on` is the first frame, flat, as the last window numbered it, and `earlier` is that window's table. A
    region that inherits a name from it has that name in the table, and any other has a negative number of its own.
    """
    finest = finest_regions(window, recipe, handed_on)
    labels, is_old = finest.region.reshape(window.shape), finest.name != FREE
    inherited = np.full((LEVELS + 1, len(is_old)), FREE, np.int32)
    inherited[:, is_old] = earlier[:, finest.name[is_old]]
    graph = region_graph(window, labels, recipe)
    table = [np.where(is_old, inherited[0], ~np.arange(len(is_old)))]
    for region, _, name in coarser_levels(graph, finest.layer, inherited[1:], len(labels), recipe.paper):
        table.append(np.where(name[region] != FREE, name[region], ~region))
    return labels, np.array(table, np.int32)


def _name_new(table: np.ndarray, settled: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Name in `table` the new regions of the `settled` frames, counting on from `used`, and return their columns."""
    is_new = (table[0] < 0) & (np.bincount(settled.ravel(), minlength=table.shape[1]) > 0)
    for level, names in enumerate(table):
        unnamed = is_new & (names < 0)
        fresh, number = np.unique(names[unnamed], return_inverse=True)
        names[unnamed] = used[level] + number
        used[level] += len(fresh)
    return table[:, is_new][:, np.argsort(table[0, is_new])]
