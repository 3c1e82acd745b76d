from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.video.activities import yard
from vidstate.video.activities.clock import stopwatch, times_in_names
from vidstate.video.activities.counts import Counts
from vidstate.video.activities.folders import recordings_in
from vidstate.video.activities.limits import read_limits, read_moment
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
    assert times_in_names([Path(name)])[0] == datetime(2025, 3, 1, 22, 5)


@pytest.mark.parametrize("name", ["CLIP0001.MOV", "2025-03-01.mp4", "20251399_220500.mp4", "1740866700.mp4"])
def test_other_names_give_none(name):
    assert times_in_names([Path(name)])[0] is None


@pytest.mark.parametrize(
    ("ending", "offset"),
    [
        *[(ending, "+02:00") for ending in ("+0200", "+02:00", "+02", " +0200", ".250+0200", "+02_ch1", "_UTC+2")],
        *[(ending, "+00:00") for ending in ("Z", "123Z", "Z_ch1", "+0000", " UTC")],
        *[(ending, "-05:00") for ending in ("-0500", "-05:00", "-0500_001")],
        ("+05-30", "+05:30"),
        ("-0330", "-03:30"),
        *[
            (ending, "")
            for ending in ("-221000", "-2210", "-0001", "-0000", "-01", "-05:00:00", "Zone1", "+10s", "+99")
        ],
    ],
)
def test_a_utc_offset_is_told_from_a_counter_or_an_end(ending, offset):
    assert times_in_names([Path(f"cam_20250301_220000{ending}.mp4")])[0].isoformat() == f"2025-03-01T22:00:00{offset}"


@pytest.mark.parametrize(
    ("endings", "are_offsets"),
    [
        (["015000-0400", "010000-0500"], True),
        (["035000-0500", "045000-0500"], True),
        (["220000-0099", "221000-0100"], False),
        (["080000-0900", "090000-1000"], False),
        (["060000-0800", "080000-1000"], False),
    ],
)
def test_names_show_together_whether_they_end_in_offsets(endings, are_offsets):
    times = times_in_names([Path(f"20251102_{ending}.mp4") for ending in endings])
    assert [bool(time.tzinfo) for time in times] == [are_offsets] * 2


@given(st.integers(0, 400_000))
def test_a_time_reads_back_as_it_is_shown(seconds):
    assert read_moment(stopwatch(seconds)) == seconds


@pytest.mark.parametrize("text", ["5400", "5400s", "90:00", "1:30:00.0", "1h30m", "1.5h", "90min"])
def test_spellings_of_an_hour_and_a_half(text):
    assert read_moment(text) == 5400


@pytest.mark.parametrize(
    ("began", "hours", "start", "end", "span"),
    [
        ("22:00", 0.1, "22:00:20", "22:03", (20, 180)),
        ("22:00", 0.1, "21:59:00", "22:01:00", (0, 60)),
        ("22:00", 0.1, "00:01:30", "01:00:00", (90, 3600)),
        ("22:00", 0.1, "1:30", "22:05:00", (90, 300)),
        ("22:00", 8, "23:30:00", "1:30:00", (5400, 12600)),
        ("22:00", 8, "1:30:00", "4h", (5400, 14400)),
        ("22:00", 8, "01:30:00", "02:00", (12600, 14400)),
        ("09:00", 1, "9:15:00", "9:20", (900, 1200)),
        ("19:00", 48, "22:00:00", "22:00:00", (10800, 97200)),
        (None, 48, "22:00:20", "23:00:00", (79220, 82800)),
    ],
)
def test_a_time_of_day_is_told_from_an_offset(began, hours, start, end, span):
    clock = began and datetime.fromisoformat(f"2025-03-01 {began}")
    (source,) = open_sources(Counts(np.arange(2.0), np.ones((2, 1)), ("a",), hours * 3600, clock), None, False).sources
    assert source.span(*read_limits(start, end, [source])) == span


def test_a_card_is_searched_to_any_depth_but_not_its_bin_or_earlier_results(tmp_path):
    wanted = ["DCIM/9/b.MP4", "DCIM/10/a.mp4", "DCIM/10/deep/er/a.mp4", "clips/c.mp4", "top.mp4"]
    film = yard.film(tmp_path / "film.mp4", 1).read_bytes()
    for name in [*wanted, ".Trashes/d.mp4", "$RECYCLE.BIN/e.mp4", "out/a/segments.csv", "out/a/clips/segment-002.mp4"]:
        (tmp_path / "card" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "card" / name).write_bytes(film)
    sources, failures = open_sources(tmp_path / "card", None, False)
    found = [source.paths[0].relative_to(tmp_path / "card").as_posix() for source in sources]
    assert (found, failures) == ([wanted[3], *wanted[:3], wanted[4]], [])
    assert [source.name for source in sources] == ["c", "b", "10_a", "er_a", "top"]


def test_names_are_unique_even_where_case_is_ignored(tmp_path):
    files = ["a/cam.mp4", "b/CAM.mp4", "cam-2.mp4", "report.html.mp4", "...mp4", "2025.03.01.mp4"]
    sources, _ = open_sources([yard.film(tmp_path / file, 0.2) for file in files], None, join=False)
    assert [source.name for source in sources] == ["cam", "CAM-3", "cam-2", "report.html-2", "recording", "2025.03.01"]


def test_a_video_among_many_photographs_is_not_lost(tmp_path):
    for name in ("1.jpg", "2.jpg", "3.jpg", "4.mp4"):
        (tmp_path / name).touch()
    assert recordings_in(tmp_path) == [tmp_path, tmp_path / "4.mp4"]
