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
from av.video.reformatter import VideoReformatter

TIME_BASE = Fraction(1, 90_000)  # MPEG's clock, which divides the common frame rates
JPEG_QUALITY = 75


class Encoder:
    """Writes an MP4 file an image at a time, whatever the path's suffix. `crf` is x264's: lower is finer."""

    def __init__(self, path: str | os.PathLike[str], fps: float, *, crf: int = 23, preset: str = "veryfast") -> None:
        target = f"file:{Path(path).absolute()}"
        self._container = av.open(target, "w", format="mp4", container_options={"movflags": "+faststart"})
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, {"crf": str(crf), "preset": preset})
        self._stream.codec_context.time_base = TIME_BASE
        self._converter = VideoReformatter()
        self._fps = fps
        self._written = 0

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Add an RGB image, at `time` seconds or else at the steady rate."""
        if not self._written:  # 4:2:0 needs even sides
            self._stream.height, self._stream.width = (side + side % 2 for side in image.shape[:2])
        picture = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), format="rgb24")
        picture = self._converter.reformat(picture, self._stream.width, self._stream.height, "yuv420p", threads=1)
        picture.time_base = TIME_BASE
        picture.pts = round((self._written / self._fps if time is None else time) / TIME_BASE)
        self._container.mux(self._stream.encode(picture))
        self._written += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._container:
            if self._written and error is None:
                self._container.mux(self._stream.encode(None))


def write_video(path: str | os.PathLike[str], images: Iterable[np.ndarray], fps: float, *, crf: int = 23) -> None:
    with Encoder(path, fps, crf=crf) as encoder:
        for image in images:
            encoder.write(image)


def jpeg(image: np.ndarray) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
