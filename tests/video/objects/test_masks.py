import io

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageDraw, ImageFilter

import vidstate as vs
from tests.video.objects.discs import discs
from vidstate.video.objects.masks.coco import run_lengths
from vidstate.video.objects.masks.files import PALETTE, mask_files, palette_png, read_mask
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


WALK = np.stack([np.roll(np.pad(np.ones((6, 6), np.uint8), ((4, 10), (2, 32))), 3 * n, 1) for n in range(9)])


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
    given = vs.video.propagate(video, truth / "00000.png")
    assert given.ids == (1,)
    assert np.array_equal(given.masks, WALK[:1])


def test_the_object_of_a_white_mask_is_not_void_in_a_result():
    assert np.array_equal(read_mask(io.BytesIO(palette_png(WHITE))).tolist(), WHITE)


def test_objects_are_matched_by_place_only_where_the_ids_differ():
    two = WALK + 2 * np.roll(WALK, 9, axis=1)
    assert j_and_f(WALK, 255 * WALK) == j_and_f(255 * WALK, WALK) == [1, 1]
    assert j_and_f(two, 255 * (two > 0)) == j_and_f(two, np.array([0, 255, 1])[two]) == [1, 1]
    assert j_and_f(two, np.array([0, 2, 1])[two])[0] == 0
    assert j_and_f(np.roll(WALK, 4, axis=1), 255 * WALK)[0] == pytest.approx(2 / 10)


@pytest.mark.parametrize(
    ("name", "frames", "first"),
    [
        ("frame_{:05d}.png", range(0, 9, 3), 0),
        ("cam2_{}_v1.png", range(2, 9, 3), 0),
        ("gt{:06d}.png", range(9), 1),
        ("gt{:06d}.png", range(9), 100),
        ("{}.png", range(0, 9, 3), 1),
        ("{}.png", range(2, 9, 3), 1),
        ("{}.png", range(1, 9), 0),
    ],
)
def test_true_masks_meet_their_own_frames(tmp_path, name, frames, first):
    truth = folder_of(tmp_path / "truth", {frame + first: WALK[frame] for frame in frames}, name)
    assert j_and_f(WALK, truth) == [1, 1]
    assert kind_of(truth) == "masks"
    if 0 in frames:
        regions = vs.video.Regions(WALK.astype(int), np.array([[0, 1]]))
        assert vs.video.score(regions, truth, kind="regions", frames=[6])["score"][0] == 1


def test_numbers_that_leave_doubt_are_told_of_or_refused(tmp_path):
    truth, found = folder_of(tmp_path / "truth", {1: WALK[0], 4: WALK[3]}), np.roll(WALK, 1, axis=1)
    with pytest.warns(UserWarning, match="number 1, which is taken to be frame 0"):
        assert j_and_f(found, truth)[0] == pytest.approx(5 / 7)
    assert j_and_f(found, truth, first=0)[0] == pytest.approx(15 / 57)
    (truth / "4.png").touch()
    with pytest.raises(ValueError, match="masks of the same frame"):
        mask_files(truth)
