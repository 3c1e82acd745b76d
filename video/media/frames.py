"""Timed, upright RGB frames from video files and folders of numbered images, one at a time."""

import math
import os
import re
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.format import Flags

from vidstate.video.media.containers import explaining_size, open_container
from vidstate.video.media.decoding import FALLBACK_RATE, Decoder, Pictures
from vidstate.video.media.scaling import Scaler, Size, displayed_size
from vidstate.video.media.schedule import EVERYTHING, Floor, Span, Timetable, no_floor, thinned

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
TIME_SLACK = 1e-3  # seconds by which two readings of one time may differ
WHOLE, DECIMAL = r"\d+", r"(?<!\d)(?<!\d\.)\d+\.\d+(?!\.?\d)"  # in a name; 2025.03.01 holds no decimal


class Frame(NamedTuple):
    time: float  # seconds from the first frame
    image: np.ndarray  # (height, width, 3) RGB bytes


@dataclass
class Outcome:
    """What is known of a video only once it has been read."""

    end: float = 0.0  # seconds reached
    damage: str | None = None
    key_times: Sequence[float] = ()  # of the key frames that were read


@dataclass(frozen=True)
class Video:
    """A file or a folder of images whose first frame decodes. It holds nothing open."""

    path: Path
    size: Size  # as displayed: upright, with square pixels
    rate: float  # nominal frames a second
    duration: float | None  # as the header states it
    is_timed: bool = True  # false where times rest on the rate alone: in images, and in bare streams
    begins: float | None = None  # as a part of a recording: seconds after the first part, by their clocks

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
        yield from as_frames(self.pictures(spans, rate, noted), size or self.size)
        if noted.damage and outcome is None:
            warnings.warn(f"{self.path}: {noted.damage}", stacklevel=2)

    def pictures(
        self, spans: Sequence[Span], rate: float | None, outcome: Outcome, floor: Floor = no_floor
    ) -> Pictures:
        """The same frames as they leave the decoder."""
        read = self._read_folder if self.path.is_dir() else self._read_file
        with _naming(self.path):
            yield from read(spans, rate, outcome, floor)

    def _read_file(self, spans: Sequence[Span], rate: float | None, outcome: Outcome, floor: Floor) -> Pictures:
        with open_container(self.path) as container:
            decoder = Decoder(container, self.rate)
            try:
                yield from decoder.pictures(spans, rate, floor)
            finally:
                outcome.end, outcome.damage, outcome.key_times = decoder.end, decoder.damage, decoder.key_times

    def _read_folder(self, spans: Sequence[Span], rate: float | None, outcome: Outcome, floor: Floor) -> Pictures:
        for time, path in thinned(self._images_within(Timetable(spans, floor), outcome), rate):
            try:
                yield time, _read_image(path)
            except ValueError as error:
                outcome.damage = f"damaged images were left out, such as {path.name}: {error}"

    def _images_within(self, schedule: Timetable, outcome: Outcome) -> Iterator[tuple[float, Path]]:
        for index, path in enumerate(image_files(self.path)):
            wait = schedule.wait(index / self.rate)
            if wait == math.inf:
                return
            outcome.end = (index + 1) / self.rate
            if not wait:
                yield index / self.rate, path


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
            return Video(path, displayed_size(_first_readable(images)), rate, len(images) / rate, is_timed=False)
        with explaining_size(path), open_container(path) as container:
            decoder = Decoder(container, fps)
            size = displayed_size(_first_picture(decoder), float(decoder.stream.sample_aspect_ratio or 1))
            is_timed = Flags.no_timestamps not in Flags(container.format.flags)
            return Video(path, size, decoder.rate, decoder.stated_duration, is_timed)


def as_frames(pictures: Pictures, size: Size) -> Generator[Frame]:
    scaler = Scaler(size)
    with closing(pictures):
        for time, picture in pictures:
            yield Frame(time, scaler.image(picture))


def fit_size(size: Size, pixels: float) -> Size:
    """The even-sided size of the same shape with about `pixels` pixels. Nothing is enlarged."""
    scale = min(1.0, math.sqrt(pixels / (size[0] * size[1])))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size)
    return width, height


def natural_order(path: Path, number: str = WHOLE) -> list[str | Decimal]:
    """A sort key that puts 2.jpg before 10.jpg."""
    parts = re.split(f"({number})", path.name.casefold())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]


def image_files(folder: Path) -> list[Path]:
    """In order: 0.25 before 0.5, unless a counter follows the point, as in 1.10, or if all are cam1.N."""
    images = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."]
    numbers = [number.split(".") for path in images for number in re.findall(f"[a-z]?{DECIMAL}", path.name.lower())]
    is_label = len({whole for whole, _ in numbers}) == 1 and re.match("[a-z]0*[1-9]", numbers[0][0])
    is_counter = is_label or any(re.fullmatch(r"[1-9]\d*0", digits) for _, digits in numbers)
    return sorted(images, key=lambda path: natural_order(path, WHOLE if is_counter else f"{DECIMAL}|{WHOLE}"))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _first_picture(decoder: Decoder) -> av.VideoFrame:
    for _, picture in decoder.pictures():
        return picture
    raise ValueError("none of its frames can be decoded")


def _read_image(path: Path) -> av.VideoFrame:
    with explaining_size(path), open_container(path) as container:
        return _first_picture(Decoder(container))


def _first_readable(images: Sequence[Path]) -> av.VideoFrame:
    for path in images:
        try:
            return _read_image(path)
        except ValueError as error:
            fault = f"no image can be read; {path.name}: {error}"
    raise ValueError(fault)
