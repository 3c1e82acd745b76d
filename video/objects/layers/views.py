"""Pictures of layers: each one alone, the clip coloured by them, and a slice through it along x and time."""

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
TINT = 0.45  # the opacity of a layer's colour
CHEQUER, SQUARE = (226, 240), 8  # the greys and the pixels of the board on which a layer lies alone


class Views(NamedTuple):
    clip: bytes  # MP4
    still: np.ndarray  # its middle frame
    row: float  # the y of the slice, in the tracks' pixels
    slice_points: np.ndarray  # the points that lie near that row
    slice_image: np.ndarray | None  # (shown frames, width, 3), if there is a video
    portraits: list[tuple[int, np.ndarray]]  # of each layer: the frame that shows most of it, and it alone there


def draw_views(result: Layers, video: Video | None, colours: np.ndarray) -> Views:
    """`colours` is (layers, 3) RGB bytes."""
    tracks = result.tracks
    corner, extent = _picture(result, video)
    scale = min(math.sqrt(VIEW_PIXELS / extent.prod()), math.sqrt(4 * VIEW_PIXELS) / extent.max())
    width, height = np.maximum(2 * np.round(extent * scale / 2), 2).astype(int).tolist()
    row, near_row = _telling_row(result)
    every, lines = math.ceil(len(tracks.frames) / MOST_FRAMES), []
    dot = int(np.clip(math.sqrt(DOTTED * width * height / max(map(len, tracks.by_step))), *DOT_SIZES))
    fullest, portraits = _fullest_steps(result, every), {}
    with tempfile.TemporaryDirectory() as folder:
        with Encoder(Path(folder) / "clip", (video.rate if video else TRACK_FILE_RATE) / every, crf=27) as encoder:
            for step, (points, image) in enumerate(zip(tracks.by_step, _images(video, (width, height)), strict=False)):
                if step % every == 0:
                    lines.append(image[min(int((row - corner[1]) * scale), height - 1)].copy())
                    if result.masks is None:
                        xy = (tracks.xy[points] - corner) * scale
                        shown = _dots(xy, result.layer[tracks.track[points]], (height, width), dot)
                        image = coloured = np.vstack([colours, image[0, :1]])[shown]
                    else:
                        shown = cv2.resize(result.masks[step], (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
                        coloured = _tinted(image, shown, colours)
                    encoder.write(coloured)
                    for layer in np.flatnonzero(fullest == step).tolist():
                        portraits[layer] = int(tracks.frames[step]), _alone(image, shown == layer)
                    if step <= len(tracks.frames) // 2:
                        still = coloured
        clip = (Path(folder) / "clip").read_bytes()
    return Views(
        clip, still, row, near_row, np.stack(lines) if video else None, [portraits[k] for k in sorted(portraits)]
    )


def _fullest_steps(result: Layers, every: int) -> np.ndarray:
    """For each layer, the step of those shown at which it has most pixels or, without masks, most tracks."""
    points = result.tracks.by_step[::every]
    shown = (
        (result.layer[result.tracks.track[own]] for own in points) if result.masks is None else result.masks[::every]
    )
    return np.argmax([np.bincount(own.ravel(), minlength=result.count) for own in shown], axis=0) * every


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


def _dots(xy: np.ndarray, layers: np.ndarray, shape: tuple[int, int], size: int) -> np.ndarray:
    """A picture of the points' layers, which is -1 between them."""
    dotted = np.full(shape, -1)
    corners, last = np.round(xy - size / 2).astype(int), np.array(shape[::-1]) - 1
    for offset in np.ndindex(size, size):
        columns, rows = np.clip(corners + offset, 0, last).T
        dotted[rows, columns] = layers
    return dotted


def _tinted(image: np.ndarray, mask: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The image in grey, so that the layers' colours stand out."""
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return cv2.addWeighted(grey, 1 - TINT, colours.take(mask, axis=0), TINT, 0)


def _alone(image: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
    board = np.array(CHEQUER, np.uint8)[(np.indices(is_shown.shape) // SQUARE).sum(axis=0) % 2]
    return np.where(is_shown[..., None], image, board[..., None])
