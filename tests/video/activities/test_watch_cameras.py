"""Several sources, learning and evidence. Cameras are played from files, as fast as they are taken."""

import dataclasses
import errno
import itertools
import threading
import time
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import vidstate as vs
from experiments.activities.generated_counts import write
from tests.video.activities import yard
from tests.video.activities.stream_servers import PASSWORD, free_port
from tests.video.activities.tallies import tally
from vidstate.io.watch_folder import watch_folder
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.watching import backlog, clip, feeds, recorder, subjects, supervision
from vidstate.video.activities.watching.motion import MotionDetector
from vidstate.video.activities.watching.names import named_sources
from vidstate.video.activities.watching.opening import Opening
from vidstate.video.activities.watching.wall_clock import WallClock
from vidstate.video.media.frames import open_video
from vidstate.video.media.shots import Shooter
from vidstate.video.media.streams import Outage
from vidstate.video.scoring.segment_files import read_segments

VISIT, SECONDS, EPOCH = (12, 16), 28, 1_800_000_000
CAMERA = "rtsp://127.0.0.1/played"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    images = (frame.image for frame in yard.frames(SECONDS, yard.walker(*VISIT)))
    return yard.record(tmp_path_factory.mktemp("yard") / "yard.mp4", images, 5, "keyint=10")


@pytest.fixture(scope="module")
def scene():
    times = np.arange(150) / 5
    counts = vs.video.Counts(times, (times[:, None] % 10 >= 6) * 1.0, ("class_1",), 30.0)
    front_end = vs.video.FrontEnd.for_camera((yard.WIDTH, yard.HEIGHT))
    return vs.video.Scene(vs.video.learn_segmenter([counts], time_scale=1.0), front_end)


@pytest.fixture
def play(monkeypatch, video):
    """play(script) makes CAMERA give the news of `script(shots)`. Its second 0 is at EPOCH."""
    real = feeds.live_shots

    def install(script):
        def played(address, label, shooter, **patience):
            if address != CAMERA:
                return real(address, label, shooter, **patience)
            shots = shooter.of_video(open_video(video))
            return script(shot._replace(arrival=EPOCH + shot.frame.time) for shot in shots)

        monkeypatch.setattr(feeds, "live_shots", played)

    return install


def stall():
    while True:
        yield time.sleep(0.01)


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def changes(messages):
    return [round(message["time"]) for message in of_type(messages, "breakpoint")]


def packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def watched(source, scene, folder, limit=10**9, **options):
    with watch_folder(folder, limit) as store:
        return list(vs.video.watch(source, scene, store=store, **options))


def test_names_are_distinct_and_safe_and_hold_no_secret():
    url = f"rtsp://admin:{PASSWORD}@cam:554/{PASSWORD}?key={PASSWORD}"
    given = [url, url, f"CAM-554={url}", f"http://cam/a?pwd=p@{PASSWORD}", f"rtsp:/admin:{PASSWORD}@cam", "-", 0]
    given += ["nights/../a b.csv.gz", "front door=1", "video=USB Camera", f"video={url}", "nul.mp4"]
    names = ["cam-554-2", "cam-554-3", "CAM-554", "stream", "source", "stdin", "camera-0"]
    sources = named_sources(given)
    assert [each.name for each in sources] == [*names, "a-b", "front door", "source-2", "video", "source-3"]
    assert [each.address for each in sources[8:11]] == ["1", "video=USB Camera", url]


@pytest.mark.parametrize("names", [["../up"], [""], ["con"], [f"a:{PASSWORD}@b"], ["door", "Door"]])
def test_bad_names_are_refused(names):
    with pytest.raises(ValueError, match="name") as refusal:
        vs.video.watch([f"{name}=rtsp://127.0.0.1/{PASSWORD}" for name in names])
    assert PASSWORD not in str(refusal.value)


@pytest.mark.parametrize("drift", [-2e-4, 2e-4])
def test_the_clock_does_not_drift_in_a_month_of_late_frames(drift):
    clock, times = WallClock(), np.arange(0, 30 * 86_400, 10.0)
    for seconds, lateness in zip(times.tolist(), itertools.cycle([4, 0, 2])):
        clock.note(seconds, EPOCH + seconds * (1 + drift) + lateness)
    for seconds in times[[-1, -2, -3, -5000]]:
        assert clock.at(seconds).timestamp() == pytest.approx(EPOCH + seconds * (1 + drift), abs=0.05)


@pytest.mark.parametrize(
    ("things", "starts"),
    [
        ([yard.walker(0.6, 6)], [0.6]),
        ([yard.tree(), yard.walker(5, 9)], [5]),
        ([yard.stander(3, 11), yard.clock], [3]),
        ([yard.cloud, yard.exposure], []),
    ],
    ids=["at once", "never calm", "standing", "light"],
)
def test_motion_comes_within_two_seconds_of_footage_and_once(things, starts):
    detector = MotionDetector(vs.video.FrontEnd.for_camera((yard.WIDTH, yard.HEIGHT)))
    reported = [frame.time for frame in yard.frames(11, *things) for _ in detector.update(frame)[1]]
    np.testing.assert_allclose(reported, np.add(starts, 1), atol=1)


@pytest.mark.filterwarnings("ignore:.*(reconnecting|no such|gave up)")
def test_sources_that_are_down_or_missing_cost_the_others_nothing(video, scene):
    sources = {"down": f"rtsp://viewer:{PASSWORD}@127.0.0.1:{free_port()}/a", "gone": "absent.mp4", "yard": video}
    messages = []
    with pytest.raises(ValueError, match=r"down: .*gave up(.|\n)*absent.mp4"):
        messages.extend(vs.video.watch(sources, scene, give_up=0.4))
    down, gone, good = ([each for each in messages if each["source"] == name] for name in sources)
    assert [each["type"] for each in down + gone] == ["offline", "end"] * 2
    assert "refused" in down[0]["reason"] and "clock" in down[0]
    assert changes(good) == list(VISIT)
    assert PASSWORD not in str(messages)
    with pytest.raises(ValueError, match="several sources"):
        read_segments(messages)


def test_a_camera_whose_analysis_fails_is_taken_up_again(play, video, scene, monkeypatch):
    play(
        lambda shots: (
            shot._replace(frame=shot.frame._replace(image=None)) if shot.frame.time == 4 else shot for shot in shots
        )
    )
    monkeypatch.setattr(supervision, "LONGEST_RETRY", 0)
    with pytest.warns(UserWarning, match="^camera: "):
        messages = list(vs.video.watch({"camera": CAMERA, "file": video}, scene))
    own = [each for each in messages if each["source"] == "camera" and each["type"] != "start"]
    assert [each["type"] for each in own[:2]] == ["offline", "online"]
    assert changes(own) == list(VISIT)
    assert len(of_type(messages, "start")) == 2


def test_a_stop_during_a_stall_closes_the_visit_and_its_clip(play, scene, tmp_path):
    play(lambda shots: itertools.chain(itertools.islice(shots, 79), stall()))
    stop, messages, named = threading.Event(), [], dataclasses.replace(scene, names=("idle", "walk"))
    with watch_folder(tmp_path, 10**9) as store:
        for message in vs.video.watch(CAMERA, named, stop=stop, store=store):
            messages.append(message)
            if message.get("active"):
                stop.set()
    visit, closing, kept, end = messages[-4:]
    assert (visit["label"], closing["active"], closing["state"], end["type"]) == ("walk", 0, -1, "end")
    assert datetime.fromisoformat(visit["clock"]).timestamp() == pytest.approx(EPOCH + VISIT[0], abs=0.5)
    assert kept["clip"] == visit["clip"] and packets(kept["clip"])


def test_an_outage_closes_the_clip_and_is_closed_in_turn(play, scene, tmp_path):
    def script(shots):
        yield from itertools.islice(shots, 72)
        yield Outage("it stalled")
        yield from itertools.islice(shots, 40, None)

    play(script)
    kinds = [(each["type"], round(each["time"])) for each in watched(CAMERA, scene, tmp_path)]
    kinds = [each for each in kinds if each[0] in ("offline", "clip", "online")]
    assert kinds[:3] == [("offline", 14), ("clip", 6), ("online", 22)]


def test_a_visit_just_before_a_cut_has_its_evidence_at_once_and_is_told_once(play, scene, tmp_path):
    play(
        lambda shots: itertools.chain(
            itertools.islice(shots, 64), [Outage("it was cut")], itertools.islice(shots, 30, None)
        )
    )
    messages = watched(CAMERA, scene, tmp_path)
    kinds, (motion,) = [each["type"] for each in messages], of_type(messages, "motion")
    assert kinds.index("motion") < kinds.index("clip") < kinds.index("online")
    kept = of_type(messages, "clip")[0]
    assert kept["clip"] == motion["clip"] and kept["time"] < VISIT[0] < kept["end"]
    assert Path(motion["snapshot"]).is_file()
    assert kinds.count("burst") + sum(each.get("active", 0) for each in messages) == 1


def test_an_outage_is_no_time_to_learn_from():
    opening = Opening(60)
    for seconds in [*np.arange(50) / 5, *(700 + np.arange(260) / 5)]:
        opening.add(Observation(seconds, np.ones((1, 1)) * (seconds == 4)))
        assert opening.is_complete == (seconds > 749.9)


def test_motion_goes_on_while_a_scene_is_learnt_and_a_stop_does_not_wait(play, monkeypatch):
    learning, released, stop = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr(subjects.Camera, "learn", lambda *_: learning.set() or released.wait())

    def script(shots):
        yield from (shots := list(shots))
        assert learning.wait(60)
        yield from (shot._replace(frame=shot.frame._replace(time=shot.frame.time + SECONDS)) for shot in shots)
        yield from stall()

    play(script)
    try:
        messages = vs.video.watch(CAMERA, learn=5, stop=stop)
        motions = itertools.islice((round(each["time"]) for each in messages if each["type"] == "motion"), 2)
        assert list(motions) == [VISIT[0], SECONDS + VISIT[0]]
        stop.set()
        assert [each["type"] for each in messages] == ["end"]
    finally:
        released.set()


def test_a_quiet_opening_waits_for_a_visit_whose_evidence_and_scene_are_kept(video, tmp_path):
    messages = watched(video, None, tmp_path, learn=5)
    assert [each["type"] for each in messages[:4]] == ["start", "motion", "learnt", "breakpoint"]
    (start, motion, learnt, visit), (kept,) = messages[:4], of_type(messages, "clip")
    assert (start["time"], start["active"], changes(messages)) == (0, 0, list(VISIT))
    assert (visit["snapshot"], visit["clip"]) == (motion["snapshot"], motion["clip"])
    assert kept["time"] <= VISIT[0] - 5 and kept["end"] >= VISIT[1]
    copied, first = packets(visit["clip"]), round(5 * kept["time"])
    assert copied == packets(video)[first : first + len(copied)]
    assert (cv2.imread(visit["snapshot"])[70:100, :, 0] < 80).sum() > 300  # the walker
    assert learnt["scene"] == str(tmp_path / "yard" / "scene.vidstate")

    again = watched(video, None, tmp_path)
    assert not of_type(again, "learnt") and changes(again) == list(VISIT)
    assert of_type(again, "clip")[0]["clip"] != kept["clip"] and packets(kept["clip"]) == copied


@pytest.mark.parametrize(("learn", "learnt_at"), [(None, 899), (350, 409)])
def test_a_table_learns_from_its_opening_or_from_all_there_is(tmp_path, learn, learnt_at):
    path = write(tally(900, (300, 400, 0), (600, 700, 0)), tmp_path / "door.csv")
    messages = list(vs.video.watch(path, learn=learn))
    assert of_type(messages, "learnt")[0]["time"] == pytest.approx(learnt_at, abs=3)
    assert of_type(messages, "motion")[0]["time"] == pytest.approx(300, abs=3)
    np.testing.assert_allclose(changes(messages), [300, 400, 600, 700], atol=3)


def test_images_are_encoded_and_a_late_snapshot_is_decoded(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "POSE", 0.2)
    (tmp_path / "images").mkdir()
    for number, frame in enumerate(yard.frames(7, yard.walker(3, 7))):
        cv2.imwrite(str(tmp_path / "images" / f"{number}.bmp"), frame.image[..., ::-1])
    (motion,) = of_type(watched(tmp_path / "images", scene, tmp_path / "out", fps=5), "motion")
    assert [frame.time for frame in open_video(motion["clip"]).frames()] == pytest.approx(np.arange(35) / 5)
    assert np.flatnonzero(cv2.imread(motion["snapshot"])[75, :, 0] < 80).mean() == pytest.approx(16, abs=4)


def test_a_visit_that_never_ends_stays_within_the_limits(scene, tmp_path, monkeypatch):
    images = (frame.image for frame in yard.frames(16, yard.stander(2, 99, sway=8)))
    video = yard.record(tmp_path / "busy.mp4", images, 5, "keyint=5")
    limit, folder, used = video.stat().st_size // 2, tmp_path / "out", []
    real = clip.Clip.publish

    def publish(self):
        real(self)
        used.append(sum(path.stat().st_size for path in folder.glob("busy/*")))

    monkeypatch.setattr(clip.Clip, "publish", publish)
    clips = of_type(watched(video, scene, folder, limit), "clip")
    assert limit / 2 < max(used) <= limit
    assert [Path(clips[index]["clip"]).exists() for index in (0, -1)] == [False, True]
    assert all(later["time"] - earlier["end"] < 0.3 for earlier, later in itertools.pairwise(clips))


def test_the_backlog_is_bounded_and_begins_with_a_key_frame(video, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BYTES", most := video.stat().st_size // 4)
    held = backlog.Backlog()
    for shot in Shooter(lambda size: size, 5, keeps_packets=True).of_video(open_video(video)):
        for piece in shot.pieces:
            held.add(piece)
    kept = [piece.packet for run in held.since(0) for piece in run]
    assert kept[0].is_keyframe and sum(packet.size for packet in kept) <= most


def test_a_full_disk_costs_only_the_files(video, scene, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(clip.Copier, "write", full)
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.warns(UserWarning, match="No space") as warned:
        messages = watched(video, scene, tmp_path)
    assert changes(messages) == list(VISIT) and len(warned) == 1
    assert not any("clip" in each or "snapshot" in each for each in messages)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
