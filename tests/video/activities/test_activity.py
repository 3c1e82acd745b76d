"""`vs.video.activity`, on real clips and on a yard whose truth is known."""

import dataclasses
import os

import cv2
import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.video.activities import yard
from tests.video.activities.yard import active_spans, assert_spans
from vidstate.video.activities.review.moments import unusual_moments
from vidstate.video.activities.watching.subjects import Camera
from vidstate.video.activities.workers import extractor
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import open_video
from vidstate.video.media.shots import Shooter
from vidstate.video.scoring.segment_files import read_segments

VISITS = [(4, 10), (15, 25)]
THINGS = yard.walker(*VISITS[0]), yard.stander(*VISITS[1], colour=yard.BLUE)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return yard.film(tmp_path_factory.mktemp("yard") / "yard.mp4", 30, *THINGS)


@pytest.fixture(scope="module")
def result(video):
    return vs.video.activity(video)


def only(*inputs, **options):
    (recording,) = vs.video.activity(inputs, **options).recordings
    return recording


def is_active(segments, times):
    return segments.active.to_numpy()[np.searchsorted(segments.start, times, side="right") - 1]


@pytest.mark.parametrize("name", ["one-by-one", "office"])
def test_real_clips_match_their_truth(shared_data, name):
    truth = pd.read_csv(shared_data / "activity" / "video" / f"{name}.truth.csv")
    segments, end = only(shared_data / "activity" / "video" / f"{name}.mp4").segments, truth.end.iloc[-1]
    found, true = (table.start[table.start.between(2, end - 2)] for table in (segments, truth))
    np.testing.assert_allclose(found, true, atol=2)
    assert segments.state.max() == 1
    times = np.arange(0, end, 0.05)
    assert np.mean(is_active(segments, times) == is_active(truth, times)) >= 0.93


def test_a_bag_alone_is_idle_and_a_busy_crossing_never_is(shared_data):
    bag = only(shared_data / "activity" / "video" / "aboda-4.mp4").segments
    assert list(is_active(bag, [15, 23.5, 25, 27.5, 32])) == [1, 0, 0, 0, 1]
    crossing = vs.video.activity(shared_data / "activity" / "video" / "vtest.mp4")
    assert crossing.recordings[0].segments.active.all()
    moments = unusual_moments(crossing.scene, crossing.recordings)[:3]
    assert any(50 <= moment.time <= 72 and moment.box[3] > 300 for moment in moments)  # two people are on the lawn


def test_segments_counts_and_events_agree(result):
    (recording,) = result.recordings
    segments, counts, events = recording.segments, recording.counts, recording.events
    assert_spans(active_spans(segments), VISITS)
    assert [0, *segments.end] == [*segments.start, 30]
    assert recording.active_seconds == pytest.approx(16, abs=1)
    tally = pd.crosstab(events["time"], events["class"].map("class_{}".format))
    tally = tally.reindex(index=counts.times, columns=list(counts.columns), fill_value=0)
    np.testing.assert_array_equal(tally, counts.values)
    orders, bics = np.transpose(result.scene.class_orders)
    assert len(counts.columns) == orders[bics.argmin()]


def test_a_saved_scene_cuts_as_it_did_and_counts_frame_by_frame(result, video, tmp_path):
    vs.save(result.scene, tmp_path / "scene.vidstate")
    scene, (learnt,) = vs.load(tmp_path / "scene.vidstate"), result.recordings
    pd.testing.assert_frame_equal(only(video, scene=scene).segments, learnt.segments)
    shots = list(Shooter(lambda _: scene.front_end.size, scene.front_end.rate).of_video(open_video(video)))
    camera = Camera(shots[0], "yard", scene)
    seen = [each for shot in shots for each in camera.see(shot, scene)[0]] + camera.flush(scene)[0]
    rows = [camera.counted(scene, each.rows) for each in seen]
    np.testing.assert_array_equal(rows, learnt.counts.values)


@pytest.mark.filterwarnings("error")
def test_watch_gives_the_states_that_activity_does(result, video):
    live, whole = read_segments(vs.video.watch(video, result.scene)), result.recordings[0].segments
    assert live.state.tolist() == whole.state.tolist()
    np.testing.assert_allclose(live.start, whole.start, atol=0.3)


@pytest.mark.parametrize(("width", "cause"), [(yard.WIDTH, "its view is not the scene's"), (224, "224×120")])
def test_another_camera_is_warned_of(result, tmp_path, width, cause):
    view = cv2.resize(np.random.default_rng(5).integers(0, 255, (15, 20, 3), np.uint8), (width, yard.HEIGHT))
    write_video(other := tmp_path / "other.mp4", [view] * 15, 5)
    with pytest.warns(UserWarning, match=cause):
        only(other, scene=result.scene)
    with pytest.warns(UserWarning, match=cause):
        list(vs.video.watch(other, result.scene))


@pytest.mark.filterwarnings("error")
def test_the_same_view_by_night_is_not_another_camera(result, tmp_path):
    night = yard.film(tmp_path / "night.mp4", 3, yard.night_from(0), yard.stander(-1, 9), light=0.5)
    assert only(night, scene=result.scene).end == 3


@pytest.mark.filterwarnings("error")
def test_sensor_noise_is_not_another_camera(shared_data):
    clip = shared_data / "hard-footage" / "fir-joined-a.mp4"
    scene = vs.video.activity(clip, end=10).scene
    assert [only(clip, scene=scene, start=start, end=start + 5).offset for start in (20, 300)] == [20, 300]


def test_the_least_size_and_the_sensitivity_are_kept_in_the_scene(result, video):
    blind = vs.video.activity(video, min_size=60, sensitivity=0.9)
    assert blind.recordings[0].active_seconds == only(video, scene=blind.scene).active_seconds == 0
    assert blind.scene.front_end.sensitivity == 0.9
    assert only(video, scene=result.scene, min_size=60).active_seconds == 0


def test_a_scene_refuses_other_settings_and_a_table_scene_refuses_video(result, video):
    with pytest.raises(ValueError, match="settled `method`"):
        only(video, scene=result.scene, method="dce")
    with pytest.raises(ValueError, match="learnt from count tables"):
        only(video, scene=dataclasses.replace(result.scene, front_end=None))


def test_nothing_moving_and_a_single_frame_are_one_idle_segment(video, tmp_path):
    for recording in only(video, end=3.5), only(yard.film(tmp_path / "one.mp4", 0.2)):
        assert list(recording.segments.active) == [0]
        assert recording.events.empty
        assert recording.bursts.empty


def test_starting_mid_visit_leaves_no_ghost(shared_data):
    recording = only(shared_data / "video-forms" / "h264.mp4", start="0:08", end=38)
    assert_spans(active_spans(recording.segments), [(8, 15), (25, 35)])
    assert (recording.segments.start.iloc[0], recording.segments.end.iloc[-1]) == (8, 38)
    assert recording.bursts.empty


def test_someone_at_work_from_the_first_frame_is_not_scenery(tmp_path):
    video = yard.film(tmp_path / "at-work.mp4", 130, yard.stander(-5, 80, sway=2), fps=2)
    assert_spans(active_spans(only(video).segments), [(0, 80)])


def test_the_known_limits_hold_through_compression(tmp_path):
    restless = yard.film(tmp_path / "restless.mp4", 30, *THINGS, yard.tree(), yard.clock)
    dark = yard.film(tmp_path / "dark.mp4", 50, yard.stander(5, 32, sway=0), light=0.25, noise=5)
    for video, visits in (restless, VISITS), (dark, [(5, 32)]):
        recording = only(video)
        assert_spans(active_spans(recording.segments), visits)
        assert recording.bursts.empty


@pytest.mark.parametrize("options", [{"features": "colour"}, {"model": vs.HMM(vs.Gaussian())}], ids=["colour", "model"])
def test_other_features_and_models(video, options):
    result = vs.video.activity(video, **options)
    within = 2 if "features" in options else 1  # colours also shift as the encoder settles, at first and after a visit
    assert_spans(active_spans(result.recordings[0].segments)[-2:], VISITS, within)
    assert (result.recordings[0].events is None) == ("features" in options)
    assert (result.scene.segmenter.model is None) == ("features" in options)


def test_the_cache_serves_only_the_same_input_and_settings(result, tmp_path, monkeypatch):
    video, extracted, extract = yard.film(tmp_path / "a.mp4", 8, yard.walker(3, 7)), [], extractor.extract
    monkeypatch.setattr(extractor, "extract", lambda job, advance: extracted.append(job) or extract(job, advance))

    def decodes(**options):
        before = len(extracted)
        return only(video, cache=tmp_path / "cache", scene=result.scene, **options), len(extracted) > before

    (first, was_read), (second, was_read_again) = decodes(), decodes()
    assert (was_read, was_read_again) == (True, False)
    pd.testing.assert_frame_equal(first.events, second.events)
    (kept,) = (tmp_path / "cache").iterdir()
    kept.write_bytes(kept.read_bytes()[:500])
    assert decodes()[1]
    assert decodes(ignore=["0,0,10,10"])[1]
    assert decodes(end=6)[1]
    (quick, was_skimmed), (exact, was_read) = decodes(end=7, quick=True), decodes(end=7)
    assert (was_skimmed, was_read, quick.skipped is None, exact.skipped is None) == (True, True, False, True)
    yard.film(video, 8)
    assert decodes()[0].events.empty


def test_bad_inputs_warn_and_cost_the_others_nothing(result, video, tmp_path):
    short = yard.film(tmp_path / "short.mp4", 1)
    with pytest.warns(UserWarning) as caught:
        partial = vs.video.activity([tmp_path / "gone.mp4", video, short], scene=result.scene, start=2)
    assert [recording.name for recording in partial.recordings] == ["yard"]
    assert [str(warning.message) for warning in caught] == [str(failure) for failure in partial.failures]
    assert "gone.mp4" in str(partial.failures[0])
    assert "short.mp4: it has no frames from 2 s on" in str(partial.failures[1])


@pytest.mark.skipif(not os.access("/proc/self/fd", os.R_OK), reason="needs Linux's list of open files")
def test_open_files_and_pictures_do_not_accumulate(result, tmp_path):
    video, open_files = yard.film(tmp_path / "a.mp4", 0.6), []

    def count(stage, share):
        open_files.append(len(list(os.scandir("/proc/self/fd"))))

    many = vs.video.activity([video] * 100, scene=result.scene, progress=count)
    assert len({recording.name for recording in many.recordings}) == 100
    assert len({id(recording.reading.extraction.picture) for recording in many.recordings}) == 1
    assert max(open_files - np.minimum.accumulate(open_files)) <= 2  # those of earlier tests may be collected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": 9, "end": 5}, "must come after"),
        ({"start": "soon"}, "'soon' is not a time"),
        ({"start": "2025-03-01 22:00"}, "give it as the clock"),
        ({"clock": "yesterday"}, "not a date and time"),
        ({"fps": 0}, "frame rate"),
        ({"sensitivity": 0}, "sensitivity"),
        ({"min_size": 5, "paper": True}, "do not apply"),
        ({"quick": True, "features": "colour"}, "quick pass does not apply"),
        ({"jobs": 0}, "jobs"),
        ({"method": "magic"}, "magic"),
        ({"scene": vs.mohmm()}, "one that `activity` learnt"),
    ],
)
def test_bad_options_are_refused(video, options, cause):
    with pytest.raises(ValueError, match=cause):
        vs.video.activity(video, **options)
