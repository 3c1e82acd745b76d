from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.video.activities import yard
from vidstate.video.activities.clock import read_moment, stopwatch, time_in_name
from vidstate.video.activities.sources import open_sources


@pytest.mark.parametrize(
    "name",
    [
        "ch01_20250301220500.mp4",
        "20250301_220500_cam2.dav",
        "2025-03-01T22-05-00.mkv",
        "Front door 2025-03-01 at 10.05.00 PM.mov",
        "VID_20250301_220500123.mp4",
        "yard_20250301220500_20250301230500.mp4",
    ],
)
def test_recorders_names_give_the_clock(name):
    assert time_in_name(Path(name)) == datetime(2025, 3, 1, 22, 5)


@pytest.mark.parametrize("name", ["CLIP0001.MOV", "2025-03-01.mp4", "20251399_220500.mp4", "1740866700.mp4"])
def test_other_names_give_none(name):
    assert time_in_name(Path(name)) is None


@given(st.integers(0, 400_000))
def test_a_time_reads_back_as_it_is_shown(seconds):
    assert read_moment(stopwatch(seconds)) == seconds


@pytest.mark.parametrize("text", ["5400", "5400s", "90:00", "1:30:00.0", "1h30m", "1.5h", "90min"])
def test_spellings_of_an_hour_and_a_half(text):
    assert read_moment(text) == 5400


def test_names_are_unique_even_where_case_is_ignored(tmp_path):
    files = ["a/cam.mp4", "b/CAM.mp4", "cam-2.mp4", "report.html.mp4", "...mp4", "2025.03.01.mp4"]
    sources, _ = open_sources([yard.film(tmp_path / file, 0.2) for file in files], None, join=False)
    assert [source.name for source in sources] == ["cam", "CAM-3", "cam-2", "report.html-2", "recording", "2025.03.01"]


def test_joining_mends_a_shells_order_and_keeps_any_other(tmp_path):
    def order(*numbers):
        (source,), _ = open_sources([yard.film(tmp_path / f"{n}.mp4", 0.2) for n in numbers], None, join=True)
        return [int(path.stem) for path in source.paths]

    assert order(1, 10, 2) == [1, 2, 10]
    assert order(10, 2, 1) == [10, 2, 1]
