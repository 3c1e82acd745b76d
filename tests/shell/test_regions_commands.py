import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import vidstate as vs
from tests.video.objects.discs import discs, saved
from vidstate.cli import app
from vidstate.video.media.frames import open_video
from vidstate.video.objects.masks.coco import run_lengths
from vidstate.video.objects.masks.files import palette_png, read_mask
from vidstate.video.objects.regions.result import read_regions
from vidstate.video.scoring.mask_scores import jaccard

IMAGES, MASKS = discs(10)
NAME = "-<b>it's  $two & co.mp4"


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


def place(page, x, y):
    """Where a pixel of the video is in the window, without zoom."""
    page.locator("#view").scroll_into_view_if_needed()
    box = page.locator("#view").bounding_box()
    return box["x"] + (x + 0.5) * box["width"] / 96, box["y"] + (y + 0.5) * box["height"] / 72


def save_mask(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(name := download.value.suggested_filename)
    page.wait_for_selector(f"#command:has-text('{name}')")
    return name, read_mask(name)


def printed_arguments(page):
    """As a shell reads the page's command."""
    script = "vidstate() { printf '%s\\0' \"$@\"; }; " + page.inner_text("#command")
    return subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]


def touch(page, *steps):
    """Each step is the places of the fingers."""
    session = page.context.new_cdp_session(page)
    for kind, fingers in zip(["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"], [*steps, []], strict=True):
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_the_viewer_marks_two_objects_loads_their_propagation_and_mends_a_frame(folder, open_page):
    run("regions", folder / NAME, "--start", "0.2s", "--end", 0.8, "-o", "out")
    assert folder.name not in (folder / "out/report.html").read_text()
    found = read_regions(folder / "out")
    page = open_page(folder / "out/report.html")
    page.wait_for_selector("text=Nothing is selected")
    assert (page.text_content("h1"), page.inner_text("#time-text")) == (f"Regions of {NAME}", "frame 2")

    def picture():
        return page.evaluate("document.getElementById('view').toDataURL()")

    def take(name, x, y):
        """Click a disc in frame 4 at its best level. Returns that region through the part."""
        volumes = [row[found.labels] == row[found.labels[2, y, x]] for row in found.levels]
        level = np.argmax([jaccard(volume[2], MASKS[4] == name) for volume in volumes])
        page.fill("#level", str(level))
        assert page.inner_text("#level-text") == f"{level}: {found.counts(2)[level]} in this frame"
        before = picture()
        page.mouse.move(*place(page, x, y))
        assert picture() != before
        page.mouse.click(*place(page, x, y))
        return volumes[level]

    page.fill("#time", "2")
    red = take(3, 26, 20)
    page.click("#add")
    blue = take(200, 70, 52)
    page.keyboard.press(".")
    assert f"Object 2 covers {100 * blue[3].mean():.1f}%" in page.inner_text("#selection")
    page.mouse.click(*place(page, 5, 65))
    page.keyboard.press("Control+z")
    page.keyboard.press(",")
    first, mask = save_mask(page)
    assert np.array_equal(mask, np.where(blue[2], 2, red[2]))

    run(*printed_arguments(page))
    carried = {int(path.stem): read_mask(path) for path in sorted(folder.glob("propagated/masks/*"))}
    assert list(carried) == [2, 3, 4, 5, 6, 7]
    assert min(jaccard(carried[7] == ours, MASKS[7] == true) for ours, true in ((1, 3), (2, 200))) > 0.8
    page.goto((folder / "propagated/report.html").as_uri())
    assert page.text_content("h1") == f"Masks of {NAME}"
    page.wait_for_function("document.querySelector('video').videoWidth === 96")

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((folder / "out/report.html").as_uri())
    page.wait_for_selector("text=Nothing is selected")
    page.set_input_files("#result", "out/regions.npz")
    page.wait_for_selector("text=regions.npz: This is not the masks.json")
    page.set_input_files("#result", "propagated/masks.json")
    page.wait_for_selector("text=Loaded.")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.fill("#time", "5")
    page.click("#brush")
    page.fill("#size", "1")
    touch(page, [place(page, 10, 60)], [place(page, 30, 60)])
    touch(page, *[[place(page, 47.5 - gap, 35.5), place(page, 47.5 + gap, 35.5)] for gap in (10, 20)])
    assert page.inner_text("#zoom-fit") == "2×"
    page.focus("#view")
    for key in ("0", "+", "2"):
        page.keyboard.press(key)
    page.mouse.move(*place(page, 12.5, 12.5))  # at twice the size, about the middle, this is (30, 24)
    for key in ("Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    second, mask = save_mask(page)
    page.fill("#folder", "-my masks")
    page.fill("#given-folder", ".")
    page.fill("#video-folder", str(folder))
    carried[7][60, 10:31], carried[7][24, 31] = 1, 2
    assert np.array_equal(mask, carried[7])
    masks = ["--mask", f"./{first}", "--frame", "4", "--mask", f"./-my masks/{second}", "--frame", "7"]
    part = ["--start", "0.2", "--end", "0.8"]
    assert printed_arguments(page) == ["propagate", str(folder / NAME), *part, *masks, "-o", "propagated"]
    (folder / "-my masks").mkdir()
    (folder / second).rename(folder / "-my masks" / second)
    run(*printed_arguments(page))
    assert np.array_equal(read_mask("propagated/masks/00007.png"), mask)

    coco = json.loads((folder / "propagated/masks.json").read_text())
    assert [one["file"] for one in coco["info"].pop("given")] == [first, second]
    assert page.is_hidden("#caution")
    (folder / "old.json").write_text(json.dumps(coco))
    page.set_input_files("#result", "old.json")
    page.wait_for_selector("text=does not name the masks that it was made from")


def test_propagate_keeps_palette_ids_in_every_file_and_score_reads_them(folder):
    given = "--mask", "truth/00002.png", "--frame", 2, "--mask", "truth/00008.png", "--frame", 8
    run("propagate", f"./{NAME}", *given, "-o", "o")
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

    run("propagate", f"./{NAME}", "--mask", "truth/00007.png", "--start", 0.7, "-o", "o")
    assert sorted(path.stem for path in folder.glob("o/masks/*")) == ["00007", "00008", "00009"]
    assert [image["id"] for image in json.loads((folder / "o/masks.json").read_text())["images"]] == [7, 8, 9]
    assert [time for time, _ in open_video("o/overlay.mp4").frames()] == pytest.approx([0, 0.1, 0.2])
    with pytest.warns(UserWarning, match="only 3 of the truth's 10 frames"):
        assert vs.video.score("o", "truth", kind="masks")["J"][0] > 0.9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--mask small.png", "small.png is 48x36, but the video is 96x72"),
        ("--mask empty.png", "empty.png is an empty mask"),
        ("--mask truth/00000.png --frame 10", "no frame 10: .* has 10 frames"),
        ("--mask truth/00000.png --frame 0 --start 0.5", "no frame 0: that part .* 5 frames, numbered from 5"),
        ("--mask truth/00000.png --start 2", "no frame from 2 s; it lasts 1 s"),
        ("--mask truth/00000.png --start 0.5 --end 0.5", "the end later"),
        ("--mask truth/00000.png --frame -1", "from 0, not -1"),
        ("--mask truth/00000.png --mask truth/00001.png", "one --frame for each --mask"),
        ("--mask truth/00000.png --mask truth/00001.png --frame 1 --frame 1", "frame 1 has two masks"),
    ],
)
def test_bad_masks_are_refused(folder, arguments, cause):
    Image.fromarray(MASKS[0, ::2, ::2]).save("small.png")
    Image.fromarray(0 * MASKS[0]).save("empty.png")
    with pytest.raises(ValueError, match=cause):
        run("propagate", f"./{NAME}", *arguments.split(), "-o", "out")
    assert not [path for path in folder.glob("out/**/*") if path.is_file()]


def test_a_rotated_video_gives_upright_results(folder, shared_data):
    video = shared_data / "video-forms/rotated.mp4"
    part = "--start", 7, "--end", 7.3
    run("regions", video, *part, "-o", "rotated")
    with np.load("rotated/regions.npz") as stored:
        assert stored["labels"].shape[1:] == (120, 160)
    Image.fromarray(np.pad(np.ones((40, 40), bool), ((40, 40), (60, 60)))).save("mask.png")
    run("propagate", video, *part, "--mask", "mask.png", "-o", "out")
    assert read_mask(max(folder.glob("out/masks/*"))).shape == (120, 160)
    assert open_video("out/overlay.mp4").size == (160, 120)
