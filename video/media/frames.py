"""Timed, upright RGB frames from video files, folders of numbered images and open streams, one at a time."""

import math
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
import av.logging
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from vidstate.video.media.decoding import EVERYTHING, FALLBACK_RATE, Decoder, Schedule, Span, check_size

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})  # FFmpeg would draw these as a terminal's screen
QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
JITTER = 0.25  # the share of an interval by which a frame may come early and still count for it
TIME_SLACK = 1e-3  # seconds by which two readings of one time may differ

Size = tuple[int, int]  # width, height
Pictures = Iterable[tuple[float, av.VideoFrame]]


class Frame(NamedTuple):
    time: float  # seconds from the first frame
    image: np.ndarray  # (height, width, 3) RGB bytes


@dataclass
class Outcome:
    """What is known of a video only once it has been read."""

    end: float = 0.0  # seconds reached
    damage: str | None = None


@dataclass(frozen=True)
class Video:
    """A file or a folder of images whose first frame decodes. It holds nothing open."""

    path: Path
    size: Size  # as displayed: upright, with square pixels
    rate: float  # nominal frames a second
    duration: float | None  # as the header states it

    def frames(
        self,
        size: Size | None = None,
        *,
        rate: float | None = None,
        spans: Sequence[Span] = EVERYTHING,
        outcome: Outcome | None = None,
    ) -> Iterator[Frame]:
        """The frames within `spans` (sorted pairs of seconds), at most `rate` a second, scaled to `size`.

        Damage is passed over. It is noted in `outcome` if one is given, and otherwise raises a warning.
        """
        noted = outcome or Outcome()
        read = self._images if self.path.is_dir() else self._pictures
        scaler = VideoReformatter()
        with _naming(self.path):
            for time, picture in _thinned(read(spans, noted), rate):
                yield Frame(time, _to_image(picture, size or self.size, scaler))
        if noted.damage and outcome is None:
            warnings.warn(f"{self.path}: {noted.damage}", stacklevel=2)

    def _pictures(self, spans: Sequence[Span], outcome: Outcome) -> Pictures:
        with _open(self.path) as container:
            decoder = Decoder(container, self.rate)
            yield from decoder.pictures(spans)
            outcome.end, outcome.damage = decoder.end, decoder.damage

    def _images(self, spans: Sequence[Span], outcome: Outcome) -> Pictures:
        schedule = Schedule(spans)
        for index, path in enumerate(image_files(self.path)):
            wait = schedule.wait(index / self.rate)
            if wait == math.inf:
                return
            outcome.end = (index + 1) / self.rate
            if wait:
                continue
            try:
                yield index / self.rate, _read_image(path)
            except ValueError as error:
                outcome.damage = f"damaged images were left out, such as {path.name}: {error}"


def open_video(path: str | os.PathLike[str], fps: float | None = None) -> Video:
    """Look at a video or a folder of images. `fps` is the rate of images (25 by default) and of untimed streams."""
    path = Path(path)
    if fps is not None and not 0 < fps < math.inf:
        raise ValueError(f"the frame rate must be above zero, not {fps}")
    with _naming(path):
        if path.is_dir():
            images, rate = image_files(path), fps or FALLBACK_RATE
            if not images:
                raise ValueError("the folder holds no images")
            return Video(path, _displayed_size(_first_readable(images)), rate, len(images) / rate)
        with _explaining_size(path), _open(path) as container:
            decoder = Decoder(container, fps)
            size = _displayed_size(_first_picture(decoder), float(decoder.stream.sample_aspect_ratio or 1))
            return Video(path, size, decoder.rate, decoder.stated_duration)


def stream_frames(container: InputContainer, size: Size, *, rate: float | None = None) -> Iterator[Frame]:
    """The frames of an open camera or stream. Bad packets are passed over; a failed read raises PyAV's error."""
    scaler = VideoReformatter()
    for time, picture in _thinned(Decoder(container, live=True).pictures(), rate):
        yield Frame(time, _to_image(picture, size, scaler))


def fit_size(size: Size, pixels: float) -> Size:
    """The even-sided size of the same shape with about `pixels` pixels. Nothing is enlarged."""
    scale = min(1.0, math.sqrt(pixels / (size[0] * size[1])))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size)
    return width, height


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts 2.jpg before 10.jpg."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.casefold())]


def image_files(folder: Path) -> list[Path]:
    images = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted((path for path in images if not path.name.startswith(".")), key=natural_order)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


@contextmanager
def _explaining_size(path: Path) -> Iterator[None]:
    """FFmpeg refuses a huge frame before we see it, and gives the size only in its log. On failure, look there."""
    try:
        yield
    except ValueError:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.ERROR)
        with av.logging.Capture(local=False) as log, suppress(ValueError):
            av.logging.log(av.logging.ERROR, "vidstate", "")  # PyAV drops a line that repeats the one before
            _open(path).close()
        av.logging.set_level(level)
        for width, height in re.findall(r"size:? (\d+)x(\d+)", " ".join(message for *_, message in log)):
            check_size(int(width), int(height))
        raise


def _open(path: Path) -> InputContainer:
    if not path.exists():
        raise ValueError("there is no such file or folder")
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise ValueError("the file is empty")
    # The name is never a protocol or a pattern, and a playlist in disguise cannot reach the network.
    options = {"protocol_whitelist": "file", "pattern_type": "none"}
    try:
        container = av.open(f"file:{path.absolute()}", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        if head[4:] == b"ftyp":
            raise ValueError("the index (moov) is missing or damaged, as when a recorder loses power") from error
        raise ValueError("it is not a video in any known format") from error
    if container.format.name in TEXT_FORMATS:
        container.close()
        raise ValueError("it is not a video, but text")
    return container


def _first_picture(decoder: Decoder) -> av.VideoFrame:
    for _, picture in decoder.pictures():
        return picture
    raise ValueError("none of its frames can be decoded")


def _read_image(path: Path) -> av.VideoFrame:
    with _explaining_size(path), _open(path) as container:
        return _first_picture(Decoder(container))


def _first_readable(images: Sequence[Path]) -> av.VideoFrame:
    for path in images:
        try:
            return _read_image(path)
        except ValueError as error:
            fault = f"no image can be read; {path.name}: {error}"
    raise ValueError(fault)


def _quarter_turns(picture: av.VideoFrame) -> int:
    return round(picture.rotation / 90) % 4


def _displayed_size(picture: av.VideoFrame, pixel_aspect: float = 1.0) -> Size:
    width, height = max(1, round(picture.width * pixel_aspect)), picture.height
    return (height, width) if _quarter_turns(picture) % 2 else (width, height)


def _thinned(pictures: Pictures, rate: float | None) -> Pictures:
    last = -1
    for index, (time, picture) in enumerate(pictures):
        interval = index if rate is None else math.floor(time * rate + JITTER)
        if interval > last:
            last = interval
            yield time, picture


def _to_image(picture: av.VideoFrame, size: Size, scaler: VideoReformatter) -> np.ndarray:
    turns = _quarter_turns(picture)
    width, height = size[::-1] if turns % 2 else size
    scaled = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1)
    image: np.ndarray = np.ascontiguousarray(scaled.to_ndarray())
    return cv2.rotate(image, QUARTER_TURNS[turns]) if turns else image
