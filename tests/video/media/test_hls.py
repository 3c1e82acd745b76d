"""HLS from servers on loopback. Each frame's brightness gives its true time, and a segment lasts one second."""

import base64
import contextlib
import subprocess
import traceback
from urllib.parse import urljoin, urlsplit

import av
import numpy as np
import pytest

from tests.video.activities.stream_servers import PASSWORD, USER, http_server
from vidstate.video.media import hls, streams
from vidstate.video.media.shots import Shooter, Shot

RATE, SECONDS, SIDE, SHADE = 5, 10, 32, 5  # each frame is brighter than the last by SHADE
KEY = bytes(range(16))

pytestmark = pytest.mark.filterwarnings("ignore:.*(reconnecting|coming again)")


def film(folder, **options):
    """The files of a finished stream, by name."""
    options |= {"hls_time": "1", "hls_list_size": "0"}
    with av.open(str(folder / "index.m3u8"), "w", container_options=options) as target:
        stream = target.add_stream("libx264", RATE, {"g": str(RATE), "sc_threshold": "0"}, width=SIDE, height=SIDE)
        for index in range(RATE * SECONDS):
            picture = av.VideoFrame.from_ndarray(np.full((SIDE, SIDE, 3), SHADE * index, np.uint8))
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
    """The last is repeated."""
    waiting = list(answers)

    def answer(handler):
        given = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return given(handler) if callable(given) else given

    return answer


def read(url, timeout=20):
    """The frames' times, and their true ones."""
    news = streams.live_shots(url, "camera", Shooter(lambda size: size, RATE), timeout=timeout, give_up=30)
    frames = [shot.frame for shot in news if isinstance(shot, Shot)]
    return [frame.time for frame in frames], [round(frame.image.mean() / SHADE) / RATE for frame in frames]


def during(*seconds):
    return [(RATE * second + index) / RATE for second in seconds for index in range(RATE)]


def assert_plays(url, seconds=range(SECONDS), timeout=20):
    times, truth = read(url, timeout)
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
        assert_plays(url, seconds)


def test_a_playlist_that_stands_still_is_a_stall_and_nothing_is_repeated(files, recwarn):
    def playlist(_):
        return window(1, 10, finished=True) if any("stalled" in str(w.message) for w in recwarn) else window(0, 3)

    with serving(files | {"index.m3u8": playlist}) as url:
        assert_plays(url, timeout=1)


def test_a_segment_that_fails_is_fetched_again_and_a_missing_one_is_passed_over(files):
    def cut_short(handler):
        handler.begin(Content_Length=len(files["index4.ts"]))
        handler.wfile.write(files["index4.ts"][:300])

    with serving(files | {"index4.ts": in_turn(503, cut_short, files["index4.ts"]), "index7.ts": 404}) as url:
        assert_plays(url, [0, 1, 2, 3, 4, 5, 6, 8, 9])


def test_a_segment_that_always_fails_is_passed_over_once_its_playlist_is_finished(files):
    with serving(files | {"index4.ts": 500}) as url:
        assert_plays(url, [0, 1, 2, 3, 5, 6, 7, 8, 9])


def test_a_key_is_fetched_once_and_another_cipher_is_refused(encrypted):
    with serving(encrypted | {"key": in_turn(KEY, 403)}) as url:
        assert_plays(url)
    with serving(encrypted | {"index.m3u8": encrypted["index.m3u8"].replace(b"AES-128", b"SAMPLE-AES")}) as url:
        assert "other than AES-128" in refusal(url)


def test_a_stream_that_starts_over_is_followed(files):
    playlist = in_turn(window(4, 10), window(4, 10), window(0, 2), window(0, 2), window(0, 3, finished=True))
    with serving(files | {"index.m3u8": playlist}) as url:
        times, truth = read(url)
    assert truth == during(7, 8, 9, 0, 1, 2)
    assert np.all(np.diff(times) > 0)


@pytest.mark.parametrize("options", [{}, {"hls_flags": "single_file"}])
def test_fragmented_mp4_resumes(tmp_path, options):
    files = film(tmp_path, hls_segment_type="fmp4", **options)
    opening = b"#EXTINF".join(files["index.m3u8"].split(b"#EXTINF")[:4])
    with serving(files | {"index.m3u8": in_turn(opening, opening, 503, files["index.m3u8"])}) as url:
        assert_plays(url)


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
        assert_plays(url, [0])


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
