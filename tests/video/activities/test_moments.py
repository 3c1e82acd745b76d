"""Unusual moments, in a yard whose path is never empty."""

import vidstate as vs
from tests.video.activities import yard
from vidstate.video.activities.review.moments import unusual_moments


def test_whoever_leaves_the_path_comes_first_and_no_moment_spans_a_gap(tmp_path):
    walkers = [yard.walker(start, start + 4, y=80) for start in range(3, 60, 3)]
    stray = yard.walker(27, 33, y=5, colour=yard.BLUE)
    for first, name in ((0, "220000"), (30, "221000")):
        yard.film(tmp_path / f"gate_20250301_{name}.mp4", first + 30, *walkers, stray, first=first)
    result = vs.video.activity(tmp_path, join=True)
    moments = unusual_moments(result.scene, result.recordings)
    assert moments[0].box[3] < 40
    assert all(moment.end <= 30 or moment.start >= 600 for moment in moments)
