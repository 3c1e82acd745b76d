import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vidstate as vs
from tests.video.objects.sprites import as_tracks, rigid_bodies
from vidstate.video.objects.layers.movement import measure
from vidstate.video.objects.layers.paper_energy import SIGMA_D, SIGMA_O, SIGMA_S, all_pairs


def scores(result, truth):
    return vs.video.score(result, truth, kind="layers").iloc[0]


def wrong(result, labels):
    return scores(result, pd.DataFrame({"track": range(len(labels)), "label": labels}))["tracks_wrong"]


@pytest.fixture(scope="module")
def passing():
    return vs.video.PassingScene(seed=0).exact_tracks(spacing=10)


@pytest.mark.parametrize("camera", ["pan", "roll", "zoom"])
def test_a_walker_separates_a_sitter_from_the_wall_under_a_moving_camera(camera):
    tracks, truth = vs.video.PassingScene(seed=3, camera=camera).exact_tracks(spacing=10)
    result = vs.video.layers(tracks)
    assert (result.count, result.unordered) == (3, [])
    for layer in range(3):
        assert np.average(result.layer[truth == layer] == layer, weights=tracks.lengths[truth == layer]) > 0.85


def test_without_occlusion_the_sitter_is_part_of_the_wall(passing):
    tracks, truth = passing
    result = vs.video.layers(tracks, occlusion=False)
    assert (result.count, result.unordered) == (2, [(0, 1)])
    assert np.mean(result.layer[truth == 2] == 0) > 0.95


def test_a_count_keeps_the_split_and_mistakes_are_less_confident(passing):
    tracks, truth = passing
    result = vs.video.layers(tracks, count=3)
    right = result.layer == truth
    assert right[tracks.lengths > 2].mean() > 0.97
    assert 0 < result.confidence[~right].mean() < result.confidence[right].mean() - 0.1 < 1
    assert result.solution.lower_bound <= result.solution.energy


def test_turning_bodies_are_told_apart_and_left_unordered():
    xy, labels = rigid_bodies()
    result = vs.video.layers(as_tracks(xy), count=3)
    assert wrong(result, labels) < 0.01
    assert result.unordered == [(0, 1), (0, 2), (1, 2)]


def test_tracks_that_start_end_and_skip_frames():
    xy, labels = rigid_bodies(sizes=(200, 90, 80), frames=24)
    random, frames = np.random.default_rng(0), np.arange(24)
    start = random.integers(-6, 16, (len(xy), 1))
    seen = (frames >= start) & (frames < start + 14) & (random.random(xy.shape[:2]) > 0.03)
    assert wrong(vs.video.layers(as_tracks(xy, seen), count=3), labels) < 0.03


def test_one_body_is_one_layer_and_units_do_not_matter():
    assert vs.video.layers(as_tracks(rigid_bodies(sizes=(150,))[0])).count == 1
    xy, labels = rigid_bodies(sizes=(120, 60))
    assert wrong(vs.video.layers(as_tracks(xy / 640 + 5)), labels) < 0.01


@pytest.mark.parametrize("options", [{"paper": True}, {"method": "spectral"}], ids=str)
def test_the_methods_over_all_pairs_separate_two_plain_motions(options, monkeypatch):
    monkeypatch.setattr("vidstate.video.objects.layers.layering.ALL_PAIRS_SAMPLE", 40)
    labels = np.arange(120) // 60
    starts = np.random.default_rng(0).uniform(0, 100, (120, 1, 2)) + 150 * labels[:, None, None]
    xy = starts + np.multiply.outer(np.outer(labels, np.arange(10)), (5, 0))
    assert wrong(vs.video.layers(as_tracks(xy), count=2, **options), labels) == 0


def test_equations_3_and_6():
    xy = np.array([[[0.0, 0], [0, 0], [0, 0], [0, 0]], [[9, 0], [8, 0], [7, 0], [6, 0]], [[320, 240]] * 4])
    movement = measure(as_tracks(xy, seen=[[1, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1]]))
    alike, hidden = all_pairs(movement)
    apart = np.sqrt(9**2 + 8**2 + 7**2)
    assert 1 - alike.weights[0] == pytest.approx((1 + apart) ** 2 * 2 / (2 * 3 * SIGMA_S**2), rel=0.15)
    score = dict(zip(map(tuple, hidden.edges.tolist()), hidden.weights, strict=True))
    assert score[0, 1] == pytest.approx(1 - np.exp(-np.exp(-(8**2) / SIGMA_D**2) / SIGMA_O**2))
    assert score[1, 0] == score[0, 2] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 5}, "too few tracks for 5 layers: there are 3"),
        ({"count": 0}, "from 1"),
        ({"count": 33}, "limit of 32, not 33"),
        ({"method": "kmeans"}, "mrf, spectral"),
        ({"method": "spectral", "paper": True}, "cannot go with"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        vs.video.layers(as_tracks(rigid_bodies(sizes=(3,))[0]), **options)


def test_points_that_never_move_apart():
    with pytest.raises(ValueError, match="no motion"):
        vs.video.layers(as_tracks(np.zeros((5, 1, 2))))
    with pytest.warns(UserWarning, match="only 1 of the 2 layers"):
        assert vs.video.layers(as_tracks(np.zeros((20, 4, 2))), count=2).count == 1


def test_scores(tmp_path):
    points = pd.DataFrame({"track": [0, 1, 2], "frame": 0, "x": [0, 5, 9.5], "y": 0, "layer": [1, 0, 0]})
    assert wrong(points, ["a", "b", "a", "b"]) == 0.5
    mask = Image.fromarray(np.array([[3] * 5 + [200] * 5], np.uint8))
    mask.putpalette([255 - value for value in range(256) for _ in "rgb"])
    mask.save(tmp_path / "0.png")
    assert scores(points, tmp_path).tolist() == [2, 2, 0, pytest.approx((3 / 5 + 5 / 7) / 2)]
    assert scores(points.assign(layer=[0, 1, 1]), tmp_path)["order_right"] == 1


def test_real_tracks(shared_data):
    errors = []
    for truth in sorted((shared_data / "tracks").glob("*.truth.csv")):
        path = truth.with_name(truth.name.replace(".truth.csv", ".csv.gz"))
        errors.append(scores(vs.video.layers(path, count=pd.read_csv(truth)["label"].nunique()), truth)["tracks_wrong"])
    assert len(errors) == 24
    assert np.mean(errors) < 0.008
    assert np.median(errors) <= 0.005
