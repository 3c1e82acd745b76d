"""`--sam`. The tests marked `sam` download and run the real model."""

import json
import sys

import numpy as np
import pytest
from PIL import Image

import vidstate as vs
from experiments.objects.layers_real_clips import moving_j
from experiments.objects.masked_clips import Clip
from tests.video.objects.discs import boxes, discs, saved, two_shots
from vidstate.video.objects.masks.crops import Crop
from vidstate.video.objects.masks.files import mask_files, read_mask
from vidstate.video.objects.masks.odds import Odds
from vidstate.video.objects.masks.shots import first_shot
from vidstate.video.objects.sam.adapter import DEFAULT_MODEL
from vidstate.video.objects.sam.filling import between
from vidstate.video.objects.sam.keys import View
from vidstate.video.scoring.mask_scores import jaccard

IMAGES, MASKS = discs(11)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return saved(IMAGES, tmp_path_factory.mktemp("discs") / "discs.mp4")


def worst(found, truth):
    return min(
        jaccard(mask == name, true == name) for mask, true in zip(found, truth, strict=True) for name in (3, 200)
    )


def test_frames_are_filled_in_from_the_key_frames_on_both_sides():
    only_first, only_last = MASKS[0] * (MASKS[0] == 3), MASKS[4] * (MASKS[4] == 200)
    assert worst([*between([*first_shot(IMAGES[:5])], MASKS[0], MASKS[4])], MASKS[1:4]) > 0.85
    assert worst([*between([*first_shot(IMAGES[:5])], only_first, only_last)], MASKS[1:4]) > 0.85


@pytest.mark.parametrize("seed", range(5))
def test_a_view_holds_its_object_within_the_frame_and_widens_when_that_is_lost(seed):
    frame, (left, top) = (480, 854), np.random.default_rng(seed).integers(0, (824, 450))
    values, whole, view = np.full(frame, -9, np.float32), Crop.whole(frame, frame), View(frame)
    values[top : top + 30, left : left + 30] = 9
    view.aim([Odds(whole, values)])
    seen = view.picture(values)
    assert seen.size / 30 < np.sum(seen > 0) == pytest.approx(900 / view.crop.step.prod(), rel=0.05)
    assert view.crop.take(np.ones(frame), whole)[3:-3, 3:-3].min() == 1
    view.aim([Odds(whole, -np.abs(values))])
    assert view.crop.step * 512 == pytest.approx((854, 480))


def test_what_sam_cannot_do_is_refused(video, monkeypatch):
    with pytest.raises(ValueError, match="cannot go with the paper's rule"):
        vs.video.propagate(video, MASKS[0], sam=True, paper=True)
    with pytest.raises(ValueError, match="tracks have no pictures"):
        vs.video.layers(vs.video.PassingScene().exact_tracks(spacing=40)[0], sam=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"vidstate\[sam\]"):
        vs.video.propagate(video, MASKS[0], sam=True)


@pytest.mark.sam
def test_the_command_carries_masks_both_ways_with_a_model_from_a_folder(cli, video, tmp_path):
    from huggingface_hub import snapshot_download

    folder = snapshot_download(DEFAULT_MODEL, allow_patterns=["config.json", "*.safetensors"])
    Image.fromarray(MASKS[5]).save(mask := tmp_path / "mask.png")
    done = cli("propagate", video, "--mask", mask, "--frame", 5, "--sam-model", folder, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert len((done.stdout + done.stderr).splitlines()) == 2
    assert worst(map(read_mask, mask_files(tmp_path / "out/masks").values()), MASKS) > 0.85


@pytest.mark.sam
def test_masks_stop_at_a_cut_and_at_an_empty_correction(tmp_path):
    images, truth = two_shots(6)
    video = saved(images, tmp_path / "cut.mp4")
    masks = vs.video.propagate(video, truth[0], corrections={11: 0 * truth[0]}, sam=True).masks
    assert worst(masks[:6], truth[:6]) > 0.85
    assert not masks[6:].any()


@pytest.mark.sam
def test_a_folder_without_the_model_is_refused(video, tmp_path):
    from safetensors.numpy import save_file

    with pytest.raises(ValueError, match="is not a folder"):
        vs.video.propagate(video, MASKS[0], sam=tmp_path / "absent")
    with pytest.raises(ValueError, match="is not a folder"):
        vs.video.propagate(video, MASKS[0], sam="./absent")
    save_file({"other": np.zeros(1, np.float32)}, tmp_path / "model.safetensors")
    for kind, cause in {"bert": "of the type bert", "sam2_video": "lacks .* of the weights"}.items():
        (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
        with pytest.raises(ValueError, match=cause):
            vs.video.propagate(video, MASKS[0], sam=tmp_path)


@pytest.mark.sam
def test_real_objects_that_cross_keep_their_ids(shared_data):
    clip = Clip(shared_data / "regions/dogs_jump.mp4")
    result = vs.video.propagate(clip.video, clip.masks()[0], sam=True)
    assert vs.video.score(result, clip.masks(), kind="masks")["J"][0] > 0.85


@pytest.mark.sam
def test_layers_draw_a_real_thing_cleanly_with_no_prompt(shared_data):
    clip = Clip(shared_data / "regions/blackswan.mp4")
    result = vs.video.layers(clip.video, end=1, sam=True)
    assert moving_j(result, clip.masks()[: len(result.masks)]) > 0.85


@pytest.mark.sam
def test_layers_keep_their_depth_order(tmp_path):
    scene = vs.video.PassingScene(seed=1)
    scene.write(tmp_path / "scene.mp4")
    result = vs.video.layers(tmp_path / "scene.mp4", sam=True)
    assert (result.count, result.background, result.unordered) == (3, (0, 2), [])
    assert min(jaccard(result.masks == layer, scene.masks == layer) for layer in range(3)) > 0.9


@pytest.mark.sam
@pytest.mark.parametrize("speed", [12, 20])
def test_a_fast_object_does_not_outrun_the_view(tmp_path, speed):
    images, truth = boxes((480, 854), 9, [(60, 200, 40, speed)])
    masks = vs.video.propagate(saved(images, tmp_path / "fast.mp4"), truth[0], sam=True).masks
    assert min(map(jaccard, masks > 0, truth > 0)) > 0.8


@pytest.mark.sam
def test_layers_are_not_blended_across_a_cut(tmp_path):
    images, truth = two_shots(7)
    result = vs.video.layers(saved(images, tmp_path / "cut.mp4"), sam=True)
    assert min(map(jaccard, ~np.isin(result.masks, result.background), truth > 0)) > 0.8


@pytest.mark.sam
def test_a_layer_too_small_to_point_at_is_kept(tmp_path):
    images, truth = boxes((240, 426), 9, [(30, 100, 9, 2)])
    result = vs.video.layers(saved(images, tmp_path / "small.mp4"), sam=True)
    assert jaccard(~np.isin(result.masks, result.background), truth > 0) > 0.6
