"""The default detector finds the same visits at any size, rate and direction in time, and heeds its settings."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.video.activities import yard
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.media.frames import Frame, open_video

YARD = FrontEnd.for_camera((yard.WIDTH, yard.HEIGHT))
# Each clip's file, the seconds to read, and the visits in them.
CLIPS = {
    "trees": ("hard-footage/waving-trees.mp4", (40, 71), [(60.5, 65)]),
    "table": ("activity/video/one-by-one.mp4", (0, 49), [(6, 19.8), (22.7, 44.9)]),
}


def visits(frames, front_end):
    detector = front_end.detector()
    return yard.busy_spans([seen for frame in frames for seen in detector.update(frame)] + detector.finish())


@pytest.fixture(scope="module", params=CLIPS)
def clip(request, shared_data):
    """Its frames at 160 pixels across and up to 5 a second, and its visits."""
    name, span, truth = CLIPS[request.param]
    video = open_video(shared_data / name)
    return list(video.frames((160, 160 * video.size[1] // video.size[0]), rate=5, spans=[span])), truth


def filmed(frames, zoom=1):
    """The visits that a camera with `zoom` times as many pixels on a side would give."""
    camera = tuple(round(side * zoom) for side in frames[0].image.shape[1::-1])
    front_end = FrontEnd.for_camera(camera)

    def scaled(image):
        taken = cv2.resize(image, camera, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
        return cv2.resize(taken, front_end.size, interpolation=cv2.INTER_AREA)

    return visits((Frame(time, scaled(image)) for time, image in frames), front_end)


@pytest.mark.parametrize("zoom", [1 / 3, 1, 4], ids=["third", "same", "fourfold"])
def test_size_does_not_matter(clip, zoom):
    frames, truth = clip
    yard.assert_spans(filmed(frames, zoom), truth, within=1.2)


@pytest.mark.parametrize("rate", [2, 30])
def test_rate_does_not_matter(clip, rate):
    frames, truth = clip
    times = np.arange(frames[0].time, frames[-1].time, 1 / rate)
    latest = np.searchsorted([frame.time for frame in frames], times + 1e-6) - 1
    resampled = [Frame(time, frames[index].image) for time, index in zip(times, latest, strict=True)]
    yard.assert_spans(filmed(resampled), truth, within=1.2)


def test_direction_in_time_does_not_matter(clip):
    frames, truth = clip
    found = filmed([Frame(100 - time, image) for time, image in reversed(frames)])
    yard.assert_spans(100 - np.flip(found), truth, within=1.2)


@pytest.mark.parametrize("pause", [0, 6])
@pytest.mark.parametrize("fps", [2, 10])
def test_a_visitor_who_covers_most_of_the_picture(fps, pause):
    yard.assert_spans(visits(yard.frames(22, yard.giant(4, 16, pause=pause), fps=fps), YARD), [(4, 16)])


@pytest.mark.parametrize(("sensitivity", "expected"), [(0.25, []), (1, [(9, 13)]), (2, [(3, 7), (9, 13)])])
def test_sensitivity_sets_the_faintest_thing_that_counts(sensitivity, expected):
    def tinges(image, time):
        for start, levels in (3, 8), (9, 24):
            if start <= time < start + 4:
                left = round(10 + 30 * (time - start))
                image[50:80, left : left + 20] += np.array([levels, 0, 0], np.uint8)

    yard.assert_spans(visits(yard.frames(15, tinges), replace(YARD, sensitivity=sensitivity)), expected)


@pytest.mark.parametrize(
    ("min_size", "expected"), [(8, [(3, 7), (9, 13)]), (None, [(9, 13)]), (60, [(9, 13)]), (120, [])]
)
def test_min_size_is_in_the_cameras_own_pixels(min_size, expected):
    def mouse(image, time):
        if 3 <= time < 7:
            left = round(20 * time)
            image[40:42, left : left + 3] = 255

    front_end = replace(YARD, frame_size=(4 * yard.WIDTH, 4 * yard.HEIGHT), min_size=min_size)
    yard.assert_spans(visits(yard.frames(15, mouse, yard.walker(9, 13)), front_end), expected)


@pytest.mark.parametrize("value", [0, -1, math.inf, math.nan])
@pytest.mark.parametrize(("name", "cause"), [("sensitivity", "sensitivity"), ("min_size", "least size")])
def test_bad_settings_are_refused(name, cause, value):
    with pytest.raises(ValueError, match=f"{cause} must be .* above zero"):
        replace(YARD, **{name: value})
