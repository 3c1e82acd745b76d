import json
import shlex
from functools import partialmethod

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from tests.video.objects.discs import discs, saved
from vidstate.cli import app
from vidstate.video.media.frames import Video, open_video
from vidstate.video.objects.masks.coco import run_lengths
from vidstate.video.objects.masks.files import palette_png, read_mask
from vidstate.video.scoring.mask_scores import jaccard

IMAGES, MASKS = discs(10)
NAME = "<b>it's two & co.mp4"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a clip and its true masks."""
    monkeypatch.chdir(tmp_path)
    saved(IMAGES, tmp_path / NAME)
    (tmp_path / "truth").mkdir()
    for frame, mask in enumerate(MASKS):
        (tmp_path / f"truth/{frame:05d}.png").write_bytes(palette_png(mask))
    return tmp_path


def test_the_viewer_moves_follows_a_region_and_saves_a_mask_for_propagate(folder, open_page):
    run("regions", NAME, "-o", "out")
    with np.load("out/regions.npz") as stored:
        labels, levels = stored["labels"], stored["levels"]
    page = open_page(folder / "out/report.html")
    page.wait_for_selector("text=Nothing is selected")
    assert page.inner_text("h1") == f"Regions of {NAME}"

    def pictures():
        return page.evaluate("[...document.querySelectorAll('canvas')].map(canvas => canvas.toDataURL())")

    level = int(np.argmax([jaccard(row[labels[4]] == row[labels[4, 20, 26]], MASKS[4] == 3) for row in levels]))
    for slider, value in (("#time", 4), ("#level", 0), ("#level", level)):
        before = pictures()
        page.fill(slider, str(value))
        assert all(old != new for old, new in zip(before, pictures(), strict=True))
    assert page.inner_text("#level-text") == f"{level}: {len(np.unique(levels[level][labels[4]]))} in this frame"
    scale = page.locator("#view").bounding_box()["width"] / 96
    page.click("#view", position={"x": 26.5 * scale, "y": 20.5 * scale})
    page.fill("#time", "9")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / download.value.suggested_filename)
    assert np.array_equal(read_mask("mask-9.png") > 0, levels[level][labels[9]] == levels[level][labels[4, 20, 26]])

    run(*shlex.split(page.inner_text("#command"))[1:])
    assert jaccard(read_mask("propagated/masks/00000.png") > 0, MASKS[0] == 3) > 0.8
    page = open_page(folder / "propagated/report.html")
    assert page.inner_text("h1") == f"Masks of {NAME}"
    page.wait_for_function("document.querySelector('video').videoWidth === 96")


def test_propagate_keeps_palette_ids_in_every_file_and_score_reads_them(folder):
    run(
        "propagate",
        NAME,
        "--mask",
        "truth/00002.png",
        "--frame",
        2,
        "--mask",
        "truth/00008.png",
        "--frame",
        8,
        "-o",
        "o",
    )
    masks = np.stack([Image.open(path) for path in sorted(folder.glob("o/masks/*"))])
    assert masks.shape == MASKS.shape
    assert np.unique(masks).tolist() == [0, 3, 200]
    coco = json.loads((folder / "o/masks.json").read_text())
    assert len(coco["annotations"]) == 2 * len(coco["images"]) == 20
    for one in coco["annotations"]:
        area = masks[one["image_id"]] == one["category_id"]
        left, top, right, bottom = Image.fromarray(area).getbbox()
        assert (one["segmentation"], one["bbox"]) == (run_lengths(area), [left, top, right - left, bottom - top])
    assert len(list(open_video("o/overlay.mp4").frames())) == 10
    header, row = map(str.split, run("score", "o", "truth").stdout.splitlines())
    assert header == ["result", "J", "F"]
    assert float(row[1]) > 0.9

    run("propagate", saved(IMAGES[:3], "short.mp4"), "--mask", "truth/00000.png", "-o", "o")
    assert len(list(folder.glob("o/masks/*"))) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--mask small.png", "small.png is 48x36, but the video is 96x72"),
        ("--mask empty.png", "empty.png is an empty mask"),
        ("--mask truth/00000.png --frame 10", "no frame 10: .* has 10 frames"),
        ("--mask truth/00000.png --frame -1", "from 0, not -1"),
        ("--mask truth/00000.png --mask truth/00001.png", "one --frame for each --mask"),
        ("--mask truth/00000.png --mask truth/00001.png --frame 1 --frame 1", "frame 1 has two masks"),
    ],
)
def test_bad_masks_are_refused(folder, arguments, cause):
    Image.fromarray(MASKS[0, ::2, ::2]).save("small.png")
    Image.fromarray(0 * MASKS[0]).save("empty.png")
    with pytest.raises(ValueError, match=cause):
        run("propagate", NAME, *arguments.split(), "-o", "out")
    assert not [path for path in folder.glob("out/**/*") if path.is_file()]


def test_a_rotated_video_gives_upright_results(folder, shared_data, monkeypatch):
    video = shared_data / "video-forms/rotated.mp4"
    monkeypatch.setattr(Video, "frames", partialmethod(Video.frames, spans=[(7, 8)]))  # ten frames are enough
    run("regions", video, "-o", "rotated")
    with np.load("rotated/regions.npz") as stored:
        assert stored["labels"].shape[1:] == (120, 160)
    Image.fromarray(np.pad(np.ones((40, 40), bool), ((40, 40), (60, 60)))).save("mask.png")
    run("propagate", video, "--mask", "mask.png", "-o", "out")
    assert read_mask("out/masks/00005.png").shape == (120, 160)
    assert open_video("out/overlay.mp4").size == (160, 120)
