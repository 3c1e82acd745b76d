import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from tests.video.activities.tallies import (
    COLUMNS,
    NIGHT,
    SHIFT_BREAKPOINTS,
    assert_breakpoints,
    cut,
    night,
    shift,
    tally,
)

VISITS = [(6.0, 19.8), (22.7, 44.9), (50.3, 69.9), (74.4, 86.9), (92.0, 119.9), (123.3, 135.9)]
PHASES = [(0, 20, 0), (20, 380, 1), (380, 400, 0)]


def test_segments_states_and_bursts():
    segments, bursts = cut(shift())
    assert list(segments) == ["start", "end", "state", "active", "confidence"]
    assert_breakpoints(segments, SHIFT_BREAKPOINTS, within=0)
    assert segments.active.tolist() == [0, 1, 0, 1, 1, 0, 1, 0]
    assert segments.state.nunique() == 4
    assert segments.state[1] == segments.state[6]
    assert segments.confidence.min() > 0.9
    assert bursts.to_numpy().tolist() == [[500, 504]]


def test_a_given_time_scale_parts_bursts_from_visits_and_confidence_grows_from_there():
    segments, bursts = cut(tally(1500, (100, 300, 0), (600, 614, 0), (900, 928, 0), (1200, 1240, 0)), time_scale=20)
    assert bursts.to_numpy().tolist() == [[600, 614]]
    plain, marginal, longer = segments.confidence[segments.active == 1]
    assert 0.5 < marginal < longer < plain


@pytest.mark.parametrize(("rate", "background"), [(None, 0), (2, 0.2)], ids=["clean", "background"])
@pytest.mark.parametrize(("count", "lengths"), [(10, (8, 25)), (400, (8, 25)), (10, (300, 1200)), (100, (100, 200))])
def test_like_visits_in_a_night_are_segments_of_one_kind(count, lengths, rate, background):
    counts, visits = night(count, *lengths, rate, background)
    segments = cut(counts).segments
    found = segments[segments.active == 1]
    shared = (np.minimum(visits[:, 1:], found.end.to_numpy()) - np.maximum(visits[:, :1], found.start.to_numpy())).clip(
        0
    )
    either = np.diff(visits) + (found.end - found.start).to_numpy() - shared
    assert (shared / either > 0.5).any(axis=1).mean() >= 0.95
    assert len(found) <= 1.05 * count + 1
    assert set(found.state) == {1}


def test_confidence_tells_false_visits_from_true_ones():
    counts, visits = night(400, 3, 6, rate=2, background=0.2)
    found = cut(counts).segments.query("active == 1")
    is_true = ((found.start.to_numpy() < visits[:, 1:]) & (found.end.to_numpy() > visits[:, :1])).any(axis=0)
    assert found.confidence[~is_true].max() < 0.99
    assert found.confidence[~is_true].mean() < found.confidence[is_true].mean() - 0.1


@pytest.mark.parametrize("duration", [600, 3600])
def test_the_same_visits_fill_the_same_share_of_any_length(duration):
    counts = tally(duration, *((start, start + 20, 0) for start in range(30, duration, 50)))
    assert vs.video.activity(counts).recordings[0].active_seconds == 0.4 * duration


def test_brief_visits_are_bursts_only_beside_far_longer_ones():
    walks = [(start, start + 5, 0) for start in range(50, 1000, 100)]
    assert cut(tally(2000, *walks, (1200, 1219, 1), (1300, 1319, 1))).segments.active.sum() == 12
    segments, bursts = cut(tally(2000, *walks, (1200, 1500, 1)))
    assert (segments.active.sum(), len(bursts)) == (1, 10)


@pytest.mark.parametrize(
    "steady",
    [np.ones(1800), np.arange(1800) % 5 == 0, np.random.default_rng(0).poisson(3, 1800)],
    ids=["stuck", "blinking", "noisy"],
)
def test_what_goes_on_steadily_in_one_column_is_background(steady):
    counts = tally(1800, (300, 600, 0), (1000, 1400, 0))
    counts.values[:, 2] = steady
    segments, bursts = cut(counts)
    assert_breakpoints(segments, [300, 600, 1000, 1400], within=1)
    assert len(bursts) <= 1
    counts.values[:, 0] = 0
    assert cut(counts).segments.active.tolist() == [0]


def test_a_background_that_is_absent_for_a_while_is_still_background():
    counts, visits = night(10, 100, 200, rate=2, background=0.2)
    counts.values[: int(visits[0, 0]) - 100] = counts.values[-int(NIGHT - visits[-1, 1]) + 100 :] = 0
    assert_breakpoints(cut(counts).segments, visits.ravel(), within=8)


def test_one_long_visit_does_not_swallow_the_brief_ones_after_it():
    segments, bursts = cut(tally(16000, (500, 4500, 0), *((start, start + 20, 0) for start in range(5000, 16000, 120))))
    assert_breakpoints(segments, [500, 4500], within=0)
    assert len(bursts) == 92


def test_kinds_are_told_apart_over_a_background_and_not_copied():
    counts, visits = night(400, 15, 25, rate=2, background=0.2)
    for start, end in visits[::2].astype(int):
        counts.values[start:end, :2] = counts.values[start:end, 1::-1]
    segmenter = vs.video.learn_segmenter([counts])
    segments = segmenter.cut(counts).segments
    states = segments.state.to_numpy()[np.searchsorted(segments.start, visits.mean(axis=1)) - 1]
    assert segmenter.novel_state == 3
    assert np.mean(states[::2] + states[1::2] == 3) > 0.9


def test_the_mohmm_does_not_cut_visits_at_random_counts():
    counts, visits = night(10, 150, 250, rate=2)
    assert_breakpoints(cut(counts, method="mohmm").segments, visits.ravel(), within=3)


@pytest.mark.parametrize("other", [[0, 1, 3], [1, 3, 0]])
def test_a_scene_that_is_never_empty_is_cut_where_its_activity_changes(other):
    rates = np.repeat([[3, 1, 0], other, [3, 1, 0]], 600, axis=0)
    segments = cut(vs.video.Counts(np.arange(1800.0), np.random.default_rng(0).poisson(rates), COLUMNS, 1800)).segments
    assert_breakpoints(segments, [600, 1200], within=4)
    assert segments.state.tolist() == [1, 2, 1]


def test_bic_chooses_the_number_of_kinds():
    visits = [(start, start + 20, index % 3) for index, start in enumerate(range(50, 1500, 100))]
    segmenter = vs.video.learn_segmenter([tally(1500, *visits)])
    assert min(segmenter.orders, key=lambda pair: pair[1])[0] == 3
    states = segmenter.cut(tally(1500, *visits)).segments.query("active == 1").state.tolist()
    assert states == states[:3] * 5
    assert set(states) == {1, 2, 3}


@pytest.mark.parametrize("seconds", [20, 400])
def test_activity_that_the_scene_has_never_seen_has_a_state_of_its_own(seconds):
    segmenter = vs.video.learn_segmenter([tally(3000, (200, 200 + seconds, 0))])
    segments = segmenter.cut(tally(3000, (200, 200 + seconds, 1), (1500, 1500 + seconds, 0))).segments
    assert segments.state.tolist() == [0, 2, 0, 1, 0]
    assert segmenter.novel_state == 2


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


def test_entering_and_leaving_belong_to_the_visit():
    spells = [(start + first, start + last, column) for start in (300, 1100) for first, last, column in PHASES]
    assert_breakpoints(cut(tally(2000, *spells)).segments, [300, 700, 1100, 1500], within=0)


def test_uneven_rows():
    times = np.cumsum(np.append(0, np.random.default_rng(0).choice([0.1, 0.5, 2.5], 1900)))
    assert_breakpoints(cut(shift(times=times[times < 1800])).segments, SHIFT_BREAKPOINTS, within=6)


@pytest.mark.parametrize(
    "options", [{}, {"method": "dce"}, {"model": vs.HMM(vs.Poisson())}], ids=["auto", "dce", "own"]
)
@pytest.mark.parametrize("is_blank", [False, True], ids=["no rows", "blank rows"])
def test_time_with_no_data_is_state_minus_one(is_blank, options):
    counts = tally(5400, (300, 600, 0), (4500, 5000, 1), times=np.r_[0:600, 600 if is_blank else 4200 : 5400] * 1.0)
    counts.values[600 : 4200 * is_blank] = np.nan
    segments = cut(counts, **options).segments
    assert_breakpoints(segments, [300, 600, 4200, 4500, 5000], within=4)
    assert segments.loc[2].tolist() == [600, 4200, -1, 0, 0]


def test_a_dead_sensor_is_no_obstacle_and_no_counts_at_all_are_refused():
    counts = tally(1000, (300, 600, 0))
    counts.values[:, 1] = np.nan
    segmenter = vs.video.learn_segmenter([counts])
    assert_breakpoints(segmenter.cut(counts).segments, [300, 600], within=0)
    counts.values[:] = np.nan
    assert segmenter.cut(counts).segments.state.tolist() == [-1]
    with pytest.raises(ValueError, match="every count is missing"):
        cut(counts)


def test_times_need_not_start_at_zero():
    segments = vs.video.activity(tally(2000, (1300, 1600, 0), times=np.arange(1000.0, 2000))).recordings[0].segments
    assert [*segments.start, segments.end.iloc[-1]] == [1000, 1300, 1600, 2000]


def test_missing_cells_are_not_zeros():
    counts = shift()
    counts.values[700:740] = counts.values[1000:1150, 2] = counts.values[::7, 1] = np.nan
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
    st.lists(st.tuples(st.integers(40, 400), st.integers(1, 160), st.integers(0, 2)), max_size=6),
    st.sampled_from([{}, {"method": "dce"}, {"method": "fbr"}, {"method": "dce", "paper": True}]),
)
def test_segments_tile_and_nothing_that_moved_is_hidden(spells, options):
    counts = tally(600, *((start, start + length, column) for start, length, column in spells))
    segments, bursts = cut(counts, **options)
    assert [*segments.start, 600] == [0, *segments.end]
    assert (segments.end > segments.start).all()
    assert segments.confidence.between(0, 1).all()
    listed = np.r_[segments[segments.active == 1][["start", "end"]], bursts]
    moved = counts.times[counts.values.any(axis=1), None]  # no spells are long enough to be a background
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


def test_a_product_of_bernoullis_is_given_zeros_and_ones():
    model = vs.HMM(vs.Product([vs.Bernoulli(), vs.Bernoulli()], columns=[0, [1, 2]]))
    assert_breakpoints(cut(shift(), model=model).segments, SHIFT_BREAKPOINTS, within=0)


def test_a_model_of_ones_own_is_decoded_itself():
    counts = tally(1000, (200, 400, 0), (400, 420, 1), (420, 600, 0))
    assert_breakpoints(cut(counts).segments, [200, 600], within=0)
    assert_breakpoints(cut(counts, model=vs.HMM(vs.Poisson())).segments, [200, 400, 420, 600], within=0)
    one_way = cut(counts, model=vs.HMM(vs.Poisson(), topology=vs.left_to_right)).segments
    assert one_way.state[one_way.active == 1].is_monotonic_increasing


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
