"""Footage as a security camera writes it, with known motion. One minute is rendered, and its packets are repeated."""

import sys
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from vidstate.inference.runtime.whole_files import replacing
from vidstate.video.synthetic import apron
from vidstate.video.synthetic.stage import perform

FOLDER = Path(sys.prefix) / "footage"
SIZE, RATE = (1920, 1080), 30
VISIT = (20.0, 40.0)  # the seconds of each minute in which a vehicle comes, its crew works, and it leaves
# A usual main stream: High profile, 4 Mbit/s, a key frame every 2 s, and no B-frames.
X264 = {"preset": "veryfast", "b": "4M", "maxrate": "4M", "bufsize": "8M", "g": "60", "bf": "0", "sc_threshold": "0"}
GRAIN = 8  # grey levels, from the darkest speck to the brightest


def footage(minutes: int) -> Path:
    """Made on first use, and then kept in the environment's folder."""
    path = FOLDER / f"camera-{minutes}.mp4"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            if minutes == 1:
                _encode(_images(), scratch)
            else:
                _repeat(footage(1), minutes, scratch)
    return path


def visits(minutes: int) -> np.ndarray:
    """The start and end of each."""
    return np.add.outer(60 * np.arange(minutes), VISIT)


def _images() -> Iterator[np.ndarray]:
    random, times = np.random.default_rng(0), np.arange(60 * RATE) / RATE
    actors = [apron.aircraft((-2, -1), (60, 61), random), *apron.service("front cargo", *VISIT, 4, 2, random)]
    width, height = SIZE
    grain = random.integers(GRAIN, size=(2 * height, width, 3), dtype=np.uint8)
    for image in perform(apron.backdrop(random), actors, times, np.ones((len(times), 3)), random):
        yield cv2.add(cv2.resize(image, SIZE), grain[random.integers(height) :][:height])


def _encode(images: Iterator[np.ndarray], path: Path) -> None:
    with av.open(path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, X264)
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))


def _repeat(video: Path, times: int, path: Path) -> None:
    with av.open(path, "w", format="mp4") as target:
        for turn in range(times):
            with av.open(video) as source:
                stream = source.streams.video[0]
                copy = target.streams[0] if turn else target.add_stream_from_template(stream)
                for packet in (packet for packet in source.demux(stream) if packet.size):
                    packet.pts += turn * stream.duration
                    packet.dts += turn * stream.duration
                    packet.stream = copy
                    target.mux(packet)
