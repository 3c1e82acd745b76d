"""The first merging stage of `regions` beside scikit-image's `felzenszwalb`, on 48 frames of `bmx-trees` at 428 × 240.

Both smooth the frames, then weigh, sort and merge the edges by Felzenszwalb and Huttenlocher's rule, with the same
blur, scale and least area. vidstate takes the frames with their flow as one volume, with five edges a voxel; the peer
takes each frame alone, with four edges a pixel. Voxels and pixels are as many, so the ratio of times is that of rates.
Neither sorts or merges on more than one core. The stage has no public call, so `finest_regions` is timed, without
tracks. It rounds its weights to half a level, which leaves about a fifth more regions in a frame. So agreement is
checked on one frame in two steps: vidstate's merging of the peer's edges must give the peer's very partition, and those
edges, rounded, must give as many regions as the whole stage does.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import ndimage

from experiments.benchmarks.measuring import Call, Job, Row, best_times, require_close
from experiments.objects.masked_clips import Clip, to_and_fro
from vidstate.video.objects.regions.merging import Edges, Forest
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.voxel_graph import LEAST_AREA, SCALE, SMOOTHING, STEPS_PER_UNIT, finest_regions
from vidstate.video.objects.regions.windows import Window, windows

WORK = "First merging stage of regions, 4.9 million voxels"
SLACK = 0.02  # of the number of regions: the two blurs differ at the picture's border, and ties fall in another order


def clip_windows(data: Path, count: int) -> list[Window]:
    """A longer clip is merged a window at a time, as `regions` does."""
    return list(islice(windows(to_and_fro(Clip(data / "regions/bmx-trees.mp4").images())), count))


def merging(parts: list[Window]) -> Call:
    return lambda: [len(finest_regions(window, RegionRecipe(tracks=False)).layer) for window in parts]


def job(data: Path, multiple: int) -> Call:
    parts = clip_windows(data, multiple)
    merging([Window(0, parts[0].images[:2], parts[0].steps[:1], continues=False, settled=2)])()
    return merging(parts)


def peer_edges(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's edges to its 8 neighbours, weighed as the peer does: by the distance in RGB, not rounded."""
    colours = ndimage.gaussian_filter(image.astype(float), SMOOTHING, axes=(0, 1)).reshape(-1, 3)
    pixel = np.arange(len(colours)).reshape(image.shape[:2])
    right, down = (pixel[:, :-1], pixel[:, 1:]), (pixel[:-1], pixel[1:])
    diagonals = (pixel[:-1, :-1], pixel[1:, 1:]), (pixel[:-1, 1:], pixel[1:, :-1])
    ends = np.concatenate([np.dstack(sides).reshape(-1, 2) for sides in (right, down, *diagonals)])
    return ends, np.linalg.norm(colours[ends[:, 0]] - colours[ends[:, 1]], axis=1)


def merged(edges: Edges, pixels: int) -> np.ndarray:
    forest = Forest(pixels)
    forest.merge(edges, SCALE, LEAST_AREA)
    return forest.partition().region


def check_agreement(image: np.ndarray, theirs: np.ndarray) -> None:
    ends, weights = peer_edges(image)
    ours, count = merged(Edges.sorted(ends, weights), theirs.size), theirs.max() + 1
    if not ours.max() + 1 == count == len(np.unique(ours * count + theirs.ravel())):
        raise SystemExit(f"{WORK}: the same edges give the peer another partition")
    rounded = merged(Edges.sorted(ends, np.round(weights * STEPS_PER_UNIT) / STEPS_PER_UNIT), theirs.size)
    in_rgb = finest_regions(Window(0, [image], [], continues=False, settled=1), RegionRecipe(tracks=False, paper=True))
    require_close("the regions of one frame", len(in_rgb.layer), rounded.max() + 1, SLACK)


def compare(data: Path) -> Iterator[Row]:
    import skimage
    from skimage.segmentation import felzenszwalb

    parts = clip_windows(data, 1)
    images = [skimage.img_as_float64(image) for image in parts[0].images]
    contenders = {
        "own": merging(parts),
        "peer": lambda: [felzenszwalb(i, SCALE, SMOOTHING, LEAST_AREA) for i in images],
    }
    times = best_times(contenders, warm_up=False)  # the best of three leaves out the call that compiles
    check_agreement(parts[0].images[0], times["peer"].answer[0])
    yield Row(WORK, f"scikit-image {skimage.__version__}, frame by frame", times["peer"].seconds, times["own"].seconds)


JOBS: dict[str, Job] = {WORK: job}
