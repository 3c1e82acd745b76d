"""The recordings for which a folder stands, such as a camera's memory card."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from vidstate.video.activities.review.clip_index import CLIPS_FOLDER
from vidstate.video.media.frames import image_files, natural_order

VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v", ".mkv"}
    | {".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)
HIDDEN = (".", "$RECYCLE.BIN", "@eaDir", "#recycle", "lost+found", "System Volume Information")


def recordings_in(path: Path) -> list[Path]:
    """A folder stands for its videos, at any depth. If it is mostly of images, those are a recording too."""
    if not path.is_dir() or not os.access(path, os.R_OK):
        return [path]
    videos = sorted(_videos(path), key=lambda video: [natural_order(Path(part)) for part in video.parts])
    # A recorder may leave a still or two beside each video.
    return videos if 2 * len(videos) >= max(len(image_files(path)), 1) else [path, *videos]


def _videos(top: Path) -> Iterator[Path]:
    """Without the clips among earlier results."""

    def warn(error: OSError) -> None:
        warnings.warn(f"{error.filename}: {error.strerror}, so any videos there are left out", stacklevel=2)

    for folder, folders, files in os.walk(top, onerror=warn):
        is_result = "segments.csv" in files
        folders[:] = [name for name in folders if not (name.startswith(HIDDEN) or (is_result and name == CLIPS_FOLDER))]
        paths = (Path(folder, name) for name in files if not name.startswith("."))
        yield from (path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES)
