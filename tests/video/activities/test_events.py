import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.video.activities import yard
from vidstate.video.activities.events.blobs import EVENT_COLUMNS, ChangeHistory, connected_blobs
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.media.frames import Frame

SIZE = (yard.WIDTH, yard.HEIGHT)


def observe(frames, watch=(), ignore=(), **options):
    detector = FrontEnd.for_camera(SIZE, **options).with_zones(SIZE, watch, ignore).detector()
    return [seen for frame in frames for seen in detector.update(frame)] + detector.finish()


def busy_spans(observations):
    """Runs of frames with an event, bridging gaps of under a second."""
    times = np.array([time for time, events in observations if len(events)])
    return [(run[0], run[-1]) for run in np.split(times, np.flatnonzero(np.diff(times) > 1) + 1) if len(run)]


def test_the_seven_features_of_a_known_shape():
    old, new = np.zeros((2, 60, 80), bool)
    old[10:30, 20:30] = new[10:30, 20:40] = True
    history = ChangeHistory(old.shape, rise=1, fall=2)
    history.update(old, 0.5)
    history.update(new, 0.5)  # 1 on the left half, and 0.5 on the right
    (blob,) = connected_blobs(new, 7, 40)
    expected = [30, 20, 20, 20, 1, (25 + 35 / 2) / 1.5 - 30, 0, 20, 10, 40, 30]
    np.testing.assert_allclose(history.describe(blob), expected, atol=1e-3)


@pytest.mark.parametrize("paper", [False, True])
def test_events_follow_a_walker_and_every_frame_is_reported_in_order(paper):
    observations = observe(yard.frames(12, yard.walker(4, 10)), paper=paper)
    assert [time for time, _ in observations] == [index / 5 for index in range(60)]
    yard.assert_spans(busy_spans(observations), [(4, 10)], within=0.5)
    (event,) = observations[35].rows
    found = dict(zip(EVENT_COLUMNS, event, strict=True))
    assert [found[name] for name in ("x", "y", "width", "height")] == pytest.approx([80.5, 85.5, 15, 31], abs=2.5)


def test_a_thing_left_behind_stops_being_an_event_except_as_published():
    def spans(paper):
        return busy_spans(observe(yard.frames(14, yard.walker(3, 6), yard.parcel(5)), paper=paper))

    yard.assert_spans(spans(paper=False), [(3, 6)])
    yard.assert_spans(spans(paper=True), [(3, 14)])


@pytest.mark.parametrize(
    "scenery",
    [yard.tree(), yard.tree(sway=8), yard.tree(sway=6, gusts=True), yard.clock, yard.night_from(8), yard.shake],
    ids=["tree", "gale", "gusts", "clock", "night", "shake"],
)
@pytest.mark.parametrize("fps", [2, 10])
def test_moving_scenery_is_not_an_event_and_hides_no_visitor(scenery, fps):
    frames = yard.frames(36, yard.walker(13, 17, y=12), yard.stander(22, 32), scenery, fps=fps)
    yard.assert_spans(busy_spans(observe(frames)), [(13, 17), (22, 32)], within=2)


def test_a_visit_lasts_through_the_switch_to_night():
    frames = yard.frames(26, yard.stander(4, 20), yard.night_from(10))
    yard.assert_spans(busy_spans(observe(frames)), [(4, 20)])


def test_someone_who_works_on_one_spot_never_becomes_scenery():
    frames = yard.frames(420, yard.stander(4, 410, sway=2), fps=2)
    yard.assert_spans(busy_spans(observe(frames)), [(4, 410)])


def test_a_still_person_in_a_dark_noisy_picture_stays_an_event_and_a_parcel_does_not():
    frames = yard.frames(50, yard.stander(4, 40, sway=0), yard.parcel(39), light=0.25, noise=5)
    yard.assert_spans(busy_spans(observe(frames)), [(4, 40)])


def test_a_bright_thing_that_stops_in_a_dark_picture_is_at_rest():
    def box(image, time):
        left = round(15 * (np.clip(time, 3, 7) + np.clip(time, 15, 19)) - 290)
        image[:] = 30
        image[50:80, max(left, 0) : left + 20] = 230

    yard.assert_spans(busy_spans(observe(yard.frames(24, box))), [(3, 7), (15, 19)])


def test_a_lorry_parked_from_the_start_is_seen_pulling_out_slowly():
    paint = np.random.default_rng(0).integers(170, 250, (6, 12, 3), np.uint8).repeat(7, axis=0).repeat(7, axis=1)

    def lorry(image, time):
        left = 70 - round(2 * np.clip(time - 10, 0, 30))
        image[40:82, left : left + 84] = paint

    start, end = busy_spans(observe(yard.frames(46, lorry, fps=2)))[-1]
    assert 10 <= start <= 20  # it must first go further than scenery sways
    assert end == pytest.approx(40, abs=1)


def test_a_mover_is_described_without_the_still_thing_that_it_touches():
    def van(image, time):
        image[55:95, 20:60] = yard.BLUE if time >= 3 else image[55:95, 20:60]

    (event,) = observe(yard.frames(14, van, yard.stander(4, 20)))[-1].rows
    assert event[EVENT_COLUMNS.index("x")] == pytest.approx(65, abs=5)


def test_something_that_fills_the_view_is_not_taken_for_a_change_of_light():
    stripes = np.random.default_rng(0).integers(0, 90, (1, 60, 3), np.uint8).repeat(12, axis=1)

    def lorry(image, time):
        if 4 <= time < 10:
            front = int((time - 3.8) * 100)
            image[:, :front] = stripes[:, ::-1][:, -front:][:, : yard.WIDTH]

    yard.assert_spans(busy_spans(observe(yard.frames(16, lorry))), [(4, 10)])


@pytest.mark.parametrize(
    ("zones", "expected"),
    [
        ({"ignore": ["0,0,100%,50%"]}, [(8, 11)]),
        ({"watch": [(0, 0, 160, 60)]}, [(3, 6)]),
        ({"watch": ["0,0 160,0 160,60 0,60"], "ignore": ["0,0,80,120"]}, [(4.5, 6)]),
    ],
)
def test_regions(zones, expected):
    frames = yard.frames(13, yard.walker(3, 6, y=10), yard.walker(8, 11, y=80))
    yard.assert_spans(busy_spans(observe(frames, **zones)), expected, within=0.6)


@pytest.mark.parametrize(
    ("zone", "cause"),
    [("1,2,3", "neither"), ("a,b,c,d", "neither"), ("500,0,9,9", "160×120"), ("0,0,160,120", "nothing")],
)
def test_bad_regions_are_refused(zone, cause):
    with pytest.raises(ValueError, match=cause):
        observe([], ignore=[zone])


def test_colour_histograms_agree_with_numpy():
    (frame,) = yard.frames(0.2, yard.walker(0, 1))
    ((_, (shares,)),) = observe([frame], features="colour")
    expected = [np.histogram(channel, 4, (0, 256))[0] / channel.size for channel in np.moveaxis(frame.image, 2, 0)]
    np.testing.assert_allclose(shares, np.ravel(expected), atol=1e-6)


@pytest.mark.filterwarnings("error")
@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 2**32), st.booleans())
def test_any_pictures_at_any_times_give_finite_events_within_the_frame(width, height, seed, paper):
    rng, front_end = np.random.default_rng(seed), FrontEnd.for_camera((width, height), paper=paper)
    image, frames = np.zeros((*front_end.size[::-1], 3), np.uint8), []
    for time in np.cumsum(rng.choice([0.001, 0.1, 0.5, 400], 60, p=[0.05, 0.3, 0.6, 0.05])):
        (top, left), (bottom, right) = np.sort(rng.integers(-30, 100, (2, 2)).clip(0), axis=0)
        image[top:bottom, left:right] = rng.choice([0, 3, 128, 255], 3)
        frames.append(Frame(time, image.copy()))
    detector = front_end.detector()
    observations = [seen for frame in frames for seen in detector.update(frame)] + detector.finish()
    assert [seen.time for seen in observations] == [frame.time for frame in frames]
    events = np.concatenate([seen.rows for seen in observations])
    assert np.isfinite(events).all()
    assert ((events[:, :2] > 0) & (events[:, :2] < front_end.size)).all()


def test_a_sliver_two_pixels_wide_has_a_centre():
    sliver = np.zeros((40, 40), bool)
    sliver[5:35, 38:] = True
    assert ChangeHistory(sliver.shape, 1, 2).describe(*connected_blobs(sliver, 7, 40))[:2] == pytest.approx([39, 20])


def test_the_detector_keeps_nothing_that_grows():
    loop = [frame.image for frame in yard.frames(20, yard.walker(4, 12), yard.tree(), fps=2)]
    detector, held = FrontEnd.for_camera(SIZE).detector(), []
    tracemalloc.start()
    for index, image in enumerate(itertools.islice(itertools.cycle(loop), 10 * len(loop)), 1):
        detector.update(Frame(index / 2, image))
        if index % len(loop) == 0:
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[2] < loop[0].nbytes
