"""`watch` on count tables."""

import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest

import vidstate as vs
from experiments.activities.generated_counts import write
from tests.video.activities.tallies import SHIFT_BREAKPOINTS, shift, tally


def scene_of(counts, **options):
    return vs.video.Scene(vs.video.learn_segmenter([counts], **options))


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


@pytest.fixture
def watch(tmp_path):
    return lambda counts, scene: vs.video.watch(write(counts, tmp_path / "counts.csv"), scene)


def test_it_agrees_with_the_off_line_cut(watch):
    scene = scene_of(shift())
    messages, (segments, bursts) = list(watch(shift(), scene)), scene.segmenter.cut(shift())
    found = [[change["time"], change["active"], change["state"]] for change in of_type(messages, "breakpoint")]
    assert found == segments[["start", "active", "state"]][1:].to_numpy().tolist()
    assert [[burst["time"], burst["end"]] for burst in of_type(messages, "burst")] == bursts.to_numpy().tolist()


@pytest.mark.parametrize("options", [{}, {"method": "fbr"}])
def test_there_is_no_look_ahead(watch, options):
    counts, scene = shift(), scene_of(shift(), **options)
    changes = of_type(watch(counts, scene), "breakpoint")
    np.testing.assert_allclose([change["time"] for change in changes], SHIFT_BREAKPOINTS, atol=4)
    rows = counts.times <= changes[3]["reported"]
    so_far = dataclasses.replace(counts, times=counts.times[rows], values=counts.values[rows])
    assert of_type(watch(so_far, scene), "breakpoint") == changes[:4]


def test_literal_fbr_is_the_same_on_line(watch):
    segmenter = vs.video.learn_segmenter([shift()], method="fbr", paper=True)
    segmenter = dataclasses.replace(segmenter, thresholds=(0.0, 20.0, 50.0))
    found = [change["time"] for change in of_type(watch(shift(), vs.video.Scene(segmenter)), "breakpoint")]
    assert found == segmenter.cut(shift()).segments.start[1:].tolist() != []


def test_activity_from_the_first_rows_is_no_breakpoint(watch):
    messages = list(watch(tally(400, (2, 200, 1)), scene_of(shift())))
    assert [(m["type"], m["time"], m.get("active")) for m in messages[:2]] == [("start", 0, 1), ("breakpoint", 200, 0)]


def test_the_end_of_setting_up_only_renames_the_segment(watch):
    counts = tally(2000, (300, 420, 0), (300, 1500, 1))
    messages = list(watch(counts, scene_of(counts)))
    assert [(m["type"], m["time"]) for m in messages[1:-1]] == [
        ("breakpoint", 300),
        ("state", 300),
        ("breakpoint", 1500),
    ]


def test_gaps_and_missing_cells(watch):
    counts = tally(5400, (300, 600, 0), (4500, 5000, 1), times=np.r_[0:600, 4200:5400].astype(float))
    counts.values[1000:1100] = np.nan
    with pytest.warns(UserWarning, match="a gap of 3600 s"):
        changes = of_type(watch(counts, scene_of(shift())), "breakpoint")
    assert [change["time"] for change in changes] == [300, 600, 4500, 5000]


def test_nothing_is_kept_of_rows_that_have_passed(watch):
    spells = [(start, start + 200, start // 300 % 3) for start in range(100, 6000, 300)]
    changes = (m for m in watch(tally(6000, *spells), scene_of(shift())) if m["type"] == "breakpoint")
    assert len(list(itertools.islice(changes, 10))) == 10
    tracemalloc.start()
    assert len(list(itertools.islice(changes, 20))) == 20
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/video/*")]).traces
    tracemalloc.stop()
    assert len(kept) < 1500  # of 3,000 rows


def test_a_scene_of_other_columns_or_of_no_video_is_refused(watch):
    scene = scene_of(shift())
    with pytest.raises(ValueError, match=r"missing: .*sink"):
        watch(dataclasses.replace(shift(), columns=("door", "desk", "bath")), scene)
    with pytest.raises(ValueError, match="cannot read video"):
        next(vs.video.watch("night.mp4", scene))
