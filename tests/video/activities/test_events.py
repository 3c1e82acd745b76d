import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.video.activities import yard
from tests.video.activities.yard import busy_spans
from vidstate.video.activities.events.blobs import EVENT_COLUMNS, ChangeHistory, connected_blobs
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.media.frames import Frame

SIZE = (yard.WIDTH, yard.HEIGHT)


def observe(frames, watch=(), ignore=(), **options):
    detector = FrontEnd.for_camera(SIZE, **options).with_zones(SIZE, watch, ignore).detector()
    return [seen for frame in frames for seen in detector.update(frame)] + detector.finish()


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


SCENERY = {
    "tree": yard.tree(),
    "gale": yard.tree(sway=8),
    "gusts": yard.tree(sway=6, gusts=True),
    "water": yard.water(top=92),
    "leaf": yard.leaf(),
    "leaf after a calm": yard.leaf(calm_until=5),
    "clock": yard.clock,
    "shake": yard.shake,
    "cloud": yard.cloud,
    "exposure": yard.exposure,
    "night": yard.night_from(8),
    "knock": yard.knock(8),
}


@pytest.mark.parametrize("scenery", SCENERY)
@pytest.mark.parametrize("fps", [2, 10])
def test_moving_scenery_is_not_an_event_and_hides_no_visitor(scenery, fps):
    frames = yard.frames(36, yard.walker(13, 17, y=12), yard.stander(22, 32), SCENERY[scenery], fps=fps)
    yard.assert_spans(busy_spans(observe(frames)), [(13, 17), (22, 32)], within=2)


def test_a_grey_boat_is_seen_on_glinting_water_and_only_the_water_is_restless():
    detector = FrontEnd.for_camera(SIZE).detector()
    frames = yard.frames(60, yard.water(top=60), yard.walker(35, 55, colour=(110, 110, 110)), fps=2)
    observations = [seen for frame in frames for seen in detector.update(frame)] + detector.finish()
    yard.assert_spans(busy_spans(observations), [(35, 55)])
    assert detector.restless[65:].mean() > 0.9
    assert not detector.restless[:50].any()


@pytest.mark.parametrize("change", [yard.night_from(10), yard.knock(10)], ids=["night", "knock"])
def test_a_long_visit_lasts_through_a_new_background(change):
    yard.assert_spans(busy_spans(observe(yard.frames(66, change, yard.stander(4, 60), fps=2))), [(4, 60)])


def test_coming_out_of_darkness_is_no_event():
    def lights_out(image, time):
        if time < 5 or 16 <= time < 21:
            image[:] = 2

    frames = yard.frames(32, yard.walker(9, 13), yard.walker(25, 29), lights_out)
    yard.assert_spans(busy_spans(observe(frames)), [(9, 13), (25, 29)])


@pytest.mark.parametrize(("end", "expected"), [(30, [(4, 30)]), (50, [(4, 5), (49, 50)])])
def test_a_stop_counts_if_it_is_shorter_than_half_a_minute(end, expected):
    yard.assert_spans(busy_spans(observe(yard.frames(end + 6, yard.stander(4, end, sway=0), fps=2))), expected)


@pytest.mark.parametrize("scenery", ["shake", "exposure", "cloud"])
def test_a_parcel_is_not_woken_by_a_passer_or_by_the_camera(scenery):
    frames = yard.frames(30, yard.parcel(5), yard.walker(3, 6), yard.walker(15, 19, y=80), SCENERY[scenery])
    yard.assert_spans(busy_spans(observe(frames)), [(3, 6), (15, 19)], within=2)


@pytest.mark.parametrize("scenery", [[], [yard.tree()]], ids=["calm", "tree"])
def test_someone_in_the_first_frame_counts_and_leaves_no_ghost(scenery):
    frames = yard.frames(44, yard.stander(-4, 20), yard.walker(32, 38, y=60), *scenery, fps=2)
    yard.assert_spans(busy_spans(observe(frames)), [(0, 20), (32, 38)])


def test_what_changed_during_a_hole_in_time_is_no_event():
    before = yard.frames(8, yard.walker(3, 6))
    after = yard.frames(14, yard.parcel(0), yard.knock(0), yard.walker(7, 11, y=20), light=0.6)
    frames = [*before, *(Frame(time + 600, image) for time, image in after)]
    yard.assert_spans(busy_spans(observe(frames)), [(3, 6), (607, 611)])


def test_frames_are_held_back_only_while_in_doubt():
    detector, delays = FrontEnd.for_camera(SIZE).detector(), {}
    for frame in yard.frames(56, yard.walker(4, 8), yard.parcel(12), fps=2):
        delays |= {seen.time: frame.time - seen.time for seen in detector.update(frame)}
    assert delays[0] == 2
    assert max(delay for time, delay in delays.items() if 2 <= time < 12 or time > 45) <= 1
    assert 29 <= max(delays.values()) <= 31


def test_a_crew_beside_its_van_never_becomes_noise():
    def van(image, time):
        image[55:95, 10:50] = yard.BLUE if time >= 3 else image[55:95, 10:50]

    def worker(image, time):
        if 4 <= time < 150:
            left, top = round(62 + 6 * np.sin(time)), round(70 + 6 * np.sin(0.7 * time))
            image[top : top + 8, left : left + 5] = yard.RED

    yard.assert_spans(busy_spans(observe(yard.frames(155, van, worker, fps=2))), [(3, 150)])


def test_someone_who_works_on_one_spot_never_becomes_scenery():
    frames = yard.frames(420, yard.stander(4, 410, sway=2), fps=2)
    yard.assert_spans(busy_spans(observe(frames)), [(4, 410)])


def test_a_still_person_in_a_dark_noisy_picture_stays_an_event_and_a_parcel_does_not():
    frames = yard.frames(45, yard.stander(4, 30, sway=0), yard.parcel(29), light=0.25, noise=5)
    yard.assert_spans(busy_spans(observe(frames)), [(4, 30)])


def test_a_bright_thing_that_parks_in_a_dark_picture_is_at_rest():
    def box(image, time):
        left = round(15 * (np.clip(time, 3, 7) + np.clip(time, 45, 49)) - 720)
        image[:] = 30
        image[50:80, max(left, 0) : left + 20] = 230

    yard.assert_spans(busy_spans(observe(yard.frames(54, box, fps=2))), [(3, 7), (45, 49)])


def test_a_lorry_parked_from_the_start_is_seen_pulling_out_slowly():
    paint = np.random.default_rng(0).integers(170, 250, (6, 12, 3), np.uint8).repeat(7, axis=0).repeat(7, axis=1)

    def lorry(image, time):
        left = 70 - round(2 * np.clip(time - 10, 0, 30))
        image[40:82, left : left + 84] = paint

    start, end = busy_spans(observe(yard.frames(46, lorry, fps=2)))[-1]
    assert 10 <= start <= 14  # it must first go further than scenery sways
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
