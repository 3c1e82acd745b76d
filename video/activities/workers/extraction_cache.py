"""Extractions kept on disk, so that a rerun decodes only what has changed."""

import gzip
import hashlib
import io
import zlib
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import numpy as np

from vidstate.inference.runtime.source_code import source_digest
from vidstate.inference.runtime.whole_files import replacing
from vidstate.video.activities.events.extraction import Extraction, Job
from vidstate.video.activities.events.pieces import extract
from vidstate.video.media.frames import image_files


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def fingerprint(job: Job) -> str:
    """Changes when the job, any of its files or the code that reads them does."""
    paths = [video.path for video in job.videos]
    files = [file for path in paths for file in (image_files(path) if path.is_dir() else [path])]
    states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in map(Path.stat, files)]
    return digest(_name(job), states, source_digest(extract.__module__))


def load(folder: Path, job: Job, expected: str) -> Extraction | None:
    """The kept extraction, unless it is absent or stale."""
    kept = _read(folder / _name(job))
    if not kept or kept.pop("mark") != expected:
        return None
    return Extraction(**{**kept, "end": float(kept["end"]), "damage": tuple(kept["damage"].tolist())})


def keep(folder: Path, job: Job, mark: str, extraction: Extraction) -> None:
    """The arrays follow one another in a gzip file. One that fails its checksum is someone else's, and is spared."""
    path = folder / _name(job)
    folder.mkdir(parents=True, exist_ok=True)
    if not path.exists() or _read(path):
        with replacing(path) as scratch, gzip.open(scratch, "wb", compresslevel=1) as file:
            for value in (mark, *astuple(extraction)):
                np.save(file, value)


def _read(path: Path) -> dict[str, Any] | None:
    try:
        stream = io.BytesIO(gzip.decompress(path.read_bytes()))
        return {name: np.load(stream) for name in ("mark", *(field.name for field in fields(Extraction)))}
    except (OSError, EOFError, ValueError, zlib.error):
        return None


def _name(job: Job) -> str:
    videos = [(str(video.path.resolve()), float(video.rate), video.begins) for video in job.videos]
    return digest(videos, job.front_end, job.span, job.quick) + ".gz"
