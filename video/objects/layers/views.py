"""Pictures of layers: the clip with each track as a coloured dot, and a slice through it along x and time."""

import math
import tempfile
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import Outcome, Size, Video
from vidstate.video.objects.layers.layering import Layers

VIEW_PIXELS = 640 * 480
MOST_FRAMES = 200  # a longer clip is shown at every so many frames, which keeps the page small
TRACK_FILE_RATE = 10.0  # frames a second, since a track file has no clock
BLANK = 64  # the grey behind tracks that have no video
MARGIN = 0.03  # around such tracks, as a share of their extent
BANDS = 40  # across the picture's height; the slice is one of them
DOTTED = 0.3  # the share of the picture that dots may cover
DOT_SIZES = 2, 6  # pixels


class Views(NamedTuple):
    clip: bytes  # MP4
    still: np.ndarray  # its middle frame
    row: float  # the y of the slice, in the tracks' pixels
    slice_points: np.ndarray  # the points that lie near that row
    slice_image: np.ndarray | None  # (shown frames, width, 3), if there is a video


def draw_views(result: Layers, video: Video | None, colours: np.ndarray) -> Views:
    """`colours` is (layers, 3) RGB bytes."""
    tracks = result.tracks
    corner, extent = _picture(result, video)
    scale = min(math.sqrt(VIEW_PIXELS / extent.prod()), math.sqrt(4 * VIEW_PIXELS) / extent.max())
    width, height = np.maximum(2 * np.round(extent * scale / 2), 2).astype(int).tolist()
    row, near_row = _telling_row(result)
    every, lines = math.ceil(len(tracks.frames) / MOST_FRAMES), []
    dot = int(np.clip(math.sqrt(DOTTED * width * height / max(map(len, tracks.by_step))), *DOT_SIZES))
    with tempfile.TemporaryDirectory() as folder:
        with Encoder(Path(folder) / "clip", (video.rate if video else TRACK_FILE_RATE) / every, crf=27) as encoder:
            for step, (points, image) in enumerate(zip(tracks.by_step, _images(video, (width, height)), strict=False)):
                if step % every == 0:
                    lines.append(image[min(int((row - corner[1]) * scale), height - 1)].copy())
                    dots = (tracks.xy[points] - corner) * scale, colours[result.layer[tracks.track[points]]]
                    encoder.write(dotted := _with_dots(image, *dots, dot))
                    if step <= len(tracks.frames) // 2:
                        still = dotted
        clip = (Path(folder) / "clip").read_bytes()
    return Views(clip, still, row, near_row, np.stack(lines) if video else None)


def _picture(result: Layers, video: Video | None) -> tuple[np.ndarray, np.ndarray]:
    """The top left corner and the size of what is shown, in the tracks' pixels."""
    if video:
        return np.full(2, -0.5), np.array(video.size, float)
    low, high = result.tracks.xy.min(axis=0), result.tracks.xy.max(axis=0)
    margin = MARGIN * (high - low).max() or 1
    return low - margin, high - low + 2 * margin


def _images(video: Video | None, size: Size) -> Iterator[np.ndarray]:
    if video is None:
        return repeat(np.full((size[1], size[0], 3), BLANK, np.uint8))
    return (frame.image for frame in video.frames(size, outcome=Outcome()))  # tracking has told of any damage


def _telling_row(result: Layers) -> tuple[float, np.ndarray]:
    """The middle of the band that best shows all layers, and the points in it."""
    tracks = result.tracks
    borders = np.histogram_bin_edges(tracks.xy[:, 1], BANDS)
    band = np.digitize(tracks.xy[:, 1], borders[1:-1])
    counts = np.zeros((BANDS, result.count))
    np.add.at(counts, (band, result.layer[tracks.track]), 1)
    best = np.log1p(counts).sum(axis=1).argmax()
    return float(borders[best : best + 2].mean()), np.flatnonzero(band == best)


def _with_dots(image: np.ndarray, xy: np.ndarray, colours: np.ndarray, size: int) -> np.ndarray:
    """The image in dim grey, so that the dots' colours stand out."""
    dotted = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) // 2, cv2.COLOR_GRAY2RGB)
    corners, last = np.round(xy - size / 2).astype(int), np.array(image.shape[1::-1]) - 1
    for offset in np.ndindex(size, size):
        columns, rows = np.clip(corners + offset, 0, last).T
        dotted[rows, columns] = colours
    return dotted
