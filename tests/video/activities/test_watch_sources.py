"""`watch` on files, pipes and streams. The yard has one visit of 4 s in every 10 s."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
import traceback

import av
import numpy as np
import pytest

import vidstate as vs
from tests.video.activities import yard
from tests.video.activities.stream_servers import PASSWORD, MediaServer, free_port, http_server
from vidstate.video.media import streams
from vidstate.video.media.encoding import jpeg
from vidstate.video.media.frames import open_video
from vidstate.video.media.shots import Shooter
from vidstate.video.media.streams import Outage, live_shots, public_name

PERIOD, VISIT = 10, 4
CHANGES = [4, 8, 14, 18, 24, 28]
WALKERS = [yard.walker(start, start + VISIT) for start in CHANGES[::2]]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    images = (frame.image for frame in yard.frames(3 * PERIOD, *WALKERS))
    return yard.record(tmp_path_factory.mktemp("yard") / "yard.mp4", images, 5, "keyint=5:bframes=0")


@pytest.fixture(scope="module")
def scene():
    times = np.arange(150) / 5
    counts = vs.video.Counts(times, (times[:, None] % PERIOD >= 6) * 1.0, ("class_1",), 30.0)
    front_end = vs.video.FrontEnd.for_camera((yard.WIDTH, yard.HEIGHT))
    return vs.video.Scene(vs.video.learn_segmenter([counts], time_scale=1.0), front_end)


@pytest.fixture(scope="module")
def transport_stream(video):
    with av.open(video) as source, av.open(video.with_suffix(".ts"), "w") as target:
        stream = target.add_stream("libx264", 5, {"g": "5"}, width=yard.WIDTH, height=yard.HEIGHT)
        for picture in [*source.decode(video=0), None]:
            target.mux(stream.encode(picture))
    return video.with_suffix(".ts").read_bytes()


@pytest.fixture
def server(program, tmp_path):
    return MediaServer(program("mediamtx"), tmp_path)


@pytest.fixture
def command(scene, tmp_path):
    vs.save(scene, tmp_path / "scene.vidstate")
    processes = []

    def start(source, *options):
        arguments = [
            sys.executable,
            "-m",
            "vidstate",
            "watch",
            source,
            "--scene",
            tmp_path / "scene.vidstate",
            *options,
        ]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        processes.append(subprocess.Popen(arguments, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def breakpoints(messages):
    return (message for message in messages if message["type"] == "breakpoint")


def times(messages):
    return [message["time"] for message in breakpoints(messages)]


def assert_sees_a_visit(messages):
    """The first whole visit after any that was under way. Returns when it began."""
    changes = itertools.dropwhile(lambda message: message["active"], breakpoints(messages))
    _, start, end = itertools.islice(changes, 3)
    assert (start["active"], end["active"]) == (1, 0)
    assert end["time"] - start["time"] == pytest.approx(VISIT, abs=1)
    return start["time"]


def test_a_file(video, scene):
    messages = list(vs.video.watch(video, scene))
    np.testing.assert_allclose(times(messages), CHANGES, atol=0.7)
    assert [messages[0]["type"], messages[-1]["type"]] == ["start", "end"]
    assert all(0 <= message["reported"] - message["time"] < 5 for message in messages)
    assert all(message["source"] == "yard" and "clock" not in message for message in messages)


@pytest.mark.parametrize(("scheme", "rate"), [("rtsp", 50), ("http", 20)])
def test_a_real_server(server, video, scene, scheme, rate):
    with server.running(video, rate):
        assert_sees_a_visit(vs.video.watch(server.url(scheme), scene, give_up=30))


def test_it_carries_on_after_the_server_restarts(server, video, scene, recwarn):
    messages = vs.video.watch(server.url("rtsp"), scene, give_up=60)
    with server.running(video, 50):
        before = assert_sees_a_visit(messages)
    with server.running(video, 50):
        later = itertools.dropwhile(lambda _: "coming again" not in str([w.message for w in recwarn]), messages)
        assert assert_sees_a_visit(later) > before + PERIOD
    said = str([warning.message for warning in recwarn])
    assert "reconnecting" in said
    assert PASSWORD not in said


def test_the_command_reports_a_stall_and_gives_up_without_showing_the_password(server, video, command):
    with server.running(video, 25) as process:
        watcher = command(server.url("rtsp"), "--timeout", "2", "--give-up", "2")
        assert "clock" in json.loads(watcher.stdout.readline())
        process.send_signal(signal.SIGSTOP)
        output, errors = watcher.communicate(timeout=90)
    assert watcher.returncode == 1
    assert f"error: rtsp://127.0.0.1:{server.rtsp_port}: " in errors
    assert "gave up" in errors
    assert '"offline"' in output
    assert PASSWORD not in output + errors
    assert "Traceback" not in errors


def test_sigterm_closes_the_clips_of_several_cameras_and_exits_well(server, video, command, tmp_path):
    with server.running(video, 25):
        watcher = command(f"yard={server.url('rtsp')}", server.url("rtsp", path="down"), "-o", tmp_path / "visits")
        lines = (json.loads(line) for line in watcher.stdout)
        messages = list(itertools.takewhile(lambda message: "clip" not in message, lines))
        watcher.terminate()
        messages += lines
    assert watcher.wait(timeout=60) == 0
    ends, down = {each["source"] for each in messages if each["type"] == "end"}, f"127.0.0.1-{server.rtsp_port}"
    assert ends == {"yard", down}
    assert [each["source"] for each in messages if each["type"] == "offline"] == [down]
    clip = next(each["clip"] for each in messages if each["type"] == "clip")
    assert len(list(open_video(clip).frames())) > 5
    assert PASSWORD not in str(messages) + watcher.stderr.read()


def test_a_wrong_password_is_refused_and_not_shown(server, video, scene):
    url = server.url("rtsp", password=f"not-{PASSWORD}")
    with server.running(video, 5), pytest.raises(ConnectionError, match="401") as refusal:
        next(vs.video.watch(url, scene))
    assert PASSWORD not in "".join(traceback.format_exception(refusal.value))


def test_nothing_listening_is_an_error_at_once(scene):
    with pytest.raises(ConnectionError, match="refused"):
        next(vs.video.watch(f"rtsp://127.0.0.1:{free_port()}/camera", scene))


def test_a_recording_over_http_resumes_after_a_stall_and_ends(tmp_path, scene):
    content = yard.film(tmp_path / "indexed.mp4", 3 * PERIOD, *WALKERS).read_bytes()

    def respond(handler, request):
        handler.begin(Content_Length=len(content))
        handler.wfile.write(content if request else content[: len(content) // 2])
        time.sleep(0 if request else 3)

    with http_server(respond) as url, pytest.warns(UserWarning, match="reconnecting|again"):
        np.testing.assert_allclose(times(vs.video.watch(url, scene, timeout=1)), CHANGES, atol=0.7)


def test_bad_packets_are_passed_over(transport_stream, scene):
    damaged = bytearray(transport_stream)
    damaged[len(damaged) // 3 : len(damaged) // 3 + 700] = np.random.default_rng(0).bytes(700)

    def respond(handler, request):
        handler.begin()
        handler.wfile.write(damaged)

    found = []
    with http_server(respond) as url, pytest.raises(ConnectionError, match="gave up"):
        found.extend(vs.video.watch(url, scene, give_up=0))
    np.testing.assert_allclose(times(found)[-3:], CHANGES[-3:], atol=0.7)


@pytest.mark.filterwarnings("ignore:.*reconnecting")
def test_a_stall_is_one_outage_with_no_frame_in_it(transport_stream):
    over = threading.Event()

    def respond(handler, request):
        handler.begin()
        handler.wfile.write(b"" if request else transport_stream[: len(transport_stream) // 2])
        over.wait(3)

    news = []
    with http_server(respond) as url, pytest.raises(ConnectionError, match="stalled for 1 s; gave up"):
        news.extend(live_shots(url, "camera", Shooter(lambda size: size, 5), timeout=1, give_up=1.5))
    over.set()
    *shots, outage = filter(None, news)
    assert isinstance(outage, Outage)
    assert max(np.diff([shot.arrival for shot in shots])) < 1


@pytest.mark.filterwarnings("ignore:.*(reconnecting|coming again)")
@pytest.mark.parametrize(("card", "is_patient"), [(1, False), (1, True), (0, True)])
def test_a_camera_that_shows_a_card_while_it_starts_is_not_over(transport_stream, monkeypatch, card, is_patient):
    monkeypatch.setattr(streams, "FIRST_RETRY", 0.01)
    picture, requests = jpeg(np.zeros((yard.HEIGHT, yard.WIDTH, 3), np.uint8)), []

    def respond(handler, request):
        requests.append(request)
        handler.begin(**{"Content_Length": len(picture)} if request == card else {})
        handler.wfile.write(picture if request == card else transport_stream[: len(transport_stream) // 8])

    with http_server(respond) as url:
        news = live_shots(url, "camera", Shooter(lambda size: size, 5), timeout=20, give_up=30, is_patient=is_patient)
        later = itertools.dropwhile(lambda item: not isinstance(item, Outage), filter(None, news))
        shot = next(item for item in later if not isinstance(item, Outage))
        news.close()
    assert shot.arrival and shot.frame.image.any() and len(requests) > card + 1


@pytest.mark.filterwarnings("ignore:.*reconnecting")
def test_motion_jpeg_is_timed_on_arrival():
    pictures = [jpeg(frame.image) for frame in yard.frames(3.2, yard.walker(1, 4))]

    def respond(handler, request):
        handler.begin(Content_Type="multipart/x-mixed-replace; boundary=frame")
        began = time.monotonic()
        for index, picture in enumerate(pictures):
            time.sleep(max(began + index / 5 - time.monotonic(), 0))
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            handler.wfile.write(head.encode() + picture + b"\r\n")

    with http_server(respond) as url:
        found = {message["type"]: message["time"] for message in itertools.islice(vs.video.watch(url), 2)}
    assert found["offline"] - found["motion"] == pytest.approx(2, abs=1)  # at the nominal 25 a second, it would be 0.4


def test_lines_come_as_rows_arrive_and_a_closed_pipe_ends_it_quietly(command):
    watcher = command("-")
    watcher.stdin.write("time,class_1\n" + "".join(f"{row / 5},{int(row >= 200)}\n" for row in range(300)))
    watcher.stdin.flush()
    assert times(json.loads(watcher.stdout.readline()) for _ in range(2)) == [40]
    watcher.stdout.close()
    assert watcher.wait(timeout=30) == 0
    assert watcher.stderr.read() == ""


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:pw@camera:554/live", "rtsp://camera:554"),
        ("rtsp://admin:p@w@[::1]/live", "rtsp://[::1]"),
        ("rtsp://admin:12/pw#@camera/live", "the rtsp stream"),
        ("rtsp://admin:pw", "the rtsp stream"),
        ("rtsp://camera/user=admin&password=pw", "rtsp://camera"),
        ("http://camera/video?pwd=p@w", "the http stream"),
        ("rtsp:/admin:pw@camera", "the source"),
        ("night.mp4", "night.mp4"),
        ("/dev/video7", "/dev/video7"),
    ],
)
def test_names_hold_no_password(source, shown):
    assert public_name(source) == shown


@pytest.mark.parametrize(
    "form",
    [
        " rtsp://127.0.0.1:1/{}",
        '"rtsp://127.0.0.1:1/{}"',
        "rtsp:/127.0.0.1/{}",
        "127.0.0.1/live/{}",
        "127.0.0.1/{}/live.mp4",
        "127.0.0.1/live/{}.csv",
        "{}",
        pytest.param("http://127.0.0.1:1/{}?token=" + 5000 * "x", id="long"),
    ],
)
def test_a_mistyped_or_long_address_is_never_shown(scene, recwarn, form):
    address, messages = form.format(PASSWORD), []
    for sources in (address, [address, f"door={address}"]):
        with pytest.raises((ValueError, ConnectionError), match=r"well-formed URL|127.0.0.1.1: ") as refusal:
            messages.extend(vs.video.watch(sources, scene, give_up=0))
        messages += traceback.format_exception(refusal.value)
    assert PASSWORD not in str(messages) + str([warning.message for warning in recwarn])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("absent.mp4", "absent.mp4: there is no such"),
        ("ftp://127.0.0.1/a", "must begin with"),
        (987, "987: No such"),
        ("absent.csv", "absent.csv: there is no such"),
        ("door=", "door has an empty address"),
        ("", "empty address"),
    ],
)
def test_bad_sources(scene, source, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        next(vs.video.watch(source, scene))
