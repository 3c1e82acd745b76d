"""Decoded pictures as upright RGB images of a chosen size."""

from contextlib import suppress
from typing import Any

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.plane import VideoPlane
from av.video.reformatter import Colorspace, VideoReformatter

from vidstate.video.media.levels import Levels

QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
USUAL_FORMATS = ("yuv420p", "yuvj420p")  # three planes of bytes, as nearly every camera writes
HALVED_FROM = 2.5  # times the wanted size; a smaller picture would be blurred by being scaled twice
MOST_VIDEO_BITS = 10  # deeper pictures come from instruments
SD_LINES = 576

Size = tuple[int, int]  # width, height


class Scaler:
    def __init__(self, size: Size) -> None:
        self._size = size
        self._reformatter = VideoReformatter()
        self._levels = Levels()

    def image(self, picture: av.VideoFrame) -> np.ndarray:
        turns = _quarter_turns(picture)
        width, height = self._size[::-1] if turns % 2 else self._size
        picture = halved(picture, self._size)
        bits = picture.format.components[0].bits
        layout = "rgb48le" if bits > MOST_VIDEO_BITS else "rgb24"
        scaled = self._reformatter.reformat(picture, width, height, layout, interpolation="AREA", threads=1)
        image: np.ndarray = scaled.to_ndarray()
        image = self._levels.as_bytes(image, min(bits, 16)) if bits > MOST_VIDEO_BITS else image
        image = np.ascontiguousarray(image[::-1] if _is_mirrored(picture) else image)
        return cv2.rotate(image, QUARTER_TURNS[turns]) if turns else image


def displayed_size(picture: av.VideoFrame, pixel_aspect: float = 1.0) -> Size:
    width, height = max(1, round(picture.width * pixel_aspect)), picture.height
    return (height, width) if _quarter_turns(picture) % 2 else (width, height)


def usual_colours(lines: int) -> Colorspace:
    """The colour space that a player assumes where none is stated. FFmpeg would always take BT.601."""
    return Colorspace.ITU709 if lines > SD_LINES else Colorspace.ITU601


def is_plain(picture: av.VideoFrame) -> bool:
    """Whether it is upright, in the usual format, and stored from the top down."""
    is_upright = not (picture.rotation or _is_mirrored(picture))
    return is_upright and picture.format.name in USUAL_FORMATS and picture.planes[0].line_size > 0


def halved(picture: av.VideoFrame, size: Size) -> av.VideoFrame:
    """Halved as often as `size` allows. OpenCV does that in a third of the time that FFmpeg takes to scale."""
    sides = zip((picture.width, picture.height), size, strict=True)
    if not (all(side % 4 == 0 and side >= HALVED_FROM * wanted for side, wanted in sides) and is_plain(picture)):
        return picture
    half = av.VideoFrame(picture.width // 2, picture.height // 2, picture.format.name)
    half.colorspace, half.color_range = picture.colorspace, picture.color_range
    for source, target in zip(picture.planes, half.planes, strict=True):
        cv2.resize(_pixels(source), (target.width, target.height), _pixels(target), interpolation=cv2.INTER_AREA)
    return halved(half, size)


def _pixels(plane: VideoPlane) -> np.ndarray:
    """A view of it, without the padding at the end of each row."""
    return np.asarray(plane).reshape(plane.height, plane.line_size)[:, : plane.width]


def _is_mirrored(picture: av.VideoFrame) -> bool:
    """Whether it is turned over, top to bottom, before it is rotated."""
    found: Any = SideDataContainer.__new__(SideDataContainer)
    with suppress(ValueError):  # PyAV 18 stops at a kind that it has no name for, such as a photo's EXIF
        found.__init__(picture)
    matrix = found.get("DISPLAYMATRIX")
    return matrix is not None and np.linalg.det(np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2]) < 0


def _quarter_turns(picture: av.VideoFrame) -> int:
    return round(picture.rotation / 90) % 4
