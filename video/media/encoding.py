"""RGB images as H.264 video that browsers play, and as JPEG stills."""

import os
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import cv2
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from vidstate.video.media.scaling import Size, usual_colours

TIME_BASE = Fraction(1, 90_000)  # MPEG's clock, which divides the common frame rates
BT709 = 1  # as a tag for primaries and gamma, without which a browser ignores that for the matrix
JPEG_QUALITY = 75
REPEATABLE = "cpu-independent=1"  # without it, the same images can give a different file each time
RENDERING_THREADS = 2  # their number changes the pixels, and a rendered scene should be the same on every machine


class Encoder:
    """Writes an MP4 file an image at a time, whatever the path's suffix.

    `crf` is x264's: lower is finer. `size` is by default the first image's, and 0 `threads` is one for each core.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float,
        *,
        crf: int = 23,
        preset: str = "veryfast",
        size: Size | None = None,
        threads: int = 0,
    ) -> None:
        target = f"file:{Path(path).absolute()}"
        self._container = av.open(target, "w", format="mp4", container_options={"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        options = {"crf": str(crf), "preset": preset, "x264-params": REPEATABLE}
        self._stream = self._container.add_stream("libx264", rate, options)
        self._codec = self._stream.codec_context
        self._codec.time_base = TIME_BASE
        self._codec.thread_count = threads
        self._converter = VideoReformatter()
        self._fps, self._size = fps, size
        self._written = 0

    def write(self, image: np.ndarray | av.VideoFrame, time: float | None = None) -> None:
        """Add an RGB image or a decoded picture, at `time` seconds or else at the steady rate."""
        if isinstance(image, np.ndarray):
            image = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24")
        if not self._written:
            self._take_form(image)
        width, height = self._codec.width, self._codec.height
        matrix = self._codec.colorspace if image.format.is_rgb else None
        picture = self._converter.reformat(image, width, height, "yuv420p", dst_colorspace=matrix, threads=1)
        picture.pict_type = PictureType.NONE  # or the encoder would copy the source's choice
        picture.time_base = TIME_BASE
        picture.pts = round((self._written / self._fps if time is None else time) / TIME_BASE)
        self._container.mux(self._stream.encode(picture))
        self._written += 1

    def _take_form(self, first: av.VideoFrame) -> None:
        sides = self._size or (first.width, first.height)
        self._codec.width, self._codec.height = (side + side % 2 for side in sides)  # 4:2:0 needs even sides
        colours = (usual_colours(self._codec.height), ColorRange.MPEG) if first.format.is_rgb else None
        self._codec.colorspace, self._codec.color_range = colours or (first.colorspace, first.color_range)
        self._codec.color_primaries = self._codec.color_trc = BT709

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._container:
            if self._written and error is None:
                self._container.mux(self._stream.encode(None))


def write_video(path: str | os.PathLike[str], images: Iterable[np.ndarray], fps: float, *, crf: int = 23) -> None:
    with Encoder(path, fps, crf=crf, threads=RENDERING_THREADS) as encoder:
        for image in images:
            encoder.write(image)


def jpeg(image: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
