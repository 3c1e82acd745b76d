import re
from pathlib import Path

import numpy as np
import pytest

from vidstate.video.activities.review.entries import Entry
from vidstate.video.activities.review.exports import edit_list
from vidstate.video.media.frames import Video

NTSC = 30_000 / 1001


@pytest.mark.parametrize(
    ("own", "rate"), [(0.5, 24), (3, 24), (7.5, 24), (12.5, 24), (120, 24), (25, 25), (29.97, NTSC), (60, 60)]
)
def test_an_edit_list_has_true_times_at_a_standard_rate(own, rate):
    entry = Entry("segment-002", 3600.9, 3660.5, 1, True, 1.0, np.ones(1))
    text = edit_list("cam", [entry], [Video(Path("cam.mp4"), (64, 48), own, 4000)], [0])
    codes = np.array(re.findall(r"(\d\d):(\d\d):(\d\d):(\d\d)", text), int)
    frames = codes[:, :3] @ [3600, 60, 1] * round(rate) + codes[:, 3]
    assert frames / rate == pytest.approx([3600.9, 3660.5, 0, 59.6], abs=1 / rate)
    assert codes[:, 3].max() < rate
