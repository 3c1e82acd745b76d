"""Frames as a player shows them: in order, the right way round, and with their contrast."""

import io
import warnings

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import vidstate as vs
from tests.video.activities import yard
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import image_files, open_video

BLOCKS = np.uint8([[20, 60, 100], [140, 180, 220]]).repeat(32, axis=0).repeat(32, axis=1)
PICTURE = np.dstack([BLOCKS] * 3)


def first_image(path, size=None):
    return next(open_video(path).frames(size)).image


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize(("hflip", "vflip"), [(False, False), (True, False), (False, True)])
def test_a_display_matrix_turns_and_mirrors(tmp_path, degrees, hflip, vflip):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("libx264", 5, {"qp": "1"})
        stream.codec_context.height, stream.codec_context.width = BLOCKS.shape
        stream.set_display_rotation(degrees, hflip, vflip)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(PICTURE, "rgb24")), *stream.encode(None)])
    shown = np.rot90(PICTURE, degrees // 90)[:: -1 if vflip else 1, :: -1 if hflip else 1]
    np.testing.assert_allclose(first_image(tmp_path / "clip.mp4"), shown, atol=4)
    small = first_image(tmp_path / "clip.mp4", (shown.shape[1] // 8, shown.shape[0] // 8))
    np.testing.assert_allclose(small[2::4, 2::4], shown[16::32, 16::32], atol=4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_s_orientation_agrees_with_pillow(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PICTURE).save(tmp_path / "1.jpg", exif=exif, quality=100)
    with Image.open(tmp_path / "1.jpg") as photo:
        np.testing.assert_allclose(first_image(tmp_path), ImageOps.exif_transpose(photo), atol=4)


@pytest.mark.parametrize(
    "names",
    [
        "0 0.25 0.5 0.75 1 1.25 2 10.5",
        "t=0.0s t=0.05s t=0.1s t=0.15s",
        "0.05 0.10 0.15 1.00",
        "take1.8 take1.9 take1.10 take1.11 take2.1",
        "cam1.1 cam1.6 cam1.11 cam1.16",
        "t0.25 t0.5 t0.75",
        "2025.3.9 2025.3.11 2025.12.1",
        "1305031102.175304 1305031102.21 1305031102.243211",
    ],
)
def test_frames_are_in_the_order_of_their_numbers(tmp_path, names):
    for name in names.split():
        (tmp_path / f"{name}.jpg").touch()
    assert [path.stem for path in image_files(tmp_path)] == names.split()


@pytest.mark.parametrize(("height", "matrix"), [(720, "ITU709"), (360, "ITU601")])
def test_colours_are_those_that_a_player_shows(tmp_path, height, matrix, open_page):
    """A camera's untagged file is read by its size, and ours says how it is to be read."""
    green = np.full((height, 1280, 3), (30, 200, 40), np.uint8)
    picture = av.VideoFrame.from_ndarray(green, "rgb24").reformat(format="yuv420p", dst_colorspace=matrix)
    with av.open(tmp_path / "camera.mp4", "w") as container:
        stream = container.add_stream("libx264", 5, width=1280, height=height)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(picture.to_ndarray(), "yuv420p")), *stream.encode()])
    np.testing.assert_allclose(first_image(tmp_path / "camera.mp4", (32, 18))[9, 9], green[0, 0], atol=4)
    write_video(tmp_path / "clip.mp4", [green] * 3, 5)
    (tmp_path / "page.html").write_text('<video src="clip.mp4" width="64"></video>')
    page = open_page(tmp_path / "page.html")
    page.wait_for_function("document.querySelector('video').readyState > 3")
    shown = np.array(Image.open(io.BytesIO(page.locator("video").screenshot())).convert("RGB"))
    np.testing.assert_allclose(shown[9, 9], green[0, 0], atol=8)


def test_videos_are_written_and_read_with_no_warning(tmp_path):
    with warnings.catch_warnings(action="error"):
        write_video(tmp_path / "clip.mp4", [PICTURE] * 3, 5)
        assert len(list(open_video(tmp_path / "clip.mp4").frames())) == 3


@pytest.mark.parametrize(("suffix", "drift", "first"), [("png", 0, 10), ("tif", 25, 10), ("png", 0, 0)])
def test_a_visit_shows_in_thermal_frames(tmp_path, suffix, drift, first):
    """Hundredths of a kelvin: a yard within a degree, which may warm up, with a dead pixel and a body at 34 °C."""
    for number, (time, image) in enumerate(yard.frames(30, yard.walker(first, 20), noise=0)):
        kelvin = 29_300 + drift * time + image[..., 1] + np.random.default_rng(number).normal(0, 3, image.shape[:2])
        kelvin[image[..., 1] <= 40], kelvin[5, 5] = 30_700, 0
        cv2.imwrite(str(tmp_path / f"{number}.{suffix}"), kelvin.astype(np.uint16))
    (recording,) = vs.video.activity(tmp_path, fps=5).recordings
    yard.assert_spans(yard.active_spans(recording.segments), [(first, 20)])


@pytest.mark.parametrize("odd", [0, 20])
def test_one_wild_thermal_frame_hides_no_later_visit(tmp_path, odd):
    for number, (_, image) in enumerate(yard.frames(30, yard.walker(12, 24))):
        wild = np.random.default_rng(0).integers(2**16, size=image.shape[:2])
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.uint16(wild if number == odd else 29_300.0 + image[..., 1]))
    (recording,) = vs.video.activity(tmp_path, fps=5).recordings
    yard.assert_spans(yard.active_spans(recording.segments), [(12, 24)])


def test_deep_frames_that_use_their_range_keep_their_brightness(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), BLOCKS.astype(np.uint16) * 257)
    np.testing.assert_allclose(first_image(tmp_path), PICTURE, atol=1)
