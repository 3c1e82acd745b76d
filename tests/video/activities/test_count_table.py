import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.tables.plain_table import FORMS, VALUES, save
from vidstate.tables.names import is_table
from vidstate.video.activities.count_table import read_counts, stream_counts

START = datetime(2025, 3, 14, 23, 59, 50)
OFFSETS = [0, 10, 20]


def whole(path):
    counts = read_counts(path)
    return counts.columns, counts.times.tolist(), counts.values


def by_row(path):
    columns, rows = stream_counts(path)
    times, values = zip(*rows, strict=True)
    return columns, list(times), np.array(values)


@pytest.fixture(params=[whole, by_row])
def read(request):
    return request.param


def timed(folder, cells, name="time"):
    return save(folder, f"{name};door\n" + "".join(f"{cell};{count}\n" for count, cell in enumerate(cells)))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table(tmp_path, read, form):
    columns, times, values = read(save(tmp_path, FORMS[form].replace("−", "").replace("-", "")))
    assert [name.lower() for name in columns] == ["left", "right"]
    assert times == list(range(200))
    np.testing.assert_array_equal(values, np.abs(VALUES))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d_%H%M%S",
        "%Y-%m-%d.%H:%M:%S",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M:%S,000",
        "%d-%b-%y %H:%M:%S",
        "%d %B %Y %H:%M:%S",
        "%b %d, %Y at %I:%M:%S %p",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_date_spellings(tmp_path, read, spelling):
    path = timed(tmp_path, [(START + timedelta(seconds=offset)).strftime(spelling) for offset in OFFSETS])
    assert read(path)[1] == OFFSETS
    assert (read_counts(path).start, read_counts(path).duration) == (START, 30)


@pytest.mark.parametrize(
    ("name", "cells", "times"),
    [
        ("time", ["2025-03-30T01:59:59+01:00", "2025-03-30T03:00:00+02:00"], [0, 1]),
        ("time", ["26/10/2025 02:59:59 +0200", "26/10/2025 02:00:00 +0100", "2025-10-26 01:00:01 UTC"], [0, 1, 2]),
        ("Time", ["100,5", "101", "101,5"], [0, 0.5, 1]),
        ("timestamp", ["1741996790.1", "1741996790.2"], [0, 0.1]),
        ("Time (ms)", ["1741996790000", "1741996790500"], [0, 0.5]),
        ("time", ["20251228T23", "20251229T00"], [0, 3600]),
        ("time_min", ["3", "4"], [0, 60]),
        ("time (days)", ["45720.5", "45720.75"], [0, 21600]),
        ("time", ["45720.00", "45720.04"], [0, 0.04]),
        ("time", ["23:59:50", "00:00:00", "0:00:10"], OFFSETS),
        ("time", ["11:59 AM", "12:00 PM"], [0, 60]),
        ("time", ["23:00:00", "25:00:00"], [0, 7200]),
        ("time", ["59:59.5", "60:00.0"], [0, 0.5]),
        ("time (hh:mm)", ["10:05", "10:06"], [0, 60]),
        ("time (mm:ss)", ["10:05", "10:06"], [0, 1]),
        ("date", ["12/03/2025", "13/03/2025"], [0, 86400]),
        ("time", ["03/04/2025", "04/04/2025", "13/04/2025"], [0, 86400, 864000]),
        ("time (dd/mm/yyyy)", ["03/04/2025", "04/04/2025"], [0, 86400]),
        ("time (MM/DD/YYYY)", ["03/04/2025", "04/04/2025"], [0, 31 * 86400]),
        ("Date;Time", ["14.03.2025;23:59:50", "15.03.2025;00:00:00"], [0, 10]),
    ],
)
def test_times(tmp_path, read, name, cells, times):
    assert read(timed(tmp_path, cells, name))[:2] == (("door",), times)


def test_a_row_of_units_gives_the_unit_of_time(tmp_path, read):
    assert read(save(tmp_path, "time,door\n[ms],-\n0,1\n500,2\n"))[1] == [0, 0.5]


def test_the_start_keeps_its_offset(tmp_path):
    start = read_counts(timed(tmp_path, ["2025-03-30T01:59:59+01:00"])).start
    assert (start, start.hour) == (datetime(2025, 3, 30, 0, 59, 59, tzinfo=UTC), 1)


def test_one_ambiguous_day_has_times_but_no_start(tmp_path):
    with pytest.warns(UserWarning, match="ambiguous .* no clock times"):
        counts = read_counts(timed(tmp_path, ["03/04/2025 10:00", "03/04/2025 10:01"]))
    assert (counts.times.tolist(), counts.start) == ([0, 60], None)


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("time", [0, 1, 1], r"line 4, column 1 \(time\): '1' .* repeat or run backwards"),
        ("time", [0, 2, 1], "line 4, .* backwards"),
        ("time", ["2025-10-26 02:59:59", "2025-10-26 02:00:00"], "line 3, .* backwards"),
        ("time", [0, "", 2], "line 3, column 1 .* an empty cell"),
        ("when", [0, 1], "no `time` column; its columns are `when`, `door`"),
        ("time", ["03/04/2025", "04/04/2025"], "line 3, .* ambiguous: is the day or the month first"),
        ("time", ["13/04/2025", "04/14/2025"], "line 3, .* another order"),
        ("time", ["2025-02-28", "2025-02-30"], "line 3, .* not a date-time"),
        ("time", ["2025-02-28 10:00Z", "2025-02-28 11:00"], "line 3, .* UTC offset"),
        ("time", ["10:05", "10:06"], "line 2, .* ambiguous"),
        ("time", ["45720.416667", "45720.416782"], "dates stored as numbers"),
        ("time", ["1741996790000", "1741996790500"], "too large for seconds"),
        ("time (frames)", [0, 1], "unknown unit `frames`"),
        ("time;window", ["0;1", "1;-2"], r"line 3, column 2 \(window\): '-2' is a negative count"),
        ("time;window", ["0;1", "1;12x"], "line 3, column 2 .* not a number"),
        ("time", [], "no rows"),
    ],
)
def test_refusals(tmp_path, read, name, cells, message):
    with pytest.raises(ValueError, match=message):
        read(timed(tmp_path, cells, name))


def test_rows_after_a_gap_keep_their_times(tmp_path, read):
    times = [*range(50), *range(3650, 3700)]
    with pytest.warns(UserWarning, match="line 52: a gap of 3600 s, from 50 s to 3650 s"):
        assert read(timed(tmp_path, times))[1] == times


def test_uneven_steps_are_no_gap(tmp_path, read):
    with warnings.catch_warnings(action="error"):
        assert read(timed(tmp_path, [0, 1, 2, 5, 6]))[1] == [0, 1, 2, 5, 6]


def test_an_index_notes_and_totals_are_left_out_with_a_warning(tmp_path, read):
    with pytest.warns(UserWarning) as caught:
        columns, _, values = read(save(tmp_path, ",door,note,TIME\n0,3,,0\n1,NA,wind,1\n,3,,Total\n"))
    assert columns == ("door",)
    np.testing.assert_array_equal(values, [[3], [np.nan]])
    said = " ".join(str(warning.message) for warning in caught)
    assert "left out `column 1`, `note`" in said and "totals" in said


def test_a_pipe_gives_each_row_before_the_next_is_written(monkeypatch):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading) as source, os.fdopen(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr("sys.stdin", source)
        pipe.write("Hall\ntime;door\n10;1,5\n")
        columns, rows = pool.submit(stream_counts, "-").result(timeout=60)
        first = pool.submit(next, rows).result(timeout=60)
        pipe.write("12;0\n")
        second = pool.submit(next, rows).result(timeout=60)
    assert (columns, first, second, list(rows)) == (("door",), (0, [1.5]), (2, [0]), [])


def test_tables_are_told_from_videos_by_name():
    names = ["a.csv", "b.CSV.gz", "c.tsv", "d.mp4", "e.csv.mp4"]
    assert [is_table(name) for name in names] == [True, True, True, False, False]


@pytest.mark.parametrize(("log", "step"), [("aras-a-01", 1), ("ordonez-b-01", 10)])
def test_real_logs_agree_with_pandas(shared_data, log, step):
    path = shared_data / "activity" / "logs" / f"{log}.csv.gz"
    frame = pd.read_csv(path, index_col="time")
    counts = read_counts(path)
    assert (counts.columns, counts.duration) == (tuple(frame.columns), 86_400)
    np.testing.assert_array_equal(counts.values, frame)
    np.testing.assert_array_equal(counts.times, np.arange(0, 86_400, step))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M:%S", "%Y-%m-%dT%H:%M:%S+02:00", "%H:%M:%S"])
def test_a_stream_in_many_parts_keeps_its_clock_and_gives_all_rows_before_a_fault(tmp_path, spelling):
    """Weeks on, the days no longer show their order."""
    times = pd.date_range("2025-03-25", periods=9000, freq="5min").strftime(spelling)
    path, seen = timed(tmp_path, [*times, times[-1]]), []
    with pytest.raises(ValueError, match=r"line 9002, .* not later"):
        seen.extend((time, count) for time, (count,) in stream_counts(path)[1])
    assert seen == [(300 * row, row) for row in range(9000)]


ROWS = np.arange(600)
PEOPLE = ((ROWS >= 100) & (ROWS < 300)) * 1


def beside_people(folder, **columns):
    return save(folder, pd.DataFrame({"time": ROWS, **columns, "people": PEOPLE}).to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("frame", ROWS + 1),
        ("Frame No.", 5 * ROWS),
        ("video_frame", 25 * ROWS),
        ("index", ROWS % 100),
        ("elapsed_s", ROWS / 2),
        ("hour", 22),
        ("n", ROWS + 7),
        ("camera_id", 3),
        ("cameraID", 0),
        ("camera", 3),
        ("track_id", ROWS * 7 % 11),
    ],
)
def test_row_counters_and_ids_are_left_out_with_a_note(tmp_path, read, name, values):
    with pytest.warns(UserWarning, match=f"left out `{name}`: a time or an index is not an observation"):
        assert read(beside_people(tmp_path, **{name: values}))[0] == ("people",)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fridge", 1),
        ("meter", 2 * ROWS),
        ("queue", ROWS // 50),
        ("steps", 0),
        ("no_helmet", 0),
        ("front step", (ROWS > 400) * 1),
        ("camera", PEOPLE),
        ("lid", 1),
    ],
)
def test_sensors_that_stand_still_or_rise_are_kept(tmp_path, read, name, values):
    with warnings.catch_warnings(action="error"):
        assert read(beside_people(tmp_path, **{name: values}))[0] == (name, "people")


def test_a_scene_keeps_its_own_columns_and_no_other_index(tmp_path):
    path = beside_people(tmp_path, frame=ROWS, camera_id=3)
    with pytest.warns(UserWarning, match="left out `frame`, `camera_id`"):
        result = vs.video.activity(path)
        assert list(vs.video.watch(path, result.scene))[-1]["type"] == "end"
    assert result.recordings[0].active_seconds == 200
    scene = vs.video.activity(vs.video.Counts(ROWS, np.c_[ROWS * 0 + 3, PEOPLE], ("camera_id", "people"), 600)).scene
    with pytest.warns(UserWarning, match="left out `frame`:"):
        assert vs.video.activity(path, scene=scene).recordings[0].counts.columns == ("camera_id", "people")
        assert list(vs.video.watch(path, scene))[-1]["type"] == "end"


def test_a_pipe_takes_an_unknown_column_for_a_row_counter_only_while_it_counts(monkeypatch):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading) as source, os.fdopen(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr("sys.stdin", source)
        pipe.write("time,n,step\n10,1,0\n")
        with pytest.warns(UserWarning, match="left out `n`"):
            columns, rows = pool.submit(stream_counts, "-", ["step"]).result(timeout=60)
        pipe.write("11,2,1\n12,2,0\n")
    assert (columns, next(rows), next(rows)) == (("step",), (0, [0]), (1, [1]))
    with pytest.raises(ValueError, match=r"line 4, column 2 \(n\): '2' shows that this column does not number"):
        next(rows)
