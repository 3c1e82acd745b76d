import shutil
import socket

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidstate.video.media.decoding import Decoder
from vidstate.video.media.encoding import write_video
from vidstate.video.media.frames import Outcome, as_frames, fit_size, open_video
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.proxy import copied_to_proxy, proxy_frames
from vidstate.video.media.read_ahead import read_ahead
from vidstate.video.media.scaling import Scaler
from vidstate.video.media.schedule import JITTER


def numbered(count, first=0):
    """Frames whose halves show the tens and the units of their number, as brightness."""
    for number in range(first, first + count):
        yield np.tile(np.repeat(np.uint8(divmod(number, 10)) * 20, 32)[:, None], (48, 1, 3))


def numbers_of(frames):
    return [10 * round(frame.image[9, 9, 1] / 20) + round(frame.image[9, -9, 1] / 20) for frame in frames]


def encode(path, images, rate=10, x264="bframes=2:b-adapt=0:keyint=10:qp=1"):
    """With reordered frames, and a key frame every second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"x264-params": x264})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))
    return path


@pytest.fixture(scope="module", params=["mp4", "mkv", "ts", "avi", "h264"])
def counter(request, tmp_path_factory):
    """Twelve seconds in which each frame's brightness gives its number."""
    return open_video(encode(tmp_path_factory.mktemp("counter") / f"counter.{request.param}", numbered(120)))


def test_every_frame_comes_at_its_time(counter):
    frames = list(counter.frames())
    assert numbers_of(frames) == list(range(120))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(120) / 10, atol=1e-3)


@given(st.lists(st.tuples(st.integers(0, 125), st.integers(1, 20)), min_size=1, max_size=3))
def test_spans_give_the_frames_that_a_whole_pass_would(counter, runs):
    spans = sorted((first / 10 - 0.05, (first + count) / 10 - 0.05) for first, count in runs)
    expected = sorted({number for first, count in runs for number in range(first, min(first + count, 120))})
    frames = list(counter.frames(spans=spans))
    assert numbers_of(frames) == expected
    np.testing.assert_allclose([frame.time for frame in frames], np.divide(expected, 10), atol=1e-3)


@pytest.mark.parametrize("rate", [2, 3.5, 5])
def test_a_lower_rate_gives_the_first_frame_of_each_interval_unchanged(counter, rate):
    whole, outcome = list(counter.frames((32, 24))), Outcome()
    _, firsts = np.unique(np.floor(np.arange(120) / 10 * rate + JITTER + 1e-9), return_index=True)
    frames = list(counter.frames((32, 24), rate=rate, outcome=outcome))
    assert [frame.time for frame in frames] == [whole[index].time for index in firsts]
    np.testing.assert_array_equal([frame.image for frame in frames], [whole[index].image for index in firsts])
    assert (outcome.end, outcome.damage) == (pytest.approx(12, abs=1e-3), None)


@pytest.mark.parametrize("suffix", ["mp4", "ts"])
@pytest.mark.parametrize("x264", ["bframes=0", "open-gop=1:b-adapt=0", "intra-refresh=1"])
def test_no_frame_is_left_out_that_a_wanted_one_is_predicted_from(tmp_path, suffix, x264):
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    images = (np.roll(noise, number, axis=1) for number in range(300))
    path = encode(tmp_path / f"a.{suffix}", images, x264=f"keyint=10:scenecut=0:{x264}")
    with av.open(str(path)) as container:
        whole = np.array([Scaler((64, 48)).image(picture) for picture in container.decode(video=0)])
    video = open_video(path)
    np.testing.assert_array_equal([frame.image for frame in video.frames(rate=1)], whole[[0, *range(8, 300, 10)]])
    frames = list(video.frames(spans=[(14, 14.25), (27.85, 28.15)]))
    np.testing.assert_array_equal([frame.image for frame in frames], whole[[140, 141, 142, 279, 280, 281]])


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv444p"])
@pytest.mark.parametrize("colorspace", ["ITU601", "ITU709"])
def test_a_large_picture_keeps_its_colours_when_scaled_and_in_a_proxy(tmp_path, layout, colorspace):
    image = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8).repeat(360, axis=0).repeat(420, axis=1)
    picture = av.VideoFrame.from_ndarray(image, "rgb24").reformat(
        format=layout, dst_colorspace=colorspace, dst_color_range="JPEG" if layout == "yuvj420p" else "MPEG"
    )
    ((_, passed),) = copied_to_proxy(iter([(7.0, picture)]), tmp_path / "proxy.mp4", (1680, 1080))
    ((time, copy),) = proxy_frames(tmp_path / "proxy.mp4", np.array([7.0]), (120, 90), [(6, 8)])
    assert time == 7
    np.testing.assert_array_equal(Scaler((120, 90)).image(passed), Scaler((120, 90)).image(picture))
    for scaled in Scaler((120, 90)).image(picture), copy:
        np.testing.assert_allclose(scaled[15::30, 15::30], image[::360, ::420], atol=6)


def test_reading_ahead_passes_on_an_error_and_closes_its_source():
    closed = []

    def source(count):
        try:
            yield from range(count)
            raise ValueError("damaged")
        finally:
            closed.append(count)

    seen = []
    with pytest.raises(ValueError, match="damaged"):
        seen.extend(read_ahead(source(20)))
    endless = read_ahead(source(10**9))
    assert next(endless) == 0
    endless.close()
    assert (seen, closed) == (list(range(20)), [20, 10**9])


def test_time_runs_on_where_the_recorders_clock_restarts(tmp_path):
    parts = [encode(tmp_path / f"{first}.ts", numbered(40, first)).read_bytes() for first in (0, 40)]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    with av.open(str(tmp_path / "both.ts")) as container:
        frames = list(as_frames(Decoder(container, live=True).pictures(), (64, 48)))
    assert numbers_of(frames) == list(range(80))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(80) / 10, atol=1e-3)


@pytest.mark.parametrize("name", ["rotated.mp4", "anamorphic.mp4", "size-changes.ts", "ten-bit.mp4"])
def test_pictures_are_upright_and_in_shape(shared_data, name):
    def last(name):
        return list(open_video(shared_data / "video-forms" / name).frames(spans=[(30, 30.05)]))[-1].image

    assert np.abs(last(name).astype(int) - last("h264.mp4")).mean() < 6


def test_a_folders_clutter_and_a_broken_image_are_left_out(tmp_path):
    for number, image in enumerate(numbered(12, 1), 1):
        cv2.imwrite(str(tmp_path / f"{number}.PNG"), image)
    (tmp_path / "Thumbs.db").write_bytes(b"x")
    (tmp_path / "._1.png").write_bytes(b"x")
    assert numbers_of(open_video(tmp_path, 4).frames()) == list(range(1, 13))
    (tmp_path / "1.PNG").write_bytes(b"broken")
    with pytest.warns(UserWarning, match="1.PNG"):
        assert [frame.time for frame in open_video(tmp_path, 4).frames()] == [n / 4 for n in range(1, 12)]


def test_a_name_is_not_a_protocol_or_a_pattern(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("12:30 [a] 100%.mp4", numbered(5), 5)
    assert len(list(open_video("12:30 [a] 100%.mp4").frames())) == 5


def test_a_playlist_cannot_reach_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        with pytest.raises(ValueError, match="not a video"):
            open_video(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_missing_path_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"nowhere\.mp4: .*no such file"):
        open_video(tmp_path / "nowhere.mp4")
    with pytest.raises(ValueError, match=f"{tmp_path.name}: .*no images"):
        open_video(tmp_path)


def test_frames_past_the_limit_are_refused_with_their_size(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W20000 H30000 F25:1 Ip A1:1 C420\nFRAME\n")
    with pytest.raises(ValueError, match=r"20000×30000.*16,384"):
        open_video(tmp_path / "huge.y4m")
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((2, 16_385), np.uint8))
    with pytest.raises(ValueError, match=r"16385×2.*16,384"):
        open_video(tmp_path)
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((2, 16_384), np.uint8))
    assert open_video(tmp_path).size == (16_384, 2)


def test_a_matroska_file_cut_short_says_so(tmp_path):
    whole = encode(tmp_path / "whole.mkv", numbered(120))
    with shutil.copy(whole, tmp_path / "cut.mkv").open("r+b") as cut:
        cut.truncate(whole.stat().st_size * 2 // 3)
    with pytest.warns(UserWarning, match="cut short"):
        assert 10 < len(list(open_video(tmp_path / "cut.mkv").frames())) < 100


@given(st.integers(1, 8000), st.integers(1, 8000))
def test_fitted_sizes_are_even_and_never_much_larger(width, height):
    fitted = fit_size((width, height), 76_800)
    assert all(side % 2 == 0 and 2 <= side <= given + 1 for side, given in zip(fitted, (width, height), strict=True))
    assert (fitted[0] - 2) * (fitted[1] - 2) <= 76_800


def test_opencvs_threads_come_back_only_when_the_last_of_two_overlapping_tasks_ends():
    def task():
        with single_threaded:
            yield cv2.getNumThreads()

    usual, first, second = cv2.getNumThreads(), task(), task()
    cv2.setNumThreads(3)
    seen = [next(first), next(second)]
    for ending in first, second:
        ending.close()
        seen.append(cv2.getNumThreads())
    cv2.setNumThreads(usual)
    assert seen == [1, 1, 1, 3]
