from itertools import islice, product

import numpy as np
import pytest

import vidstate as vs
from tests.video.objects.discs import boxes, discs, saved, texture, two_shots
from vidstate.models.papers.cue_fields import tie_field
from vidstate.reports.propagation import propagation_report
from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import open_video
from vidstate.video.objects.excerpt import open_excerpt
from vidstate.video.objects.masks import pixel_mrf
from vidstate.video.objects.masks.follower import Belief
from vidstate.video.objects.masks.losses import Likeness
from vidstate.video.objects.masks.shots import Still
from vidstate.video.scoring.mask_scores import jaccard

IMAGES, MASKS = discs(14)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return saved(IMAGES, tmp_path_factory.mktemp("discs") / "discs.mp4")


def worst(found, truth, ids=(3, 200)):
    return min(jaccard(mask == name, true == name) for mask, true in zip(found, truth, strict=True) for name in ids)


@pytest.mark.parametrize("frame", [0, 13])
def test_masks_go_forwards_and_backwards(video, frame):
    result = vs.video.propagate(video, MASKS[frame], frame=frame)
    assert (result.ids, result.given) == ((3, 200), (frame,))
    assert np.array_equal(result.masks[frame], MASKS[frame])
    assert worst(result.masks, MASKS) > 0.85


@pytest.mark.parametrize("options", [{"method": "regions"}, {"paper": True}])
def test_the_papers_rule_carries_masks(video, options):
    assert worst(vs.video.propagate(video, MASKS[0], **options).masks, MASKS) > 0.7


def test_a_correction_rules_the_frames_nearest_to_it(video):
    wrong = np.roll(MASKS[0], 30, axis=0)
    masks = vs.video.propagate(video, wrong, corrections={9: MASKS[9]}).masks
    assert worst(masks[5:], MASKS[5:]) > 0.85
    assert worst(masks[4:5], MASKS[4:5]) < 0.2


def test_a_mask_speaks_only_for_its_own_objects_and_an_empty_one_for_all(video):
    corrections = {5: MASKS[5] * (MASKS[5] == 200), 13: 0 * MASKS[13]}
    result = vs.video.propagate(video, MASKS[0] * (MASKS[0] == 3), corrections=corrections)
    masks = result.masks
    assert not result.lost
    assert worst(masks[:7], MASKS[:7]) > 0.85
    assert not masks[10:].any()


def test_masks_stop_at_a_shot_cut_from_either_side(tmp_path):
    images, truth = two_shots(6)
    video = saved(images, tmp_path / "cut.mp4")
    with pytest.warns(UserWarning, match="frames 6 to 11 lie beyond a shot cut"):
        assert not vs.video.propagate(video, truth[0]).masks[6:].any()
    assert worst(vs.video.propagate(video, truth[0], corrections={7: truth[7]}).masks, truth) > 0.85


def test_an_object_is_found_again_beyond_a_post(tmp_path):
    images, truth = discs(30)
    images[:, :, 42:50], truth[:, :, 42:50] = 235, 0
    masks = vs.video.propagate(saved(images, tmp_path / "post.mp4"), truth[0]).masks
    assert worst(masks[-3:], truth[-3:]) > 0.8


def test_small_parts_that_lie_far_apart_are_kept_under_one_id(tmp_path):
    images, truth = boxes((480, 854), 4, [(20, 20, 8, 2), (820, 450, 8, -2)])
    masks = vs.video.propagate(saved(images, tmp_path / "far.mp4"), 7 * truth[0]).masks
    assert worst(masks, 7 * truth, ids=[7]) > 0.8


def test_an_object_that_leaves_is_named_as_lost_and_found_again_elsewhere(tmp_path):
    images, truth = discs(9)
    truth[3:6, :36] = 0
    images[6:, :36], truth[6:, :36] = np.roll(images[6:, :36], 48, axis=2), np.roll(truth[6:, :36], 48, axis=2)
    images = np.where(truth[..., None], images, texture((110, 140, 100), 0))
    with pytest.warns(UserWarning, match="object 3 is lost in frames 3 to 5;"):
        result = vs.video.propagate(saved(images, tmp_path / "back.mp4"), truth[0])
    assert result.lost == {3: (range(3, 6),)}
    assert worst(result.masks, truth) > 0.85
    assert "Object 3 is lost in frames 3 to 5." in propagation_report(result, "back.mp4", "overlay.mp4", {0: b""})


def test_a_twin_that_was_there_from_the_start_is_not_taken_for_a_lost_object():
    area = MASKS[0] == 3
    there = np.roll(area, 55, axis=1)
    both = np.where(there[..., None], np.roll(IMAGES[0], 55, axis=1), IMAGES[0])
    later = np.where(area[..., None], texture((110, 140, 100), 0), both)
    alone, both, later = (Still(image, image, None, None) for image in (IMAGES[0], both, later))
    given = Belief.of(area, area.shape)
    lost = given._replace(probability=0 * given.probability)
    crop, found = Likeness(alone, given).find(later, lost, [])
    assert np.array_equal(later.whole.take(found, crop) > 0.5, there)
    assert Likeness(both, given).find(later, lost, []) is None


def test_a_part_keeps_the_frame_numbers_of_a_video_whose_rate_varies(tmp_path):
    with Encoder(tmp_path / "uneven.mp4", 10) as encoder:
        for image, time in zip(IMAGES, [0, 1, 2, *np.arange(30, 41) / 10], strict=True):
            encoder.write(image, time)
    part, whole = open_excerpt(tmp_path / "uneven.mp4", start=3.2, end=3.5), open_video(tmp_path / "uneven.mp4")
    assert part.first == 5
    assert np.array_equal([image for _, image in part.frames()], [image for _, image in whole.frames()][5:8])


@pytest.mark.parametrize("seed", range(5))
def test_leaving_sure_pixels_out_of_the_mrf_keeps_its_optimum(seed):
    random = np.random.default_rng(seed)
    odds, colours = random.normal(0, 3, (3, 4)), random.normal(0, 3, (3, 4, 3))
    field = tie_field({"cues": {"odds": 0.8}, "ties": {"beside": 0.2, "same colour": 0.7}})
    _, edges, ties, _ = pixel_mrf.grid_evidence(odds, colours, np.ones((3, 4), bool))
    every = np.array(list(product((0, 1), repeat=12)))
    energies = (every[:, edges[:, 0]] != every[:, edges[:, 1]]) @ (0.2 + 0.7 * ties["same colour"])
    best = every[np.argmin(energies - 0.8 * every @ odds.ravel())]
    assert len(edges) == 17
    assert np.array_equal(pixel_mrf.decide(field, odds, colours).ravel() > 0, best)


def test_a_real_object_is_carried_far_better_than_by_copying(shared_data, tmp_path):
    frames = islice(open_video(shared_data / "regions/horsejump-high.mp4").frames(), 11)
    video, truth = (
        saved((image for _, image in frames), tmp_path / "a.mp4"),
        shared_data / "regions/horsejump-high.masks",
    )
    result = vs.video.propagate(video, truth / "00000.png")
    carried, copied = (
        vs.video.score(masks, truth, kind="masks", frames=[10])["J"][0] for masks in (result, [result.masks[0]] * 11)
    )
    assert carried > 0.75 > copied
