"""Dense long-range point tracks from optical flow, after Sundaram, Brox and Keutzer (2010)."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from vidstate.video.media.frames import Size, Video, fit_size, open_video
from vidstate.video.objects.tracks.flow import FramePair, flow_steps, length
from vidstate.video.objects.tracks.matching import match
from vidstate.video.objects.tracks.point_tracks import Tracks

WORKING_PIXELS = 427 * 240  # larger video is scaled down to this; the distances below are in its pixels
TRACKS_PER_FRAME = 8000  # sets the spacing of the seeds
SMOOTHING = 0.6  # pixels of blur, against noise and aliasing
LEAST_GRADIENT = 0.4  # grey levels a pixel: flatter parts have no motion of their own to measure
ROUND_TRIP = 0.7, 0.1  # a point must come back to within this many pixels, plus this share of its motion
MISMATCH = 4.0, 3.0  # a point is covered if it differs by this many levels, plus this multiple of the median difference
SWERVE = 0.7, 0.5  # at a boundary, a point has changed surface if it swerves by these pixels and this share of the jump
BENDING = 0.4, 2.5  # further pixels and levels that those two allow, for each pixel that a point moves against the rest
FASTEST = 8.0  # pixels a frame, beyond which they allow no more
LEAST_SURVIVAL = 0.2  # if a smaller share of the points can be followed, the shot has been cut and they match by chance
BYTES_PER_POINT = 400  # at the peak of grouping the tracks into layers
DECIMALS = 3  # of a pixel
SHORTEST = 3  # points in a track


class Living(NamedTuple):
    """The tracks that reach the current frame."""

    names: np.ndarray
    xy: np.ndarray
    motion: np.ndarray  # since the last frame; NaN for a new track


def track(
    video: str | os.PathLike[str] | Video, *, fps: float | None = None, progress: Callable[[float], None] | None = None
) -> Tracks:
    """Track points through a video or a folder of images. `progress` is told the share done after each frame."""
    clip = video if isinstance(video, Video) else open_video(video, fps)
    return in_video(follow(working_steps(clip, progress), bending=True), clip)


def working_steps(
    clip: Video, progress: Callable[[float], None] | None = None, *, other_bytes: int = 0
) -> Iterator[FramePair]:
    """The clip's frames and flow at the size that is worked at.

    A clip is refused if its tracks, with `other_bytes` for each frame, would not fit in memory.
    """
    size = fit_size(clip.size, WORKING_PIXELS)
    _check_memory(clip, size, other_bytes)

    def images() -> Iterator[np.ndarray]:
        for number, (_, image) in enumerate(clip.frames(size)):
            if progress and clip.duration:
                progress(min(1.0, number / clip.rate / clip.duration))
            yield image

    return flow_steps(images())


def in_video(found: Tracks, clip: Video) -> Tracks:
    """Tracks through `working_steps`, in the video's own pixels."""
    size = fit_size(clip.size, WORKING_PIXELS)
    if not len(found):
        raise ValueError(f"{clip.path} is too short or too plain to track: no point lasts for {SHORTEST} frames")
    return replace(found, xy=np.round((found.xy + 0.5) * np.divide(clip.size, size) - 0.5, DECIMALS))


def _check_memory(clip: Video, size: Size, other_bytes: int) -> None:
    frames, available = (clip.duration or 0) * clip.rate, psutil.virtual_memory().available
    needed = frames * (size[0] * size[1] / _spacing(*size) ** 2 * BYTES_PER_POINT + other_bytes)
    if needed > available:
        raise ValueError(
            f"{clip.path}: tracks through {frames:,.0f} frames need about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free; cut it into shots of under {frames * available / needed:,.0f} frames"
        )


def follow(steps: Iterable[FramePair], *, bending: bool = False) -> Tracks:
    """Tracks in the pixels of `steps`. Only one step is held at a time.

    `bending` asks less exact matches of points that move fast, whose surfaces blur and change shape.
    """
    living = Living(np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros((0, 2)))
    names, positions, colours, born = [living.names], [living.xy], [np.zeros((0, 3), np.float32)], 0
    for step in steps:
        before, after = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), SMOOTHING) for image in step[:2])
        seeds = _seeds(before, living.xy)
        new = Living(born + np.arange(len(seeds)), seeds.astype(np.float64), np.full(seeds.shape, np.nan))
        living, born = Living(*map(np.concatenate, zip(living, new, strict=True))), born + len(seeds)
        colours.append(cv2.cvtColor(before / 255, cv2.COLOR_RGB2Lab)[seeds[:, 1], seeds[:, 0]])
        names[-1], positions[-1] = living.names, living.xy
        living = _advance(living, FramePair(before, after, step.forward, step.backward), bending)
        names.append(living.names)
        positions.append(living.xy)
    return _assemble(names, positions, np.concatenate(colours))


def _assemble(names: list[np.ndarray], positions: list[np.ndarray], colours: np.ndarray) -> Tracks:
    """Tracks from the names and positions of the points in each frame, leaving out the shortest."""
    frames = np.arange(len(names))
    name, step = np.concatenate(names), np.repeat(frames, [len(present) for present in names])
    order = np.argsort(name, kind="stable")
    found = Tracks(np.arange(len(colours)), frames, name[order], step[order], np.concatenate(positions)[order], colours)
    kept = found.select(found.lengths >= SHORTEST)
    return replace(kept, ids=np.arange(len(kept)))


def _spacing(width: int, height: int) -> int:
    return max(2, round(math.sqrt(width * height / TRACKS_PER_FRAME)))


def _seeds(image: np.ndarray, occupied: np.ndarray) -> np.ndarray:
    """The points of a grid that have some texture, and no track near them."""
    height, width = image.shape[:2]
    spacing = _spacing(width, height)
    taken = np.zeros((height, width), np.uint8)
    taken[*np.round(occupied).astype(int).T[::-1]] = 1
    is_free = cv2.dilate(taken, np.ones((spacing | 1, spacing | 1), np.uint8)) == 0
    slopes = [cv2.Sobel(image, -1, *order, scale=1 / 8) ** 2 for order in ((1, 0), (0, 1))]
    steepness = cv2.GaussianBlur(cv2.transform(slopes[0] + slopes[1], np.full((1, 3), 1 / 3)), (0, 0), 2)
    grid = np.s_[spacing // 2 :: spacing, spacing // 2 :: spacing]
    return np.argwhere(((steepness > LEAST_GRADIENT**2) & is_free)[grid])[:, ::-1] * spacing + spacing // 2


def _advance(living: Living, step: FramePair, bending: bool) -> Living:
    """Move the tracks on by a frame, and end those that leave, are covered, or change surface."""
    height, width = step.before.shape[:2]
    columns, rows = np.round(living.xy).astype(int).T
    flow = step.forward[rows, columns].astype(np.float64)
    is_old = ~np.isnan(living.motion[:, 0])
    jolt = np.median((flow - living.motion)[is_old], axis=0) if is_old.any() else 0  # of the camera
    expected = np.where(is_old[:, None], living.motion + jolt, flow)
    motion, cost, jump = match(step.before, step.after, step.forward, living.xy, expected)
    xy = living.xy + motion
    back, _, _ = match(step.after, step.before, step.backward, xy, -motion)
    alive = np.all((xy > -0.5) & (xy < (width - 0.5, height - 0.5)), axis=1)
    pace = _pace(motion, expected) if bending and len(motion) else 0
    alive &= length(motion + back) < ROUND_TRIP[0] + ROUND_TRIP[1] * length(motion) + BENDING[0] * pace
    alive &= cost < MISMATCH[0] + MISMATCH[1] * (np.median(cost) if len(cost) else 0) + BENDING[1] * pace
    swerve = length(motion - expected)
    alive &= ~is_old | (swerve < SWERVE[0]) | (swerve < SWERVE[1] * jump) | (jump < SWERVE[0])
    alive &= alive.sum() >= LEAST_SURVIVAL * len(alive)
    _, oldest = np.unique(np.round(xy[alive]) @ (1, width), return_index=True)  # one track to a pixel
    kept = np.flatnonzero(alive)[np.sort(oldest)]
    return Living(living.names[kept], xy[kept], motion[kept])


def _pace(motion: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Speed against the usual motion. It must have been expected too, or a point that is swept along would have it."""
    usual = np.median(motion, axis=0)
    return np.minimum(length(motion - usual), length(expected - usual)).clip(max=FASTEST)
