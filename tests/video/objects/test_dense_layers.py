import numpy as np
import pytest

import vidstate as vs
from tests.video.objects.sprites import sliding_square, texture
from vidstate.models.papers.cue_fields import CueField, Evidence
from vidstate.models.papers.dense_layers import WEIGHTS_FILE, dense_model
from vidstate.video.media.encoding import write_video
from vidstate.video.objects.dense.barriers import barrier
from vidstate.video.objects.dense.multicut import multicut
from vidstate.video.scoring.mask_scores import jaccard
from vidstate.video.synthetic.roaming_scene import RoamingScene


def layers_of(images, folder, **options):
    write_video(folder / "clip.mp4", images, 10, crf=12)
    return vs.video.layers(folder / "clip.mp4", **options)


def test_things_that_cross_get_their_own_layers_and_the_nearer_is_higher(tmp_path):
    wall, far, near = texture(0, 72, 128), texture(1, 34, 26) // 2, texture(2, 34, 26) // 2 + 128
    images, truth = np.repeat(wall[None], 22, axis=0), np.zeros((22, 72, 128), np.uint8)
    for frame in range(22):
        for layer, sprite, top, left in ((1, far, 12, 8 + 3 * frame), (2, near, 26, 94 - 3 * frame)):
            place = np.s_[frame, top : top + 34, left : left + 26]
            images[place], truth[place] = sprite, layer
    result = layers_of(images, tmp_path)
    assert (result.count, result.background, result.unordered) == (3, (0,), [])
    assert min(jaccard(result.masks == layer, truth == layer) for layer in range(3)) > 0.8


def passing(wall, sprite, lefts, top):
    """The images and masks of a sprite before a wall. Where `lefts` has None, it is out of sight."""
    images, masks = np.repeat(wall[None], len(lefts), axis=0), np.zeros((len(lefts), *wall.shape[:2]), bool)
    for frame, left in enumerate(lefts):
        if left is not None:
            place = np.s_[frame, top : top + sprite.shape[0], left : left + sprite.shape[1]]
            images[place], masks[place] = sprite, True
    return images, masks


def test_a_thing_that_fills_most_of_the_view_moves_and_the_rim_does_not(tmp_path):
    images, masks = passing(texture(0, 90, 120), texture(1, 74, 94) // 2, range(8, 20, 2), 8)
    result = layers_of(images, tmp_path)
    assert (result.count, result.background) == (2, (0,))
    assert jaccard(result.masks == 1, masks) > 0.9


def test_with_no_evidence_the_still_scene_is_at_the_back_though_it_has_fewer_tracks(tmp_path):
    images, _ = passing(texture(0, 72, 96), texture(1, 56, 72) // 2, range(8, 16, 2), 8)
    result = layers_of(images, tmp_path, occlusion=False)
    assert (result.background, np.bincount(result.layer).argmax()) == ((0,), 1)


def test_a_thing_that_is_hidden_awhile_comes_back_as_one(tmp_path):
    lefts = [6, 8, 10, 12, 14, None, None, None, 42, 44, 46, 48, 50]
    images, masks = passing(texture(0, 48, 80), texture(1, 22, 22) // 2, lefts, 13)
    result = layers_of(images, tmp_path)
    moving = ~np.isin(result.masks, result.background)
    assert result.count == 2
    assert min(jaccard(moving[part], masks[part]) for part in (np.s_[:5], np.s_[8:])) > 0.8


def test_a_jointed_thing_that_the_camera_follows_is_set_apart(tmp_path):
    scene = RoamingScene(1001, frames=10)
    result = layers_of([image[::2, ::2].copy() for image in scene.images], tmp_path)
    assert jaccard(~np.isin(result.masks, result.background), scene.masks[:, ::2, ::2] > 0) > 0.6


def test_a_pan_over_a_still_scene_is_all_background(tmp_path):
    wall = texture(0, 48, 90)
    with pytest.warns(UserWarning, match="nothing was found to move") as caught:
        result = layers_of([wall[:, 2 * frame : 2 * frame + 64].copy() for frame in range(6)], tmp_path)
    assert caught.pop(UserWarning).filename == __file__
    assert (result.count, result.background, result.masks.any()) == (1, (0,), False)


@pytest.mark.parametrize("options", [{"count": 2}, {"count": 2, "method": "spectral"}], ids=str)
def test_a_part_of_a_clip_keeps_its_frame_numbers(tmp_path, options):
    images, masks = sliding_square()
    result = layers_of(images, tmp_path, start=0.4, end=1.0, **options)
    assert result.tracks.frames.tolist() == [4, 5, 6, 7, 8, 9]
    assert jaccard(~np.isin(result.masks, result.background), masks[4:10]) > 0.8
    assert vs.video.score(result, masks.astype(np.uint8), kind="layers")["iou"][0] > 0.85
    with pytest.raises(ValueError, match="no clock"):
        vs.video.layers(result.tracks, start=0.4)


def test_a_multicut_weighs_all_the_edges_between_two_parts():
    edges = np.array([[0, 1], [2, 3], [1, 2], [0, 3], [3, 0]])
    assert multicut(5, edges, np.array([5, 5, 3, -2, -2.0])).tolist() == [0, 0, 1, 1, 2]
    assert multicut(5, edges, np.array([5, 5, 3, -2, 0.0])).tolist() == [0, 0, 0, 0, 1]


def test_a_barrier_is_the_least_range_on_a_way_out():
    values, is_open = np.array([[0, 3, 1, 7, 5]] * 2), np.array([[1, 0, 0, 0, 1], [0] * 5], bool)
    assert barrier(values[:, None, :, None], is_open[:, None])[:, 0].tolist() == [[0, 3, 3, 2, 0], [0] * 5]


def test_weights_are_learnt_and_kept_by_name():
    random = np.random.default_rng(0)
    cues = {"for": random.normal(size=1500), "against": random.normal(size=1500)}
    labels = 2 * cues["for"] - cues["against"] > random.logistic(size=1500)
    field = vs.fit(CueField(("against", "for")), Evidence(cues), labels=labels).model
    np.testing.assert_allclose(field.evidence, [-1, 2], atol=0.25)
    assert dense_model().to_json() == WEIGHTS_FILE.read_text(encoding="utf-8")
