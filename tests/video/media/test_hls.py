"""HLS from servers on loopback. Each frame's brightness gives its true time, and a segment lasts one second."""

import base64
import contextlib
import itertools
import subprocess
import sys
import time
import traceback
import warnings
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import av
import numpy as np
import pytest

from tests.video.activities.stream_servers import PASSWORD, USER, http_server
from vidstate.video.activities.watching.reporter import Reporter
from vidstate.video.media import hls, streams
from vidstate.video.media.shots import Shooter, Shot

RATE, SECONDS, SIDE, SHADE = 5, 10, 32, 5  # each frame is brighter than the last by SHADE
KEY = bytes(range(16))

pytestmark = pytest.mark.filterwarnings("ignore:.*(reconnecting|coming again|could not be had|never came)")


def film(folder, side=SIDE, **options):
    """The files of a finished stream, by name."""
    options |= {"hls_time": "1", "hls_list_size": "0"}
    with av.open(str(folder / "index.m3u8"), "w", container_options=options) as target:
        stream = target.add_stream("libx264", RATE, {"g": str(RATE), "sc_threshold": "0"}, width=side, height=side)
        for index in range(RATE * SECONDS):
            picture = av.VideoFrame.from_ndarray(np.full((side, side, 3), SHADE * index, np.uint8))
            picture.pts = index
            target.mux(stream.encode(picture))
        target.mux(stream.encode())
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return film(tmp_path_factory.mktemp("hls"))


@pytest.fixture(scope="module")
def encrypted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encrypted")
    (folder / "key").write_bytes(KEY)
    (folder / "key_info").write_text(f"key\n{folder / 'key'}\n{'12' * 16}\n")
    return film(folder, hls_key_info_file=str(folder / "key_info"))


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two that sign themselves."""
    paths = [tmp_path_factory.mktemp("tls") / "camera.pem" for _ in range(2)]
    for path in paths:
        request = (
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -addext subjectAltName=IP:127.0.0.1"
        )
        names = ["-subj", f"/CN={path.parent.name}", "-out", path, "-keyout", path.with_suffix(".key")]
        subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True, timeout=60)
    return paths


@pytest.fixture(autouse=True)
def prompt_retries(monkeypatch):
    monkeypatch.setattr(streams, "FIRST_RETRY", 0.02)
    monkeypatch.setattr(hls, "LONGEST_RELOAD", 0.1)


def window(first, stop, finished=False):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
    lines += [f"#EXTINF:1,\nindex{number}.ts" for number in range(first, stop)]
    return "\n".join(lines + ["#EXT-X-ENDLIST"] * finished).encode() + b"\n"


def master(variant):
    sound = '#EXT-X-STREAM-INF:BANDWIDTH=1,CODECS="mp4a.40.2"\nsound.m3u8'
    return f"#EXTM3U\n{sound}\n#EXT-X-STREAM-INF:BANDWIDTH=9\n{variant}\n".encode()


@contextlib.contextmanager
def serving(files, certificate=None):
    """Yield the address of index.m3u8. Bytes are sent, text redirects, a number is a status; a function gives one."""

    def respond(handler, _):
        answer = files.get(urlsplit(handler.path).path[1:], 404)
        answer = answer(handler) if callable(answer) else answer
        if isinstance(answer, bytes):
            handler.begin(Content_Length=len(answer))
            handler.wfile.write(answer)
        elif isinstance(answer, str):
            handler.begin(302, Location=answer, Content_Length=0)
        elif answer:
            handler.begin(answer, Content_Length=0, WWW_Authenticate='Basic realm="camera"')

    with http_server(respond, certificate) as url:
        yield urljoin(url, f"index.m3u8?key={PASSWORD}")


def in_turn(*answers):
    """The last is repeated. A source's own address is first asked once to see what it is."""
    waiting = list(answers)

    def answer(handler):
        given = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return given(handler) if callable(given) else given

    return answer


def follow(url, timeout=20, **options):
    shooter = Shooter(lambda size: size, RATE)
    return filter(None, streams.live_shots(url, "camera", shooter, timeout=timeout, give_up=30, **options))


def read(url, timeout=20):
    """The frames' times, their true ones, and the whole second at which each outage began."""
    frames, outages = [], set()
    for news in follow(url, timeout):
        if isinstance(news, Shot):
            frames.append(news.frame)
        else:
            outages.add(round(frames[-1].time) if frames else 0)
    return [frame.time for frame in frames], [round(frame.image.mean() / SHADE) / RATE for frame in frames], outages


def during(*seconds):
    return [(RATE * second + index) / RATE for second in seconds for index in range(RATE)]


def assert_plays(url, seconds=range(SECONDS), timeout=20, outages=()):
    times, truth, began = read(url, timeout)
    assert began == set(outages)
    assert truth == during(*seconds)
    np.testing.assert_allclose(times, truth, atol=1e-3)


def refusal(url):
    with pytest.raises(ConnectionError) as caught:
        read(url)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert "index" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(("returns_at", "seconds"), [(1, range(10)), (6, [0, 1, 2, 6, 7, 8, 9])])
def test_a_live_playlist_loses_only_what_left_it_during_an_outage(files, returns_at, seconds):
    later = window(returns_at, returns_at + 3), window(returns_at, 10, finished=True)
    playlist = in_turn(window(0, 3), window(0, 3), 503, 503, *later)
    with serving(files | {"index.m3u8": playlist}) as url, pytest.warns(UserWarning, match="503|again"):
        assert_plays(url, seconds, outages=[3])


def test_a_playlist_that_stands_still_is_a_stall_and_nothing_is_repeated(files, recwarn):
    def playlist(_):
        return window(1, 10, finished=True) if any("stalled" in str(w.message) for w in recwarn) else window(0, 3)

    with serving(files | {"index.m3u8": playlist}) as url:
        assert_plays(url, timeout=1, outages=[3])


def test_a_segment_that_fails_is_fetched_again_and_a_missing_one_is_passed_over(files):
    def cut_short(handler):
        handler.begin(Content_Length=len(files["index4.ts"]))
        handler.wfile.write(files["index4.ts"][:300])

    with serving(files | {"index4.ts": in_turn(503, cut_short, files["index4.ts"]), "index7.ts": 404}) as url:
        assert_plays(url, [0, 1, 2, 3, 4, 5, 6, 8, 9], outages=[4, 7])


@pytest.mark.parametrize("answer", [404, 500, b"", bytes(2000)], ids=["missing", "failing", "empty", "blank"])
@pytest.mark.parametrize("is_live", [False, True])
def test_bad_segments_are_passed_over_as_an_outage(files, answer, is_live):
    def last(_):
        served["index.m3u8"] = window(0, 10, finished=True)
        return files["index9.ts"]

    playlist = in_turn(window(0, 3), window(0, 3), window(0, 10)) if is_live else window(0, 10, finished=True)
    served = files | {"index.m3u8": playlist, "index4.ts": answer, "index5.ts": answer, "index9.ts": last}
    with serving(served) as url, pytest.warns(UserWarning, match="2 of its segments|never came|again|reconnecting"):
        assert_plays(url, [0, 1, 2, 3, 6, 7, 8, 9], outages=[4])


def test_the_missing_end_of_a_finished_playlist_is_an_outage(files, recwarn):
    with serving(files | {f"index{number}.ts": 404 for number in range(4, 10)}) as url:
        assert_plays(url, range(4), outages=[4])
    assert "6 of its segments" in str(recwarn.list[-1].message)


@pytest.mark.parametrize("expiring", ["index", "key"])
def test_the_master_is_asked_again_when_a_session_expires(encrypted, expiring):
    whole = encrypted["index.m3u8"].replace(b"#EXT-X-ENDLIST", b"")
    opening = b"#EXTINF".join(whole.split(b"#EXTINF")[:4])
    served = {f"{session}/{name}": content for session in ("old", "new") for name, content in encrypted.items()}
    served["index.m3u8"] = in_turn(*[master("old/index.m3u8")] * 2, master("new/index.m3u8"))
    served["old/index.m3u8"] = in_turn(opening, whole.replace(expiring.encode(), b"expired"))
    with serving(served) as url:
        assert_plays(url, outages=[3])


def test_among_several_sources_a_live_playlist_that_ends_is_awaited(files):
    ended = window(0, 3, finished=True)
    with serving(files | {"index.m3u8": in_turn(window(0, 3), window(0, 3), ended, ended, window(0, 10))}) as url:
        news = list(itertools.islice(follow(url, is_patient=True), 3 * RATE + 2))
    assert news[-2] == streams.Outage("the stream ended") and news[-1].frame.time == pytest.approx(3)


@pytest.mark.parametrize("mark", [b"", b"#EXT-X-DISCONTINUITY\n"])
def test_a_new_header_is_decoded_afresh_with_no_outage(tmp_path_factory, mark):
    small, large = (film(tmp_path_factory.mktemp("fmp4"), side, hls_segment_type="fmp4") for side in (SIDE, 2 * SIDE))
    parts = small["index.m3u8"].split(b"#EXTINF")
    parts[4] += mark + b'#EXT-X-MAP:URI="large.mp4"\n'
    served = large | {name: small[name] for name in ["init.mp4", *(f"index{number}.m4s" for number in range(4))]}
    with serving(served | {"index.m3u8": b"#EXTINF".join(parts), "large.mp4": large["init.mp4"]}) as url:
        assert_plays(url)


def test_the_backlog_after_an_outage_keeps_its_true_clock(files, monkeypatch):
    now = [1e9]

    def at(second):
        return lambda _: now.append(1e9 + second) or window(0, int(second), finished=second > 10)

    monkeypatch.setattr(hls, "time", SimpleNamespace(time=lambda: now[-1], monotonic=time.monotonic, sleep=time.sleep))
    reporter, errors = Reporter("camera", True, lambda message: None), []
    with serving(files | {"index.m3u8": in_turn(at(3), at(3), 503, at(10.9))}) as url:
        for news in follow(url):
            if isinstance(news, Shot):
                reporter.hear(news.frame.time, news.arrival)
                errors.append(reporter.clock.at(news.frame.time).timestamp() - 1e9 - news.frame.time)
            else:
                reporter.offline(news.reason)
    np.testing.assert_allclose(errors[3 * RATE - 1 :], 1 / RATE, atol=0.05)


def test_each_outage_is_warned_of_and_none_is_remembered(files):
    with serving(files | {"index2.ts": 404, "index6.ts": 404}) as url, warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("default")
        read(url)
    assert sum("coming again" in str(each.message) for each in said) == 2
    assert not any(
        "camera: " in str(vars(module).get("__warningregistry__")) for module in (streams, sys.modules[__name__])
    )


def test_a_key_is_fetched_once_and_another_cipher_is_refused(encrypted):
    with serving(encrypted | {"key": in_turn(KEY, 403)}) as url:
        assert_plays(url)
    with serving(encrypted | {"index.m3u8": encrypted["index.m3u8"].replace(b"AES-128", b"SAMPLE-AES")}) as url:
        assert "other than AES-128" in refusal(url)


def test_a_stream_that_starts_over_is_followed(files):
    playlist = in_turn(window(4, 10), window(4, 10), window(0, 2), window(0, 2), window(0, 3, finished=True))
    with serving(files | {"index.m3u8": playlist}) as url:
        times, truth, _ = read(url)
    assert truth == during(7, 8, 9, 0, 1, 2)
    assert np.all(np.diff(times) > 0)


@pytest.mark.parametrize("options", [{}, {"hls_flags": "single_file"}])
def test_fragmented_mp4_resumes(tmp_path, options):
    files = film(tmp_path, hls_segment_type="fmp4", **options)
    opening = b"#EXTINF".join(files["index.m3u8"].split(b"#EXTINF")[:4])
    with serving(files | {"index.m3u8": in_turn(opening, opening, 503, files["index.m3u8"])}) as url:
        assert_plays(url, outages=[3])


def test_names_are_relative_to_a_redirection_and_get_the_password(files):
    expected = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    def guarded(content):
        return lambda handler: content if handler.headers["Authorization"] == expected else 401

    moved = {f"moved/{name}": guarded(content) for name, content in files.items()}
    with serving(moved | {"index.m3u8": "/moved/index.m3u8"}) as url:
        assert_plays(url)


def test_digest_authentication_outlasts_a_run_of_failures(files):
    answer = in_turn(*[404] * 7, files["index0.ts"])

    def guarded(handler):
        if f'Digest username="{USER}"' in handler.headers.get("Authorization", ""):
            return answer(handler)
        return handler.begin(401, Content_Length=0, WWW_Authenticate='Digest realm="camera", nonce="1", qop="auth"')

    segments = {f"index{number}.ts": guarded for number in range(8)}
    with serving(segments | {"index.m3u8": window(0, 8, finished=True)}) as url:
        assert_plays(url, [0], outages=[0])


def pointing(files, kind, elsewhere):
    """The same stream, with one kind of thing on another server."""
    playlist = files["index.m3u8"]
    return (
        files
        | {
            "segments": {"index.m3u8": playlist.replace(b"\nindex", f"\n{urljoin(elsewhere, 'index')}".encode())},
            "variant": {"index.m3u8": master(elsewhere)},
            "key": {"index.m3u8": playlist.replace(b'"key"', f'"{urljoin(elsewhere, "key")}"'.encode())},
            "redirected key": {"key": urljoin(elsewhere, "key").replace(f"{USER}:{PASSWORD}@", "")},
            "redirected playlist": {"index.m3u8": elsewhere.replace(f"{USER}:{PASSWORD}@", "")},
        }[kind]
    )


@pytest.mark.parametrize("kind", ["segments", "variant", "key", "redirected key", "redirected playlist"])
@pytest.mark.parametrize("is_trusted", [True, False])
def test_every_certificate_is_verified(encrypted, certificates, monkeypatch, kind, is_trusted):
    trusted, untrusted = certificates
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    with (
        serving(encrypted, trusted if is_trusted else untrusted) as elsewhere,
        serving(pointing(encrypted, kind, elsewhere), trusted) as url,
    ):
        if is_trusted:
            assert_plays(url)
        else:
            assert "SSL_CERT_FILE" in refusal(url)


def test_a_file_cannot_be_redirected_to_an_untrusted_server(files, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates[0]))
    with (
        serving(files, certificates[1]) as elsewhere,
        serving({"index0.ts": urljoin(elsewhere, "index0.ts")}, certificates[0]) as url,
    ):
        assert "SSL_CERT_FILE" in refusal(urljoin(url, "index0.ts"))


@pytest.mark.parametrize("route", ["named", "redirected", "nested"])
def test_a_playlist_cannot_name_a_local_file(files, tmp_path, route):
    (tmp_path / "index0.ts").write_bytes(files["index0.ts"])
    local, playlist = (tmp_path / "index0.ts").as_uri(), window(0, 1, finished=True)
    naming = playlist.replace(b"index0.ts", local.encode())
    served = {
        "index.m3u8": naming if route == "named" else playlist,
        "index0.ts": naming if route == "nested" else local,
    }
    with serving(served) as url:
        refusal(url)
