from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from tests.video.objects.discs import discs, saved, texture, two_shots
from vidstate.video.objects.regions import voxel_graph
from vidstate.video.objects.regions.merging import BATCH, FREE, Edges, Forest
from vidstate.video.objects.regions.recipe import RegionRecipe
from vidstate.video.objects.regions.region_graph import chi_squared
from vidstate.video.objects.regions.stitching import stitch
from vidstate.video.objects.regions.windows import Window, is_cut, windows
from vidstate.video.objects.tracks.flow import FramePair, flow_steps


def plain_merging(size, layer, edges, scale, least):
    """Felzenszwalb and Huttenlocher's algorithm on sets."""
    groups, inner = [frozenset([node]) for node in range(len(size))], {}

    def total(group):
        return sum(size[node] for node in group)

    for by_size, (a, b, weight) in product((False, True), sorted(edges, key=lambda edge: edge[2])):
        sides = groups[a], groups[b]
        if by_size:
            wanted = min(map(total, sides)) < least
        else:
            wanted = all(weight <= inner.get(side, 0) + scale / total(side) for side in sides)
        union = sides[0] | sides[1]
        if wanted and sides[0] != sides[1] and len({layer[node] for node in union} - {FREE}) < 2:
            inner[union] = weight
            groups = [union if node in union else group for node, group in enumerate(groups)]
    return set(groups)


def unpacked(edges):
    """The ends and the weight of each edge, in the order of merging."""
    ends = np.concatenate([edges.ends[start:stop] for start, stop in edges.runs])
    return ends, np.repeat(edges.weight, np.diff(edges.runs).ravel())


def is_function(of, values):
    return len(np.unique(of.astype(np.int64) << 32 | values)) == len(np.unique(of))


@pytest.fixture(scope="module")
def window():
    return next(windows(discs(14)[0]))


@pytest.fixture
def short_windows(monkeypatch):
    monkeypatch.setattr("vidstate.video.objects.regions.windows.WINDOW", 12)
    monkeypatch.setattr("vidstate.video.objects.regions.windows.LOOKAHEAD", 3)


def groups_of(region):
    return {frozenset(np.flatnonzero(region == number)) for number in range(region.max() + 1)}


@given(st.integers(0, 2**32), st.sampled_from([0, 3, 10, 40]), st.sampled_from([0, 5]), st.booleans(), st.booleans())
def test_merging_agrees_with_a_plain_reference(seed, scale, least, layered, in_runs):
    random = np.random.default_rng(seed)
    size, edges = random.integers(1, 4, 40), random.integers(0, (40, 40, 12), (90, 3))
    layer = random.choice([FREE, FREE, 0, 1, 2] if layered else [FREE], 40)
    if in_runs:
        edges[:, 2] = np.repeat(edges[::15, 2], 15)
    forest = Forest(40, size, layer)
    forest.merge(Edges.sorted(edges[:, :2], *((edges[::15, 2], 15) if in_runs else (edges[:, 2],))), scale, least)
    assert groups_of(forest.partition().region) == plain_merging(size, layer, edges.tolist(), scale, least)


def test_runs_longer_than_a_batch_merge_as_their_edges_do_one_by_one(window):
    edges, voxels = voxel_graph.voxel_edges(window, rgb=False), np.prod(window.shape)
    assert np.diff(edges.runs).max() > 2 * BATCH
    singly = Edges.sorted(*unpacked(edges))
    together, one_by_one = Forest(voxels), Forest(voxels)
    together.merge(edges, 60, 80)
    one_by_one.merge(singly, 60, 80)
    assert np.array_equal(together.partition().region, one_by_one.partition().region)


def test_a_voxel_has_eight_neighbours_in_space_and_one_along_the_flow(monkeypatch):
    monkeypatch.setattr(voxel_graph, "SMOOTHING", 0.01)
    random = np.random.default_rng(0)
    images, flow = random.integers(256, size=(2, 4, 5, 3), dtype=np.uint8), random.normal(0, 1, (2, 4, 5, 2))
    step = FramePair(*images, *(flow * [[[[1]]], [[[-1]]]]).astype(np.float32))
    ends, weights = unpacked(voxel_graph.voxel_edges(Window(0, list(images), [step], False, 2), rgb=True))
    descriptors = np.concatenate([images, voxel_graph.VELOCITY_WEIGHT * flow], axis=3).reshape(-1, 5)
    expected = {
        (i, j): np.linalg.norm(descriptors[i] - descriptors[j])
        for (i, (t, y, x)), (j, (u, v, w)) in product(enumerate(np.ndindex(2, 4, 5)), repeat=2)
        if (i < j and t == u and max(abs(y - v), abs(x - w)) == 1)
        or (u == t + 1 and (w - x, v - y) == tuple(flow[0, y, x].round()))
    }
    assert dict(zip(map(tuple, ends.tolist()), weights, strict=True)) == pytest.approx(expected, abs=0.26)
    assert np.all(np.diff(weights) >= 0)


def test_chi_squared_of_equal_overlapping_and_disjoint_histograms():
    histograms = np.float32([[[2, 2, 0]], [[5, 5, 0]], [[0, 1, 1]], [[0, 0, 7]]])
    assert chi_squared(histograms, np.array([0, 0, 0]), np.array([1, 2, 3])) == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("recipe", [RegionRecipe(), RegionRecipe(tracks=False), RegionRecipe(paper=True)])
def test_levels_nest_across_windows(recipe, short_windows):
    found = stitch(windows(discs(24)[0]), recipe)
    assert found.labels.shape == (24, 72, 96)
    assert np.array_equal(np.unique(found.labels), found.levels[0])
    assert len(found.levels) > 8
    for finer, coarser in pairwise(found.levels):
        assert is_function(finer, coarser)
        assert len(np.unique(coarser)) == coarser.max() + 1 <= finer.max()


def test_a_tracks_points_share_a_region_only_when_its_edges_are_on(window):
    regions = [stitch([window], RegionRecipe(tracks=on)).labels.ravel()[window.track_voxels] for on in (True, False)]
    assert [is_function(window.tracks.track, region) for region in regions] == [True, False]


@pytest.mark.parametrize("options", [{}, {"tracks": False}, {"paper": True}, {"grouping": "spectral"}])
def test_no_region_holds_two_layers_only_when_the_constraint_is_on(window, options, monkeypatch):
    of_track = RegionRecipe(**options).track_layers(window.tracks)
    monkeypatch.setattr(RegionRecipe, "track_layers", lambda recipe, tracks: of_track)  # the slow part, done once
    layer = of_track[window.tracks.track]
    voxels, layer = window.track_voxels[layer != FREE], layer[layer != FREE]
    assert len(np.unique(layer)) > 1
    for constraint in (True, False):
        found = stitch([window], RegionRecipe(constraint=constraint, **options))
        assert all(is_function(level[found.labels.ravel()[voxels]], layer) for level in found.levels) == constraint


def test_regions_keep_their_identity_across_windows(short_windows):
    images, masks = discs(28)
    parts = list(windows(images))
    assert [(part.start, len(part.images)) for part in parts] == [(0, 12), (8, 12), (16, 12)]
    assert vs.video.score(stitch(parts, RegionRecipe()), masks, kind="regions", count=6, frames=[27])["score"][0] > 0.8


def test_no_region_crosses_a_shot_cut(tmp_path):
    found = vs.video.regions(saved(two_shots(6)[0], tmp_path / "cut.mp4"))
    assert found.cuts == (6,)
    assert not np.intersect1d(found.levels[-1][found.labels[:6]], found.levels[-1][found.labels[6:]]).size


def test_a_flash_a_fast_pan_and_noise_are_no_cuts_but_another_view_in_the_same_colours_is():
    wall = texture((100, 100, 100), 0)
    noise = np.random.default_rng(0).normal(90, 3, (2, *wall.shape)).astype(np.uint8)
    pairs = [(wall, (wall * 1.4).clip(0, 255).astype(np.uint8)), (wall, np.roll(wall, 7, 1)), noise]
    pairs.append([np.dstack([texture((100,), 3 * view + channel) for channel in range(3)]) for view in (0, 1)])
    assert [is_cut(next(flow_steps(pair))) for pair in pairs] == [False, False, False, True]


@pytest.mark.parametrize("shape", [(1, 72, 96), (2, 72, 96), (5, 2, 2), (4, 6, 96)])
@pytest.mark.parametrize("blank", [False, True])
def test_tiny_and_blank_clips_have_regions_and_masks(tmp_path, shape, blank):
    video = saved(discs(5)[0][: shape[0], : shape[1], : shape[2]] * (not blank), tmp_path / "tiny.mp4")
    assert vs.video.regions(video, constraint=True).labels.shape == shape
    assert vs.video.propagate(video, np.ones(shape[1:], bool)).masks.all()


def test_a_clip_too_long_for_the_disk_is_refused_with_an_estimate(tmp_path, monkeypatch):
    video = saved(discs(3)[0], tmp_path / "long.mp4")
    monkeypatch.setattr("vidstate.video.objects.regions.pipeline.stated_frames", lambda *_: 10**12)
    with pytest.raises(ValueError, match=r"need 27,648,000\.0 GB.*--frames"):
        vs.video.regions(video)


def test_equation_7_takes_regions_mostly_inside_and_marks_down_many_regions():
    labels = np.array([[[0, 0, 1, 1, 2, 2, 2, 3]], [[3, 0, 0, 1, 1, 2, 2, 2]]])
    found = vs.video.Regions(labels, np.array([[0, 1, 2, 3]]))
    truth = np.array([[[0, 1, 1, 1, 1, 1, 0, 0]], [[0, 0, 0, 1, 1, 1, 0, 0]]])
    scores = vs.video.score(found, truth, kind="regions", frames=[1]).iloc[0]
    assert scores.to_dict() == pytest.approx({"regions": 4, "coverage": 4 / 6, "frame_1": 3 / 5, "score": 3 / 5})
    assert vs.video.score(found, truth, kind="regions", frames=[1], count=2)["score"][0] == pytest.approx(0.375)


def test_regions_follow_a_real_object(shared_data):
    found = vs.video.regions(shared_data / "regions/horsejump-high.mp4", frames=21)
    scores = vs.video.score(found, shared_data / "regions/horsejump-high.masks", kind="regions", frames=[20])
    assert scores["score"][0] > 0.55
