import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from tests.video.activities.tallies import COLUMNS, SHIFT_BREAKPOINTS, assert_breakpoints, cut, shift, tally

VISITS = [(6.0, 19.8), (22.7, 44.9), (50.3, 69.9), (74.4, 86.9), (92.0, 119.9), (123.3, 135.9)]
NIGHT = 8 * 3600


def test_segments_states_and_bursts():
    segments, bursts = cut(shift())
    assert list(segments) == ["start", "end", "state", "active", "confidence"]
    assert_breakpoints(segments, SHIFT_BREAKPOINTS, within=0)
    assert segments.active.tolist() == [0, 1, 0, 1, 1, 0, 1, 0]
    assert segments.state.nunique() == 4
    assert segments.state[1] == segments.state[6]
    assert segments.confidence.min() > 0.9
    assert bursts.to_numpy().tolist() == [[500, 504]]


def test_a_marginal_visit_has_less_confidence():
    segments = cut(tally(1000, (100, 300, 0), (600, 621, 0)), time_scale=20).segments
    assert 0.5 < segments.confidence[3] < 0.7 < segments.confidence[1]


@pytest.mark.parametrize("apart", [0, 4000])
@pytest.mark.parametrize("blips", [0, 40])
def test_six_visits_in_eight_empty_hours_stay_six(apart, blips):
    visits = [(start + 900 + apart * n, end + 900 + apart * n, 0) for n, (start, end) in enumerate(VISITS)]
    moths = [(start, start + 0.2, 1) for start in 1550 + 500 * np.arange(blips)]
    segments, bursts = cut(tally(NIGHT, *visits, *moths, step=0.2))
    assert_breakpoints(segments, [time for visit in visits for time in visit[:2]], within=0.3)
    assert len(bursts) == blips


def test_visits_of_a_second_or_two_in_a_short_clip():
    segments = cut(tally(58, (5, 6, 0), (20, 22, 0), (24, 25.5, 1), (40, 40.2, 0), step=0.1)).segments
    assert_breakpoints(segments, [5, 6, 20, 22, 24, 25.5], within=0.15)


def test_a_busy_night_keeps_visits_that_are_minutes_apart():
    starts = np.arange(100, 12 * 3600 - 200, 200)
    segments = cut(tally(12 * 3600, *((start, start + 90, 0) for start in starts))).segments
    assert segments.active.sum() == len(starts)


def test_setting_up_belongs_to_the_work_that_follows():
    assert_breakpoints(cut(tally(2000, (300, 420, 0), (300, 1500, 1))).segments, [300, 1500], within=0)
    assert_breakpoints(cut(tally(2000, (300, 700, 0), (300, 1500, 1))).segments, [300, 700, 1500], within=0)


def test_uneven_rows():
    times = np.cumsum(np.append(0, np.random.default_rng(0).choice([0.1, 0.5, 2.5], 1900)))
    assert_breakpoints(cut(shift(times=times[times < 1800])).segments, SHIFT_BREAKPOINTS, within=6)


def test_an_hour_left_out_is_idle_and_moves_nothing():
    times = np.r_[0:600, 4200:5400].astype(float)
    segments = cut(tally(5400, (300, 600, 0), (4500, 5000, 1), times=times)).segments
    assert_breakpoints(segments, [300, 600, 4500, 5000], within=0)


def test_missing_cells_are_not_zeros():
    counts = shift()
    counts.values[700:800] = counts.values[1000:1150, 2] = counts.values[::7, 1] = np.nan
    counts.values[900:1200, 0] = 1
    assert_breakpoints(cut(counts).segments, SHIFT_BREAKPOINTS, within=1)


def test_units_do_not_matter():
    counts = shift()
    scaled = dataclasses.replace(counts, values=counts.values * 1e6)
    np.testing.assert_allclose(cut(scaled).segments, cut(counts).segments)


def test_rows_of_an_hour():
    hour = 3600
    counts = tally(72 * hour, (10 * hour, 22 * hour, 0), (22 * hour, 40 * hour, 1), step=hour)
    assert_breakpoints(cut(counts).segments, [10 * hour, 22 * hour, 40 * hour], within=0)


@pytest.mark.parametrize("method", ["auto", "mohmm", "dce", "fbr"])
@pytest.mark.parametrize("duration", [1, 100])
def test_nothing_happening_is_one_idle_segment(method, duration):
    segments, bursts = cut(tally(duration), method=method)
    assert segments[["start", "end", "active"]].to_numpy().tolist() == [[0, duration, 0]]
    assert bursts.empty


@given(
    st.lists(st.tuples(st.integers(0, 500), st.integers(1, 200), st.integers(0, 2)), max_size=6),
    st.sampled_from([{}, {"method": "dce"}, {"method": "fbr"}, {"method": "dce", "paper": True}]),
)
def test_segments_tile_and_nothing_that_moved_is_hidden(spells, options):
    counts = tally(600, *((start, start + length, column) for start, length, column in spells))
    segments, bursts = cut(counts, **options)
    assert [*segments.start, 600] == [0, *segments.end]
    assert (segments.end > segments.start).all()
    assert segments.confidence.between(0, 1).all()
    listed = np.r_[segments[segments.active == 1][["start", "end"]], bursts]
    moved = counts.times[counts.values.any(axis=1), None]
    assert ((listed[:, 0] <= moved) & (moved < listed[:, 1])).any(axis=1).all()


def test_a_stored_scene_names_states_alike_whatever_the_order_of_columns(tmp_path):
    counts = shift()
    vs.save(vs.video.learn_segmenter([counts]), tmp_path / "scene.vidstate")
    segmenter = vs.load(tmp_path / "scene.vidstate")
    other = tally(900, (100, 500, 2))
    other = dataclasses.replace(other, values=other.values[:, ::-1], columns=("Sink", "desk", "door"))
    assert segmenter.cut(other).segments.state[1] == segmenter.cut(counts).segments.state[4]
    with pytest.raises(ValueError, match=r"missing: .*sink.*unknown: .*bath"):
        segmenter.cut(dataclasses.replace(counts, columns=(*COLUMNS[:2], "bath")))


@pytest.mark.parametrize(("method", "within"), [("mohmm", 0), ("dce", 4), ("fbr", 4)])
def test_each_method_finds_every_change(method, within):
    assert_breakpoints(cut(shift(), method=method).segments, SHIFT_BREAKPOINTS, within)


def test_a_variant_of_ones_own():
    segmenter = vs.video.learn_segmenter([shift()], model=vs.Mixture(vs.Bernoulli(), weights=np.ones(3) / 3))
    assert isinstance(segmenter.model.emission, vs.Bernoulli)
    assert_breakpoints(segmenter.cut(shift()).segments, SHIFT_BREAKPOINTS, within=0)


@pytest.mark.parametrize("options", [{}, {"method": "dce"}, {"method": "fbr"}])
def test_colour_histograms(options):
    counts = shift()
    shares = 0.3 + 0.05 * counts.values + np.random.default_rng(0).normal(0, 1e-4, counts.values.shape)
    segments = cut(dataclasses.replace(counts, values=shares), features="colour", **options).segments
    assert_breakpoints(segments, SHIFT_BREAKPOINTS, within=4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "pelt"}, "method must be one of"),
        ({"time_scale": 0}, "time scale"),
        ({"time_scale": np.nan}, "time scale"),
        ({"model": vs.Gaussian()}, "must be a model"),
        ({"model": vs.mohmm(), "method": "dce"}, "cannot be used with dce"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        cut(shift(), **options)


def test_segments_from_any_posterior():
    table = vs.video.segments([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]], [0, 1, 4], idle=[0])
    np.testing.assert_allclose(table, [[0, 4, 0, 0, (0.9 + 3 * 0.6) / 4], [4, 6, 1, 1, 0.8]])
    with pytest.raises(ValueError, match="3 rows"):
        vs.video.segments(np.eye(3), [0, 1])
    with pytest.raises(ValueError, match="later than"):
        vs.video.segments(np.eye(2), [1, 1])
