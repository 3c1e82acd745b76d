"""`regions`: a video as a hierarchy of space-time regions (Lezama et al., 2011, section 3)."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from vidstate.video.media.frames import Video, fit_size
from vidstate.video.media.spool import check_room
from vidstate.video.objects.excerpt import open_excerpt
from vidstate.video.objects.regions.recipe import Grouping, RegionRecipe
from vidstate.video.objects.regions.result import Regions
from vidstate.video.objects.regions.stitching import stitch
from vidstate.video.objects.regions.windows import Window, windows
from vidstate.video.objects.tracks.tracking import WORKING_PIXELS

LABEL_BYTES = 4


def regions(
    video: str | os.PathLike[str],
    *,
    tracks: bool = True,
    constraint: bool | None = None,
    paper: bool = False,
    grouping: Grouping = "mrf",
    frames: int | None = None,
    start: float | None = None,
    end: float | None = None,
    fps: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Regions:
    """Segment a video or a folder of images, from `start` to `end` in seconds, or the first `frames` frames of that.

    `tracks` adds edges of zero weight along point tracks. `constraint` forbids merges between layers of tracks, and by
    default is on only with `paper`, the published recipe. `grouping` is the `method` of `layers`. `progress` is told
    the share done.
    """
    if frames is not None and frames < 1:
        raise ValueError(f"frames must be 1 or more, not {frames}")
    recipe = RegionRecipe(tracks, paper if constraint is None else constraint, paper, grouping)
    clip = open_excerpt(video, fps, start, end)
    size, expected = fit_size(clip.size, WORKING_PIXELS), stated_frames(clip, frames)
    check_room(expected, size[0] * size[1] * LABEL_BYTES, "take fewer with --frames")
    images = (frame.image for frame in islice(clip.frames(size), frames))
    return replace(stitch(_reporting(windows(images), expected, progress), recipe), first=clip.first)


def stated_frames(clip: Video, most: int | None = None) -> int:
    """How many frames the header promises, up to `most`; 0 if it is silent."""
    stated = round((clip.duration or 0) * clip.rate)
    return min(stated, most or stated)


def _reporting(parts: Iterable[Window], expected: int, progress: Callable[[float], None] | None) -> Iterator[Window]:
    for window in parts:
        yield window
        if progress and expected:
            progress(min(1.0, (window.start + window.settled) / expected))
