"""Footage as a security camera writes it, with known motion. One minute is rendered, and its packets are repeated."""

import sys
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from vidstate.inference.runtime.whole_files import replacing
from vidstate.video.synthetic import apron
from vidstate.video.synthetic.stage import perform

FOLDER = Path(sys.prefix) / "footage"
SIZE, RATE = (1920, 1080), 30
VISIT = (20.0, 40.0)  # the seconds of the minute in which a vehicle comes, its crew works, and it leaves
RUN = 2  # seconds from one key frame to the next
# A usual main stream: High profile, 4 Mbit/s, and no B-frames.
X264 = {"preset": "veryfast", "b": "4M", "maxrate": "4M", "bufsize": "8M", "bf": "0", "sc_threshold": "0"}
GRAIN = 8  # grey levels, from the darkest speck to the brightest


def footage(count: int, every: int = 60) -> Path:
    """With `count` visits, one in `every` so many seconds. Made on first use, and kept in the environment's folder."""
    path = FOLDER / f"camera-{count}-{every}.mp4"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            if (count, every) == (1, 60):
                _encode(_images(), scratch)
            else:
                minute = range(0, 60, RUN)
                empty = [start for start in minute if 0 < start < VISIT[0] - RUN or start > VISIT[1]]
                _splice(footage(1), [*islice(chain(minute, cycle(empty)), every // RUN)] * count, scratch)
    return path


def visits(count: int, every: int = 60, edges: ArrayLike = VISIT) -> np.ndarray:
    """The start and end of each."""
    return np.add.outer(every * np.arange(count), np.ravel(edges))


def _images() -> Iterator[np.ndarray]:
    random, times = np.random.default_rng(0), np.arange(60 * RATE) / RATE
    actors = [apron.aircraft((-2, -1), (60, 61), random), *apron.service("front cargo", *VISIT, 4, 2, random)]
    width, height = SIZE
    grain = random.integers(GRAIN, size=(2 * height, width, 3), dtype=np.uint8)
    for image in perform(apron.backdrop(random), actors, times, np.ones((len(times), 3)), random):
        yield cv2.add(cv2.resize(image, SIZE), grain[random.integers(height) :][:height])


def _encode(images: Iterator[np.ndarray], path: Path) -> None:
    with av.open(path, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, X264 | {"g": str(RUN * RATE)})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))


def _splice(video: Path, starts: Sequence[int], path: Path) -> None:
    """The runs of packets that start at these seconds, one after another."""
    with av.open(video) as source, av.open(path, "w", format="mp4") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [bytes(packet) for packet in source.demux(video=0)]
        numbers = (number for start in starts for number in range(start * RATE, (start + RUN) * RATE))
        for place, number in enumerate(numbers):
            packet = av.Packet(packets[number])
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), not number % (RUN * RATE)
            packet.pts, packet.dts, packet.duration = place, place, 1
            target.mux(packet)
