"""Parts of one recording, at the times that their clocks give."""

import json
import warnings
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

import vidstate as vs
from tests.video.activities import yard
from tests.video.activities.yard import active_spans, assert_spans
from tests.video.media.test_frames import encode, numbered, numbers_of
from vidstate.cli import app
from vidstate.video.activities.review.entries import Entry
from vidstate.video.activities.review.exports import edit_list
from vidstate.video.activities.sources import open_sources
from vidstate.video.media.footage import Coverage, Log, joined_pictures
from vidstate.video.media.frames import as_frames, open_video
from vidstate.video.media.schedule import EVERYTHING

START = datetime(2025, 3, 1, 22)
DAY = 86_400
THINGS = yard.walker(4, 10), yard.walker(24, 30, colour=yard.BLUE)


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def name(seconds, form="cam_{}.mp4"):
    return form.format(f"{at(seconds):%Y%m%d_%H%M%S}")


def part(folder, begins, count, first=None, form="cam_{}.mp4"):
    """A frame a second, each showing its number. By default that is its second in the recording."""
    path = folder / name(begins, form)
    path.parent.mkdir(exist_ok=True)
    return encode(path, numbered(count, begins if first is None else first), rate=1)


def images(folder, begins, count, first):
    (path := folder / name(begins, "cam_{}")).mkdir()
    for index, image in enumerate(numbered(count, first)):
        Image.fromarray(image).save(path / f"{index}.png")
    return path


def joined(*inputs, fps=None):
    (source,), failures = open_sources(inputs, fps, join=True)
    assert not failures
    return source


def read(source, spans=EVERYTHING):
    """The frames' times and numbers, and the log."""
    log = Log()
    frames = list(as_frames(joined_pictures(source.videos, spans, None, log), (64, 48)))
    return [frame.time for frame in frames], numbers_of(frames), log


def only(*inputs, **options):
    (recording,) = vs.video.activity(inputs, join=True, **options).recordings
    return recording


def test_joining_mends_a_shells_order_and_keeps_any_other(tmp_path):
    def order(*numbers):
        source = joined(*[yard.film(tmp_path / f"{n}.mp4", 0.2) for n in numbers])
        return [int(path.stem) for path in source.paths]

    assert order(1, 10, 2) == [1, 2, 10]
    assert order(10, 2, 1) == [10, 2, 1]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("second", [25, 8], ids=["a little", "mostly"])
def test_a_repeated_stretch_of_video_is_read_once(tmp_path, suffix, second):
    files = [part(tmp_path, begins, 30, form="cam_{}." + suffix) for begins in (second, 0)]
    with pytest.warns(UserWarning, match=f"overlap by {30 - second} s; that time is read once"):
        source = joined(*files)
    times, numbers, log = read(source)
    assert times == numbers == list(range(second + 30))
    assert (log.starts, log.end) == ([0, second], second + 30)
    assert source.clock(log.starts).at(35) == at(35)
    assert read(source, [(6, 7), (27, 33)])[:2] == ([6, *range(27, 33)],) * 2


def test_a_part_within_another_adds_nothing(tmp_path):
    files = part(tmp_path, 0, 30), part(tmp_path, 10, 9, form="event_{}.mp4"), part(tmp_path, 30, 5)
    with pytest.warns(UserWarning, match="overlap by 9 s"):
        source = joined(*files)
    assert source.paths == (files[0], files[2])
    assert read(source)[1] == list(range(35))


@pytest.mark.parametrize("step", [8, 9, 11, 12])
def test_drift_is_plain_continuation_however_it_adds_up(tmp_path, step):
    with warnings.catch_warnings(action="error"):
        source = joined(*[part(tmp_path, step * index, 10, first=10 * index) for index in range(5)])
    times, numbers, log = read(source)
    assert times == numbers == list(range(50))
    assert source.clock(log.starts).at(41) == at(4 * step + 1)


@pytest.mark.parametrize(
    ("form", "begins"),
    [("ch2_{}.mp4", 0), ("ch2_{}.mp4", 1), ("ch2_{}.mp4", 24), ("other/ch1_{}.mp4", 5), ("ch1_{}.mp4", 5)],
)
def test_two_cameras_are_refused(tmp_path, form, begins):
    files = part(tmp_path, 0, 30, form="ch1_{}.mp4"), part(tmp_path, begins, 30, first=80, form=form)
    with pytest.raises(ValueError, match=r"cannot be joined.*a run of its own") as caught:
        joined(*files)
    assert all(str(file) in str(caught.value) for file in files)


def test_numbered_parts_may_share_one_time_but_numbered_cameras_may_not(tmp_path):
    files = [yard.film(tmp_path / name(0, f"{{}}_{n + 9}.mp4"), 4 * n + 4, *THINGS, first=4 * n) for n in range(3)]
    source = joined(*sorted(files))
    log = read(source)[2]
    assert (list(source.paths), log.starts, source.clock(log.starts).at(9)) == (files, [0, 4, 8], at(9))
    with pytest.raises(ValueError, match="cannot be joined"):
        joined(files[0], part(tmp_path, 0, 4, form="{}_2.mp4"))


def test_a_file_that_is_cut_short_leaves_a_gap_and_overlaps_nothing(tmp_path):
    cut = part(tmp_path, 0, 100, form="cam_{}.mkv")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    times, numbers, log = read(joined(cut, part(tmp_path, 70, 20, form="cam_{}.mkv")))
    assert times == numbers
    assert times[-21] < 60 and times[-20:] == list(range(70, 90))
    assert "cut short" in log.damage[cut]


def test_bare_streams_are_measured(tmp_path):
    files = [part(tmp_path, begins, 20, form="cam_{}.h264") for begins in (0, 15, 60)]
    with pytest.warns(UserWarning, match="overlap by 5 s"):
        source = joined(*files, fps=1)
    assert read(source)[:2] == ([*range(35), *range(60, 80)],) * 2
    assert source.span(at(62), at(70)) == (62, 70)


def test_images_are_dropped_only_if_they_repeat(tmp_path):
    first = images(tmp_path, 0, 20, first=0)
    with pytest.warns(UserWarning, match="read once"):
        assert read(joined(first, images(tmp_path, 15, 10, first=15), fps=1))[1] == list(range(25))
    with pytest.warns(UserWarning, match="at 1 frames a second it runs into .* set the fps"):
        assert read(joined(first, images(tmp_path, 10, 10, first=20), fps=1))[1] == list(range(30))


def test_clips_days_apart_keep_their_gaps(tmp_path):
    source = joined(*[part(tmp_path, DAY * day, 10, first=10 * day) for day in (0, 1, 4)])
    times, _, log = read(source)
    assert times == [DAY * day + second for day in (0, 1, 4) for second in range(10)]
    span = source.span(at(DAY + 8), at(4 * DAY + 2))
    assert read(source, [span])[1] == [18, 19, 40, 41]
    assert Coverage(source.videos).seconds(*span) == 4
    with pytest.raises(ValueError, match="in a gap, with no frames from 10 s to 86400 s"):
        source.span(60, 120)
    across = Entry("segment-002", 8, DAY + 3, 1, True, 1.0, np.ones(1))
    cuts = [line.split()[4:6] for line in edit_list("cam", [across], source.videos, log.starts).splitlines()[3::4]]
    assert cuts == [["00:00:08:00", "00:00:10:00"], ["00:00:00:00", "00:00:03:00"]]


def test_video_parts_are_in_true_order_across_a_change_of_clocks(tmp_path):
    stamps = ["02-59-40+0200", "02-59-50+0200", "02-00-00+0100", "02-00-10"]
    files = [encode(tmp_path / f"2025-10-26T{stamp}.mp4", numbered(10, 10 * n), 1) for n, stamp in enumerate(stamps)]
    source = joined(*sorted(files))
    times, numbers, log = read(source)
    assert times == numbers == list(range(40))
    shown = [source.clock(log.starts).at(seconds).isoformat()[11:] for seconds in (15, 25, 35)]
    assert shown == ["02:59:55+02:00", "02:00:05+01:00", "02:00:15+01:00"]
    assert source.span(datetime(2025, 10, 26, 2, 59, 45), datetime(2025, 10, 26, 2, 0, 5)) == (5, 25)


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """Twenty seconds, ten minutes of nothing, and twenty more."""
    folder = tmp_path_factory.mktemp("card")
    yard.film(folder / name(620), 40, *THINGS, first=20)
    yard.film(folder / name(0), 20, *THINGS)
    return folder


def test_results_after_a_gap_have_true_times(card, tmp_path):
    shares = []
    recording = only(card, cache=tmp_path, progress=lambda stage, share: shares.append((stage, share)))
    assert_spans(active_spans(recording.segments), [(4, 10), (624, 630)])
    assert (recording.end, np.diff(recording.counts.times).max()) == (640, pytest.approx(600.2))
    assert [recording.clock.at(seconds) for seconds in (5, 625)] == [at(5), at(625)]
    finding = [share for stage, share in shares if stage == "Finding events"]
    assert finding == sorted(finding) and finding.count(1) <= 2
    later = only(card, cache=tmp_path, start="2025-03-01 22:05")
    assert (later.offset, later.counts.start) == (620, at(620))
    assert only(card, cache=tmp_path, clock="2025-06-01 12:00").clock.at(620) == datetime(2025, 6, 1, 12, 10, 20)


def test_the_command_cuts_clips_from_beyond_a_gap(card, tmp_path):
    run = CliRunner().invoke(app, ["activity", str(card), "--join", "--jobs", "1", "-o", str(tmp_path)])
    assert run.exit_code == 0, run.output
    folder = tmp_path / name(0, "cam_{}")
    segments = json.loads((folder / "segments.json").read_text())["segments"]
    number, visit = [(number, row) for number, row in enumerate(segments, 1) if row["active"]][-1]
    assert abs(datetime.fromisoformat(visit["start_clock"]) - at(624)) <= timedelta(seconds=1)
    clip = open_video(folder / f"clips/segment-{number:03}.mp4")
    assert clip.duration == pytest.approx(10, abs=1.5)
    assert (folder / f"clips/segment-{number:03}.jpg").exists()


VALUES = np.random.default_rng(0).poisson(3, (300, 2)).astype(float)


def rows(first, last, step=1.0, late=0.0, values=VALUES):
    times = step * np.arange(last - first)
    return vs.video.Counts(times, values[first:last], ("door", "hall"), step * (last - first), at(step * first + late))


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 40)), min_size=2), st.sampled_from([0.1, 1, 60]))
def test_any_excerpts_of_a_table_join_into_its_rows(excerpts, step):
    table = joined(*[rows(first, first + count, step) for first, count in excerpts]).table
    wanted = np.unique([row for first, count in excerpts for row in range(first, first + count)])
    np.testing.assert_allclose(table.times, step * (wanted - wanted[0]), atol=1e-6)
    np.testing.assert_array_equal(table.values, VALUES[wanted])
    assert (table.start, table.duration) == (at(step * wanted[0]), pytest.approx(step * (np.ptp(wanted) + 1)))


@pytest.mark.parametrize("other", [rows(50, 150, values=VALUES[::-1]), rows(50, 150, late=0.5)], ids=["cells", "times"])
def test_tables_that_disagree_are_refused(other):
    with pytest.raises(ValueError, match=r"counts and counts-2 cannot be joined.*their rows differ"):
        joined(rows(0, 100), other)


def test_a_missing_cell_or_an_unfinished_last_row_is_no_disagreement():
    early, late = VALUES.copy(), VALUES.copy()
    early[99], early[60], late[70] = 0, np.nan, np.nan
    table = joined(rows(0, 100, 60, values=early), rows(50, 150, 60, values=late)).table
    np.testing.assert_array_equal(table.values, VALUES[:150])


def test_a_drifting_logger_loses_no_rows():
    values = np.arange(500).reshape(250, 2)
    source = joined(*[rows(50 * n, 50 * n + 50, late=-2 * n, values=values) for n in range(5)])
    np.testing.assert_array_equal(source.table.values, values)
    assert source.clock().at(200) == at(192)


def test_tables_take_their_clocks_from_their_names(tmp_path):
    for first, last, named in (0, 100, 0), (60, 150, 61), (200, 300, 200):
        frame = pd.DataFrame({"time": range(last - first), "door": VALUES[first:last, 0]})
        frame.to_csv(tmp_path / name(named, "log_{}.csv"), index=False)
    table = joined(*tmp_path.iterdir()).table
    assert table.times.tolist() == [*range(150), *range(200, 300)]
    np.testing.assert_array_equal(table.values[:, 0], VALUES[table.times.astype(int), 0])


def test_tables_keep_their_own_offsets_and_may_lack_one():
    def table(hour, minute, offset):
        start = datetime(2025, 10, 26, hour, minute, tzinfo=offset and timezone(timedelta(hours=offset)))
        return vs.video.Counts(np.arange(60.0), VALUES[:60, :1], ("door",), 60, start)

    source = joined(table(2, 0, 1), table(2, 1, None), table(2, 59, 2))
    assert source.table.times.tolist() == list(range(180))
    assert [source.clock().at(time).isoformat()[11:] for time in (0, 130)] == ["02:59:00+02:00", "02:01:10+01:00"]


def test_tables_without_clocks_are_laid_end_to_end_and_take_a_start_and_an_end():
    values = np.zeros((600, 2))
    values[100:300, 0] = 1
    day = vs.video.Counts(np.arange(600.0), values, ("door", "hall"), 600)
    swapped = vs.video.Counts(day.times, values[:, ::-1], ("hall", "door"), 600)
    recording = only(day, swapped, start=200, end="18:20")
    assert_spans(active_spans(recording.segments), [(200, 300), (700, 900)])
    assert recording.end == 1100
    assert recording.segments.state.max() == 1
