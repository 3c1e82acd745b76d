import io
import json
from contextlib import nullcontext

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageFilter
from typer.testing import CliRunner

import vidstate as vs
from tests.video.objects.discs import discs
from vidstate.cli import app
from vidstate.video.objects.masks.coco import run_lengths
from vidstate.video.objects.masks.files import PALETTE, mask_files, palette_png, read_mask
from vidstate.video.objects.masks.given import read_given
from vidstate.video.scoring.kinds import kind_of
from vidstate.video.scoring.mask_scores import boundary_f, jaccard

MASK = discs(1)[1][0]
WHITE = np.where(MASK > 0, 255, 0).astype(np.uint8)
BLACK = np.zeros_like(WHITE)


def decoded(rle):
    runs, value, shift = [], 0, 0
    for code in (ord(character) - 48 for character in rle["counts"]):
        value, shift = value + ((code & 31) << shift), shift + 5
        if not code & 32:
            runs.append(value - (bool(code & 16) << shift) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return np.repeat(np.arange(len(runs)) % 2, runs).reshape(rle["size"], order="F")


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_run_lengths_decode_to_the_area(area):
    assert np.array_equal(decoded(run_lengths(area)), area)


def test_run_lengths_are_those_of_pycocotools():
    assert run_lengths(MASK[:14] == 3) == {"size": [14, 96], "counts": "i41<1O100O100000000000000001O001O1Oim0"}


def test_a_palette_png_has_the_colours_of_davis_and_reads_back(tmp_path):
    (tmp_path / "mask.png").write_bytes(palette_png(MASK))
    with Image.open(tmp_path / "mask.png") as image:
        assert image.mode == "P"
        assert image.getpalette()[:15] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0, 0, 0, 128]
    assert np.array_equal(read_mask(tmp_path / "mask.png"), MASK)


@pytest.mark.parametrize(
    ("name", "pixels", "expected"),
    [
        ("grey.png", MASK, MASK),
        ("deep.png", MASK.astype(np.uint16), MASK),
        ("bits.png", MASK > 0, WHITE),
        ("colours.png", PALETTE[MASK], MASK),
        ("white on clear.png", np.dstack([BLACK + 255] * 3 + [WHITE]), WHITE),
        ("black on clear.png", np.dstack([BLACK, WHITE]), MASK > 0),
        ("soft.png", cv2.GaussianBlur(WHITE, (0, 0), 0.7), WHITE),
        ("compressed.jpg", WHITE, WHITE),
    ],
)
def test_masks_as_editors_save_them(tmp_path, name, pixels, expected):
    Image.fromarray(pixels).save(tmp_path / name)
    assert np.mean(read_mask(tmp_path / name) != expected) < (0.002 if name == "soft.png" else 1e-9)


def test_what_is_no_mask_is_refused(tmp_path):
    Image.fromarray(discs(1)[0][0]).save(tmp_path / "photo.png")
    (tmp_path / "text.png").write_text("no image")
    (tmp_path / "half.png").write_bytes((tmp_path / "photo.png").read_bytes()[:500])
    for name, cause in {"photo": "flat colour", "text": "not an image", "half": "truncated", "no": "No such"}.items():
        with pytest.raises(ValueError, match=f"{name}.png.*{cause}"):
            read_mask(tmp_path / f"{name}.png")


def test_a_palette_that_puts_the_object_first_is_refused_not_inverted(tmp_path):
    image = Image.fromarray((MASK == 0).astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.save(tmp_path / "reordered.png")
    with pytest.raises(ValueError, match=r"reordered\.png.*index 0.*save it as RGB"):
        read_mask(tmp_path / "reordered.png")


def test_boundary_f_allows_a_small_shift_and_counts_a_missing_outline():
    left, right = np.zeros((2, 300, 400), bool)  # the tolerance is 4 pixels
    left[100:150, 50:100] = right[100:150, 250:300] = True
    assert boundary_f(np.roll(left, 4, axis=1), left) == 1
    assert boundary_f(np.roll(left, 5, axis=1), left) < 0.7
    assert boundary_f(left, left | right) == pytest.approx(2 / 3)
    assert [boundary_f(left & right, other) for other in (left & right, left)] == [1, 0]


def test_j_is_the_mean_over_objects_and_inner_frames():
    truth = np.array([[[1, 1, 2, 2]], [[1, 1, 2, 2]], [[1, 1, 0, 0]], [[1, 1, 2, 2]]])
    found = np.array([[[0, 0, 0, 0]], [[1, 2, 2, 2]], [[1, 1, 0, 0]], [[0, 0, 0, 0]]])
    assert vs.video.score(found, truth, kind="masks")["J"][0] == pytest.approx((1 / 2 + 2 / 3 + 1 + 1) / 4)


def read_back(image, form="PNG"):
    content = io.BytesIO()
    image.save(content, form)
    return read_mask(content)


def disc(radius, colour, scale=1):
    image = Image.new("RGB", (120 * scale, 90 * scale))
    ImageDraw.Draw(image).circle((50 * scale, 45 * scale), radius * scale, colour)
    return image


SOFTENINGS = {
    "halved": lambda *shape: disc(*shape, 2).reduce(2),
    "bilinear": lambda *shape: disc(*shape, 3).resize((120, 90), Image.BILINEAR),
    "ringing": lambda *shape: disc(*shape, 4).resize((120, 90), Image.LANCZOS),
    "feathered": lambda radius, colour: disc(radius, colour).filter(ImageFilter.GaussianBlur(radius / 6)),
}


@pytest.mark.parametrize("softening", SOFTENINGS)
@pytest.mark.parametrize(("radius", "colour"), [(6, "white"), (25, "red"), (25, "#1ea0dc")])
def test_a_soft_disc_is_one_object_however_it_is_stored(softening, radius, colour):
    image, true = SOFTENINGS[softening](radius, colour), np.any(disc(radius, colour), axis=2)
    forms = image, image.convert("L"), image.convert("P"), image.convert("L").convert("P"), image.quantize()
    for mask in (*map(read_back, forms), read_back(image, "JPEG")):
        assert len(np.unique(mask)) == 2
        assert jaccard(mask > 0, true) > 1 - 3 / radius  # the outline is within a pixel and a half


@pytest.mark.parametrize("is_soft", [False, True])
def test_thin_and_small_objects_survive_beside_a_disc(is_soft):
    levels = np.array((SOFTENINGS["halved"] if is_soft else disc)(20, "white").convert("L"))
    levels[45, 70:110], levels[5:85, 115], levels[3:5, 100:102], levels[88, 100] = 100, 1, 2, 60
    assert np.array_equal(
        read_back(Image.fromarray(levels)), np.where(np.isin(levels, (100, 1, 2, 60)), levels, 255 * (levels > 126))
    )


def test_an_outline_of_one_level_packed_tiles_and_any_indices_of_davis_are_objects():
    ringed = np.pad(np.pad(np.full((9, 9), 200, np.uint8), 1, constant_values=100), 5)
    assert np.array_equal(read_back(Image.fromarray(ringed)), ringed)
    tiles = np.pad(np.arange(1, 37, dtype=np.uint8).reshape(6, 6).repeat(4, 0).repeat(4, 1), 5)
    assert np.array_equal(read_back(Image.fromarray(tiles)), tiles)
    stripes = np.tile(np.arange(80, dtype=np.uint8), (9, 1))
    assert np.array_equal(read_mask(io.BytesIO(palette_png(stripes))), stripes)


def test_soft_objects_keep_their_levels_if_apart_and_are_refused_if_they_touch():
    levels = np.where(MASK == 3, 120, MASK).astype(np.uint8)
    found = read_back(Image.fromarray(cv2.GaussianBlur(levels, (0, 0), 1)))
    assert np.unique(found).tolist() == [0, 120, 200]
    assert np.mean(found != levels) < 0.005
    levels[10:35, 25:50] = 250
    with pytest.raises(ValueError, match="one flat colour"):
        read_back(Image.fromarray(cv2.GaussianBlur(levels, (0, 0), 1)))


@pytest.mark.parametrize(
    ("paint", "faint", "blur"), [("white", "#404040", 1), ("red", "#005000", 1), ("white", "#010101", 0)]
)
def test_a_faint_object_near_a_soft_one_is_kept_or_if_it_touches_refused(paint, faint, blur):
    strong, weak = (
        disc(20, paint).filter(ImageFilter.GaussianBlur(1)),
        disc(10, faint).filter(ImageFilter.GaussianBlur(blur)),
    )
    apart, touching = (Image.fromarray(np.maximum(strong, np.roll(weak, shift, 1))) for shift in (42, 31))
    assert np.array_equal(read_back(apart), read_back(strong) + np.roll(read_back(weak), 42, 1))
    with pytest.raises(ValueError, match="one flat colour"):
        read_back(touching)


def test_nested_levels_of_grey_are_objects():
    nested = sum(np.array(disc(radius, "#010101"))[..., 0] for radius in (30, 27, 24, 21))
    for image in Image.fromarray(nested), Image.fromarray(nested).convert("P"):
        assert np.array_equal(read_back(image), nested)


WALK = np.stack([np.roll(np.pad(np.ones((6, 6), np.uint8), ((4, 10), (2, 32))), 3 * n, 1) for n in range(9)])
TWO = WALK + 2 * np.roll(WALK, 9, axis=1)
DAVIS = [*PALETTE[:255].ravel().tolist(), 224, 224, 192]  # in which earlier releases wrote an object 255


def folder_of(path, masks, name="{:05d}.png", palette=None):
    path.mkdir()
    for number, mask in masks.items() if isinstance(masks, dict) else enumerate(masks):
        image = Image.fromarray(mask)
        if palette:
            image.putpalette(palette)
        image.save(path / name.format(number))
    return path


def j_and_f(result, truth, **options):
    return vs.video.score(result, truth, kind="masks", **options).iloc[0].tolist()


@pytest.mark.parametrize("void_colour", [(224, 224, 192), (255, 255, 255)])
def test_void_is_no_object_and_counts_neither_way_in_any_scorer(tmp_path, void_colour):
    marked, found = WALK.copy(), WALK.copy()
    marked[:, 14:], found[:, 14:, :20] = 255, 1
    truth = folder_of(tmp_path / "truth", marked, palette=[0, 0, 0, 128, 0, 0, *[9] * 759, *void_colour])
    assert j_and_f(found, truth) == [1, 1]
    regions = vs.video.Regions(found.astype(int), np.array([[0, 1]]))
    regions.labels[0] = WALK[0]
    assert vs.video.score(regions, truth, kind="regions", frames=[4])["score"][0] == 1
    frame, y, x = np.indices(found.shape).reshape(3, -1)
    tracks = pd.DataFrame({"track": range(found.size), "frame": frame, "x": x, "y": y, "layer": found.ravel()})
    assert vs.video.score(tracks, truth, kind="layers").loc[0, ["true_layers", "iou"]].tolist() == [2, 1]
    video = folder_of(tmp_path / "video", marked[:1])
    with pytest.warns(UserWarning, match="index 255 of .* is taken as void"):
        given = vs.video.propagate(video, truth / "00000.png")
    assert given.ids == (1,)
    assert np.array_equal(given.masks, WALK[:1])


def test_the_object_of_a_white_mask_is_not_void_in_a_result():
    assert np.array_equal(read_mask(io.BytesIO(palette_png(WHITE))).tolist(), WHITE)


@pytest.mark.parametrize("palette", [DAVIS, [0] * 765 + [255] * 3])
def test_index_255_alone_is_an_object_wherever_it_is_read(tmp_path, palette):
    old = folder_of(tmp_path / "old", 255 * WALK, palette=palette)
    assert j_and_f(old, WALK) == j_and_f(WALK, old) == [1, 1]
    assert np.array_equal(read_mask(old / "00000.png"), 255 * WALK[0])
    for first in old / "00000.png", 255 * WALK[0]:
        given = read_given(first, 0, {5: old / "00005.png"}, (40, 20))
        assert np.array_equal(list(given.values()), 255 * WALK[[0, 5]])


def test_index_255_beside_others_is_an_object_in_a_result_in_greys_and_if_another_mask_has_it(tmp_path):
    levels = np.array([0, 128, 255], np.uint8)[TWO]
    old = folder_of(tmp_path / "old", levels, palette=DAVIS)
    assert j_and_f(old, levels) == [1, 1]
    assert read_back(Image.fromarray(levels[0]).convert("P")).tolist() == levels[0].tolist()
    assert np.array_equal(read_given(levels[0], 0, {5: old / "00005.png"}, (40, 20))[5], levels[5])


@pytest.mark.filterwarnings("ignore:index 255")
def test_a_frame_of_only_void_stays_void_in_a_truth_and_is_no_correction(tmp_path):
    marked = np.array([0, 1, 255], np.uint8)[TWO]
    marked[4], marked[5] = 255 * WALK[4], 255
    truth = folder_of(tmp_path / "truth", marked, palette=DAVIS)
    assert j_and_f(WALK, truth) == [1, 1]
    for first, void in (truth / "00000.png", truth / "00004.png"), (WALK[0], truth / "00005.png"):
        with pytest.raises(ValueError, match="marks only void"):
            read_given(first, 0, {4: void}, (40, 20))


def test_a_truth_of_one_object_is_the_foreground_whatever_its_id():
    assert j_and_f(WALK, 255 * WALK) == j_and_f(255 * WALK, WALK) == [1, 1]
    assert j_and_f(np.roll(WALK, 4, axis=1), 255 * WALK)[0] == pytest.approx(2 / 10)
    for level in 1, 255:
        with pytest.warns(UserWarning, match="scored together"):
            assert [j_and_f(TWO, level * truth)[0] for truth in (TWO > 0, WALK)] == [1, 0.5]


def test_objects_are_matched_one_to_one_where_they_were_given(tmp_path):
    swapped = np.array([0, 4, 3], np.uint8)[TWO]
    swapped[0] = np.roll(np.array([0, 3, 4])[TWO[0]], 1, axis=1)
    with pytest.warns(UserWarning, match="3 on 1, 4 on 2"):
        assert j_and_f(swapped, TWO)[0] == 0
    (tmp_path / "masks.json").write_text(json.dumps({"info": {"given": [{"frame": 4}]}}))
    for result in vs.video.Propagation(swapped, (3, 4), (4,)), folder_of(tmp_path / "masks", swapped):
        with pytest.warns(UserWarning, match="3 on 2, 4 on 1"):
            assert j_and_f(result, TWO) == [1, 1]
    with pytest.warns(UserWarning, match="compared as they are"):
        assert j_and_f(TWO, np.array([0, 2, 1])[TWO])[0] == 0
    assert j_and_f(TWO + 3 * np.roll(WALK, 12, axis=2), TWO)[0] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("name", "numbers", "warning"),
    [
        ("frame_{:05d}.png", {0: 0, 3: 3, 6: 6}, None),
        ("cam2_{}_v1.png", {0: 0, 2: 2, 6: 6}, None),
        ("mask-{0}-0f{0}e9.png", {0: 0, 3: 3, 6: 6}, None),
        ("t{0}_{0}.png", range(10, 19), None),
        ("{}.png", range(1, 10), "number 1 is taken to be frame 0"),
        ("gt{:06d}.png", range(100, 109), "go in order"),
        ("m_{}.png", range(0, 45, 5), "go in order"),
        ("cap_{}.png", range(1700000000, 1700000360, 40), "go in order"),
    ],
)
def test_true_masks_meet_their_own_frames_by_one_rule(tmp_path, name, numbers, warning):
    frames = numbers if isinstance(numbers, dict) else dict(enumerate(numbers))
    truth = folder_of(tmp_path / "truth", {number: WALK[frame] for frame, number in frames.items()}, name)
    regions = vs.video.Regions(WALK.astype(int), np.array([[0, 1]]))
    assert kind_of(truth) == "masks"
    for result, kind in (WALK, "masks"), (regions, "regions"):
        with pytest.warns(UserWarning, match=warning) if warning else nullcontext():
            assert vs.video.score(result, truth, kind=kind, frames=[6]).iloc[0, -1] == 1


@pytest.mark.filterwarnings("ignore:the result has only")
def test_no_shift_is_chosen_for_its_fit(tmp_path):
    whole, some = folder_of(tmp_path / "whole", WALK), folder_of(tmp_path / "some", {n: WALK[n] for n in (2, 4, 6)})
    assert j_and_f(dict(enumerate(WALK, 1)), whole)[0] == j_and_f(WALK[1:], some)[0] == pytest.approx(1 / 3)
    assert j_and_f(WALK[:6], some) == [1, 1]


def test_numbers_that_leave_doubt_are_told_of_or_refused(tmp_path):
    truth, found = folder_of(tmp_path / "truth", {1: WALK[0], 4: WALK[3]}), folder_of(tmp_path / "found", WALK)
    with pytest.warns(UserWarning, match="number 1, which is taken to be frame 1; --first"):
        assert j_and_f(found, truth)[0] == pytest.approx(1 / 3)
    assert CliRunner().invoke(app, ["score", str(found), str(truth), "--first", "1"]).stdout.count("1.000") == 2
    with pytest.raises(ValueError, match="3 masks are too few to go in order with 9 frames"):
        j_and_f(WALK, folder_of(tmp_path / "few", WALK[::3], "f{0}_t{0}.png"))
    with pytest.warns(UserWarning, match="the result's masks go in order"):
        assert j_and_f(folder_of(tmp_path / "fifths", {5 * n: WALK[n] for n in range(9)}, "m_{}.png"), found) == [1, 1]
    (truth / "4.png").touch()
    with pytest.raises(ValueError, match="masks of the same frame"):
        mask_files(truth)
