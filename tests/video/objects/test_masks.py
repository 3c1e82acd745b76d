import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

import vidstate as vs
from tests.video.objects.discs import discs
from vidstate.video.objects.masks.coco import run_lengths
from vidstate.video.objects.masks.files import PALETTE, palette_png, read_mask
from vidstate.video.scoring.mask_scores import boundary_f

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
