"""`watch` on count tables."""

import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest

import vidstate as vs
from experiments.activities.generated_counts import recordings, write
from tests.video.activities.tallies import SHIFT_BREAKPOINTS, night, shift, tally
from vidstate.video.activities.watching import session
from vidstate.video.scoring.segment_files import read_segments


def scene_of(counts, **options):
    return vs.video.Scene(vs.video.learn_segmenter([counts], **options))


def head(counts, rows):
    return vs.video.Counts(counts.times[:rows], counts.values[:rows], counts.columns, counts.times[rows])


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
    so_far = head(counts, int(changes[3]["reported"]) + 1)
    assert of_type(watch(so_far, scene), "breakpoint") == changes[:4]


def test_literal_fbr_is_the_same_on_line(watch):
    segmenter = vs.video.learn_segmenter([shift()], method="fbr", paper=True)
    found = [change["time"] for change in of_type(watch(shift(), vs.video.Scene(segmenter)), "breakpoint")]
    assert found == segmenter.cut(shift()).segments.start[1:].tolist() != []


def test_activity_from_the_first_rows_is_no_breakpoint(watch):
    messages = list(watch(tally(400, (2, 200, 1)), scene_of(shift())))
    assert [(m["type"], m["time"], m.get("active")) for m in messages[:2]] == [("start", 0, 1), ("breakpoint", 200, 0)]


def states_at(table, times):
    return table.state.to_numpy()[np.searchsorted(table.start, times, "right") - 1]


@pytest.mark.parametrize(
    ("counts", "options"),
    [
        (shift(), {"model": vs.HMM(vs.Poisson())}),
        (shift(), {"method": "mohmm"}),
        (tally(1500, *((start, start + 20, start % 3) for start in range(10, 1480, 25))), {}),
        (head(night(400, 8, 25, rate=2, background=0.2)[0], 3000), {}),
        (recordings(seed=3)[0][0], {}),
    ],
    ids=["own", "mohmm", "in turn", "background", "generated"],
)
def test_it_gives_the_same_states_for_nearly_all_of_the_time(watch, counts, options):
    scene = scene_of(counts, **options)
    live, whole = read_segments(watch(counts, scene)), scene.segmenter.cut(counts).segments
    assert np.mean(states_at(live, counts.times) == states_at(whole, counts.times)) >= 0.97


def test_a_visit_is_renamed_when_its_opening_proves_to_be_only_that(watch):
    messages = list(watch(tally(1200, (300, 325, 0), (325, 900, 1)), scene_of(shift(), time_scale=10)))
    assert [(m["time"], m["state"]) for m in of_type(messages, "breakpoint")] == [(300, 1), (900, 0)]
    assert [of_type(messages, "state")[-1][name] for name in ("time", "state")] == [300, 2]


def test_unfamiliar_activity_has_its_own_state(watch):
    changes = of_type(watch(tally(1000, (300, 700, 2)), scene_of(tally(1000, (300, 700, 0)))), "breakpoint")
    assert [change["state"] for change in changes] == [2, 0]


def test_gaps_and_missing_cells(watch):
    counts = tally(5400, (300, 600, 0), (4500, 5000, 1), times=np.r_[0:600, 4200:5400].astype(float))
    counts.values[1000:1040] = counts.values[1600:1700] = np.nan
    with pytest.warns(UserWarning, match="a gap of 3600 s"):
        changes = of_type(watch(counts, scene_of(shift())), "breakpoint")
    expected = [(300, 1), (600, -1), (4200, 0), (4500, 2), (5000, 0), (5200, -1), (5300, 0)]
    assert [(change["time"], change["state"]) for change in changes] == expected


def test_nothing_is_kept_of_rows_that_have_passed(watch, monkeypatch):
    monkeypatch.setattr(session, "UNREAD_MESSAGES", 10)  # or it would have read them all before the count begins
    spells = [(start, start + 200, start // 300 % 3) for start in range(100, 9000, 300)]
    changes = (m for m in watch(tally(9000, *spells), scene_of(shift())) if m["type"] == "breakpoint")
    assert len(list(itertools.islice(changes, 10))) == 10
    tracemalloc.start()
    assert len(list(itertools.islice(changes, 20))) == 20
    kept = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/video/*")]).traces
    tracemalloc.stop()
    assert len(kept) < 1500  # of 3,000 rows


def test_a_scene_of_other_columns_or_of_no_video_is_refused(watch, tmp_path):
    scene = scene_of(shift())
    with pytest.raises(ValueError, match=r"missing: .*sink"):
        next(watch(dataclasses.replace(shift(), columns=("door", "desk", "bath")), scene))
    with pytest.raises(ValueError, match="cannot read video"):
        next(vs.video.watch(tmp_path, scene))
