"""Extractions kept on disk, so that a rerun decodes only what has changed."""

import functools
import hashlib
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from vidstate.video.events.extraction import Extraction, Job
from vidstate.video.media.frames import image_files

# Whatever decides an extraction's content. A change to any of it makes the kept ones stale.
PACKAGES = ("events", "media")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def fingerprint(job: Job) -> str:
    """Changes when the job, any of its files or the code that reads them does."""
    paths = [video.path for video in job.videos]
    files = [file for path in paths for file in (image_files(path) if path.is_dir() else [path])]
    states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in map(Path.stat, files)]
    return digest(_name(job), states, _code())


def load(folder: Path, job: Job, expected: str) -> Extraction | None:
    """The kept extraction, unless it is absent, stale or was not written to its end."""
    try:
        with (folder / _name(job)).open("rb") as file, np.load(file) as stored:
            fields = dict(stored)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error):
        return None
    if fields.pop("fingerprint", None) != expected:
        return None
    return Extraction(**{**fields, "end": float(fields["end"]), "damage": tuple(fields["damage"].tolist())})


def keep(folder: Path, job: Job, mark: str, extraction: Extraction) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / _name(job), fingerprint=mark, **asdict(extraction))


def _name(job: Job) -> str:
    videos = [(str(video.path.resolve()), float(video.rate)) for video in job.videos]
    return digest(videos, job.front_end, job.span) + ".npz"


@functools.cache
def _code() -> str:
    return digest(
        [path.read_bytes() for name in PACKAGES for path in sorted(Path(__file__).parents[1].glob(f"{name}/*.py"))]
    )
