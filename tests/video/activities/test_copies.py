"""Copied clips, against the packets and the pictures of their sources."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.video.activities import yard
from vidstate.video.activities.review.copies import copy_clips
from vidstate.video.media.frames import open_video

FPS, SAMPLES = 10, 8000


def record(path, codec="libx264", sound="aac", seconds=12, first=0, width=64, turn=0):
    """A key frame every two seconds. Each frame's grey tells its number, and a tone sounds from 6 s to 7 s."""
    with av.open(str(path), "w") as container:
        options = {"g": "20", "sc_threshold": "0" if codec == "libx264" else "1000000000"}
        picture = container.add_stream(codec, FPS, options)
        picture.width, picture.height, picture.pix_fmt = width, 48, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if turn:
            picture.set_display_rotation(turn)
        audio = sound and container.add_stream(sound, SAMPLES, layout="mono")
        for number in range(seconds * FPS):
            image = np.full((48, width, 3), first * FPS + number, np.uint8)
            container.mux(picture.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            if audio:
                wave = 9000 * np.sin(np.arange(SAMPLES // FPS)) * (first + number // FPS == 6)
                frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
                frame.rate, frame.pts, frame.time_base = SAMPLES, number * SAMPLES // FPS, Fraction(1, SAMPLES)
                container.mux(audio.encode(frame))
        for stream in filter(None, (picture, audio)):
            container.mux(stream.encode(None))
    return open_video(path)


def packets(path, kind):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def is_run_of(part, whole):
    return bool(part) and any(whole[first : first + len(part)] == part for first in range(len(whole)))


def assert_shows(clip, folder, videos):
    """Each frame is the very picture that the sources have at that time."""
    truth = [frame.image for video in videos for frame in video.frames()]
    frames = list(open_video(folder / clip.file).frames())
    assert frames[-1].time == pytest.approx(clip.end - clip.start, abs=0.01)
    for frame in frames:
        np.testing.assert_array_equal(frame.image, truth[round((clip.start + frame.time) * FPS)])


def tone(path):
    with av.open(str(path)) as container:
        loud = (frame for frame in container.decode(audio=0) if np.ptp(frame.to_ndarray() * 1.0) > 0.2)
        return next(loud).time


@pytest.mark.parametrize(
    ("name", "codec", "sound", "suffix"),
    [
        ("a.mp4", "libx264", "aac", ".mp4"),
        ("a.mkv", "libx264", "aac", ".mp4"),
        ("a.mov", "libx264", "pcm_mulaw", ".mov"),
        ("a.ts", "libx264", "aac", ".mp4"),
        ("a.avi", "mpeg4", "pcm_s16le", ".mp4"),
        ("a.avi", "mjpeg", None, ".mp4"),
        ("a.webm", "libvpx", None, ".mkv"),
    ],
)
def test_a_clip_is_the_sources_own_picture_and_sound(tmp_path, name, codec, sound, suffix):
    video = record(tmp_path / name, codec, sound)
    clips = copy_clips([video], [0], [(0, 1, "first"), (5, 8.5, "visit"), (7, 99, "last")], tmp_path, lambda _: None)
    assert [clip.file for clip in clips] == [entry + suffix for entry in ("first", "visit", "last")]
    assert [clip.start for clip in clips] == pytest.approx([0, 5, 7] if codec == "mjpeg" else [0, 4, 6], abs=0.01)
    assert 8.4 < clips[1].end < 9.1 and clips[2].end == pytest.approx(11.9, abs=0.01)
    for clip in clips:
        assert_shows(clip, tmp_path, [video])
    if not name.endswith(".ts"):  # whose packets are framed in another way
        for kind in ("video", "audio")[: 1 + bool(sound)]:
            assert is_run_of(packets(tmp_path / clips[1].file, kind), packets(video.path, kind))
    if sound:
        assert clips[1].start + tone(tmp_path / clips[1].file) == pytest.approx(6, abs=0.15)


@pytest.mark.parametrize("x264", ["open-gop=1:b-adapt=0:bframes=3", "intra-refresh=1:bframes=0"])
def test_a_clip_shows_its_start_where_key_frames_are_not_clean(tmp_path, x264):
    images = [frame.image for frame in yard.frames(12, yard.walker(0, 12), fps=FPS)]
    video = open_video(yard.record(tmp_path / "a.mp4", images, FPS, f"keyint=20:{x264}"))
    (clip,) = copy_clips([video], [0], [(6.5, 9, "visit")], tmp_path, lambda _: None)
    with av.open(str(tmp_path / clip.file)) as container:
        assert min(packet.pts for packet in container.demux() if packet.size) == 0
    with av.open(str(tmp_path / clip.file)) as container:
        shown = {
            round((clip.start + frame.time) * FPS): frame.to_ndarray(format="rgb24") for frame in container.decode()
        }
    assert all(np.abs(shown[number] - images[number].astype(int)).mean() < 4 for number in range(65, 90))


def test_a_turned_video_stays_turned(tmp_path):
    video = record(tmp_path / "a.mp4", sound=None, turn=90)
    (clip,) = copy_clips([video], [0], [(3, 5, "visit")], tmp_path, lambda _: None)
    assert open_video(tmp_path / clip.file).size == video.size == (48, 64)


@pytest.mark.parametrize(("width", "files"), [(64, ["visit.mp4"]), (96, ["visit.mp4", "visit-2.mp4"])])
def test_a_clip_runs_on_into_a_file_that_is_coded_alike(tmp_path, width, files):
    videos = [record(tmp_path / "a.mp4", seconds=4), record(tmp_path / "b.mp4", seconds=8, first=4, width=width)]
    clips = copy_clips(videos, [0, 4], [(3, 8, "visit")], tmp_path, lambda _: None)
    assert [clip.file for clip in clips] == files
    assert clips[0].start == 2 and 7.9 < clips[-1].end < 8.6
    for clip in clips:
        assert_shows(clip, tmp_path, videos)
    assert clips[-1].start + tone(tmp_path / files[-1]) == pytest.approx(6, abs=0.15)


def test_a_clip_keeps_its_pace_where_the_recorders_clock_restarts(tmp_path):
    videos = [record(tmp_path / "a.ts", seconds=4), record(tmp_path / "b.ts", seconds=8, first=4)]
    (tmp_path / "both.ts").write_bytes(b"".join(video.path.read_bytes() for video in videos))
    (clip,) = copy_clips([open_video(tmp_path / "both.ts")], [0], [(3, 8, "visit")], tmp_path, lambda _: None)
    assert_shows(clip, tmp_path, videos)
    assert clip.start + tone(tmp_path / clip.file) == pytest.approx(6, abs=0.15)
