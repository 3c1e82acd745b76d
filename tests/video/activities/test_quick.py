"""A quick pass finds what outlasts the key-frame interval, at its true edges, and skips most of the rest."""

import cv2
import numpy as np
import pytest

from tests.video.activities import yard
from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.pieces import Piece, extract
from vidstate.video.activities.events.shifts import joined
from vidstate.video.media.decoding import Decoder
from vidstate.video.media.frames import open_video

FPS, SECONDS, EVERY_TWO_SECONDS = 5, 50, "keyint=10:b-adapt=0"
# One that only just outlasts the interval, one who keeps still from key frame to key frame, and one between two.
VISITS = [(13.8, 16.2), (24.6, 33), (42.4, 43.6)]


@pytest.fixture(scope="module")
def images():
    things = yard.walker(*VISITS[0]), yard.stander(*VISITS[1], sway=0), yard.walker(*VISITS[2])
    return [frame.image for frame in yard.frames(SECONDS, *things, fps=FPS)]


def skim(*paths, span=(0, np.inf)):
    videos = tuple(open_video(path, FPS) for path in paths)
    job = Job(videos, FrontEnd.for_camera(videos[0].size), span, quick=True)
    return joined(job, extract(Piece(job), lambda share: None))


def assert_visits(found, visits):
    """From the first frame that shows each to the last."""
    spans = yard.busy_spans((time, [1]) for time in found.times[found.frame_of])
    yard.assert_spans(spans, np.subtract(visits, (0, 1 / FPS)), within=0.01)


@pytest.mark.parametrize(
    ("name", "x264", "least_skipped"),
    [
        ("a.mp4", f"{EVERY_TWO_SECONDS}:open-gop=1", 16),
        ("a.avi", EVERY_TWO_SECONDS, 16),
        ("all-intra.mkv", "keyint=1", 25),
        ("one-key.mp4", "keyint=infinite", 0),
    ],
)
def test_every_form_gives_the_visits_and_a_row_for_every_frame(images, tmp_path, name, x264, least_skipped):
    found = skim(yard.record(tmp_path / name, images, FPS, x264))
    assert_visits(found, VISITS)
    np.testing.assert_allclose(found.times, np.arange(SECONDS * FPS) / FPS, atol=1e-3)
    assert np.diff(found.skipped).sum() >= least_skipped
    assert (found.end, found.damage) == (pytest.approx(SECONDS), ())


def test_what_is_skipped_is_not_decoded(images, tmp_path, monkeypatch):
    decoded, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, packet: decoded.append(packet) or decode(self, packet))
    skim(yard.record(tmp_path / "a.mp4", images[:60] * 4, FPS, f"{EVERY_TWO_SECONDS}:bframes=0"))
    assert sum(packet is not None for packet in decoded) < 240 / 2


def test_joined_parts_and_images_within_a_start_and_an_end(images, tmp_path):
    (tmp_path / "images").mkdir()
    for number, image in enumerate(images[100:]):
        cv2.imwrite(str(tmp_path / "images" / f"{number}.bmp"), image[..., ::-1])
    first = yard.record(tmp_path / "a.ts", images[:100], FPS, EVERY_TWO_SECONDS)
    found = skim(first, tmp_path / "images", span=(1, 41))
    assert_visits(found, VISITS[:2])
    np.testing.assert_allclose(found.times, np.arange(1 * FPS, 41 * FPS) / FPS, atol=1e-3)
    assert found.skipped.min() < 20 < found.skipped.max() <= 41


def test_swaying_scenery_is_skipped_and_someone_in_front_of_it_is_not(tmp_path):
    def behind_leaves(image, time):
        if 61 <= time < 65:
            cv2.circle(image, (round(110 + 6 * (time - 61)), 24), 7, yard.RED, -1)

    shown = (frame.image for frame in yard.frames(70, yard.tree(), behind_leaves, fps=FPS))
    found = skim(yard.record(tmp_path / "a.mp4", shown, FPS, EVERY_TWO_SECONDS))
    yard.assert_spans(yard.busy_spans((time, [1]) for time in found.times[found.frame_of]), [(61, 65)])
    assert np.diff(found.skipped).sum() >= 16
