"""Clips and thumbnails of segments. All that is encoded comes from one pass over a recording or its proxy."""

import hashlib
import math
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from vidstate.inference.runtime.whole_files import replacing
from vidstate.video.activities.clock import Clock
from vidstate.video.activities.events.extraction import Job
from vidstate.video.activities.review.clip_index import Clip, write_clips
from vidstate.video.activities.review.clip_options import ClipOptions
from vidstate.video.activities.review.copies import Wanted, copy_clips
from vidstate.video.activities.review.overlays import Boxes, stamp
from vidstate.video.activities.workers.extraction_cache import digest, fingerprint
from vidstate.video.activities.workers.tasks import Advance
from vidstate.video.media.encoding import Encoder, jpeg
from vidstate.video.media.footage import Log, joined_pictures
from vidstate.video.media.frames import TIME_SLACK, Frame, Size, as_frames, fit_size
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.proxy import PREVIEW_PIXELS, proxy_frames
from vidstate.video.media.read_ahead import read_ahead
from vidstate.video.media.schedule import Span

THUMBNAIL_PIXELS = 240 * 150
PREVIEW_CRF, FULL_CRF = 28, 20


@dataclass(frozen=True)
class Shot:
    """What to make of one segment or burst."""

    name: str
    stills: tuple[float, ...]  # the times of the frames that its thumbnail shows, side by side
    clip: Span | None


@dataclass(frozen=True)
class Review:
    job: Job
    shots: tuple[Shot, ...]
    times: np.ndarray  # of the analysed frames
    starts: tuple[float, ...]  # of its videos
    boxes: Boxes
    clock: Clock | None
    options: ClipOptions
    folder: Path

    def fingerprint(self) -> str:
        drawn = hashlib.sha256(self.boxes.corners.tobytes()).hexdigest(), self.options.stamp and self.clock
        return digest(fingerprint(self.job), self.shots, self.options, drawn)

    @property
    def full(self) -> bool:
        """Whether clips are encoded at the video's own size and rate."""
        return self.options.kind == "full"

    @property
    def wanted(self) -> list[Wanted]:
        return sorted((*shot.clip, shot.name) for shot in self.shots if shot.clip)

    @property
    def encoded(self) -> list[Wanted]:
        return self.wanted if self.options.are_encoded else []

    @property
    def spans(self) -> list[Span]:
        stills = [(time - TIME_SLACK, time + TIME_SLACK) for shot in self.shots for time in shot.stills]
        return sorted(stills + [(start, end) for start, end, _ in self.encoded])

    @property
    def size(self) -> Size:
        pixels = (math.inf if self.full else PREVIEW_PIXELS) if self.encoded else THUMBNAIL_PIXELS
        return fit_size(self.job.videos[0].size, pixels)

    def write(self, advance: Advance) -> None:
        if self.options.kind != "copy":
            return write_clips(self.folder, self._encode(advance))
        self._encode(lambda share: advance(share / 2))
        copies = copy_clips(
            self.job.videos, self.starts, self.wanted, self.folder, lambda share: advance(0.5 + share / 2)
        )
        return write_clips(self.folder, copies)

    def _encode(self, advance: Advance) -> list[Clip]:
        spans = self.spans
        first, last = spans[0][0], max(end for _, end in spans)
        thumbnails = _Thumbnails(self.shots, self.folder)
        with single_threaded, ExitStack() as unfinished, closing(read_ahead(self._frames(spans))) as frames:
            clips = _Clips(self, unfinished)
            for frame in frames:
                self.boxes.draw(frame)
                thumbnails.show(frame)
                if self.options.stamp:
                    stamp(frame, self.clock)
                clips.show(frame)
                advance((frame.time - first) / (last - first))
        thumbnails.finish()
        return list(clips.made.values())

    def _frames(self, spans: list[Span]) -> Generator[Frame]:
        job = self.job
        if job.proxy and job.proxy.exists() and not self.full:  # there is none if the events came from the cache
            return proxy_frames(job.proxy, self.times, self.size, spans)
        rate = None if self.full else job.front_end.rate
        return as_frames(joined_pictures(job.videos, spans, rate, Log()), self.size)


class _Thumbnails:
    def __init__(self, shots: tuple[Shot, ...], folder: Path) -> None:
        self._folder = folder
        self._due = deque(sorted((time, shot.name, len(shot.stills)) for shot in shots for time in shot.stills))
        self._taken: dict[str, list[np.ndarray]] = {}

    def show(self, frame: Frame) -> None:
        while self._due and self._due[0][0] <= frame.time + TIME_SLACK:
            _, name, wanted = self._due.popleft()
            size = fit_size((frame.image.shape[1], frame.image.shape[0]), THUMBNAIL_PIXELS)
            self._taken.setdefault(name, []).append(cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA))
            if len(self._taken[name]) == wanted:
                self._write(name)

    def finish(self) -> None:
        for name in list(self._taken):
            self._write(name)

    def _write(self, name: str) -> None:
        with replacing(self._folder / f"{name}.jpg") as path:
            path.write_bytes(jpeg(np.hstack(self._taken.pop(name))))


class _Clips:
    """Padding makes clips overlap, so several may be open at once."""

    def __init__(self, review: Review, unfinished: ExitStack) -> None:
        self._review, self._unfinished = review, unfinished
        self._due = deque(review.encoded)
        self._open: list[tuple[float, float, Encoder, ExitStack, str]] = []
        self.made: dict[str, Clip] = {}

    def show(self, frame: Frame) -> None:
        while self._due and self._due[0][0] <= frame.time:
            _, end, name = self._due.popleft()
            self._open.append((frame.time, end, *self._start(name), name))
        for start, end, encoder, closer, name in self._open:
            if frame.time < end or frame.time == start:
                encoder.write(frame.image, frame.time - start)
                self.made[name] = Clip(name, f"{name}.mp4", start, frame.time)
            else:
                closer.close()
        self._open = [clip for clip in self._open if frame.time < clip[1] or frame.time == clip[0]]

    def _start(self, name: str) -> tuple[Encoder, ExitStack]:
        job, full = self._review.job, self._review.full
        rate = job.videos[0].rate if full else min(job.videos[0].rate, job.front_end.rate)
        closer = self._unfinished.enter_context(ExitStack())
        path = closer.enter_context(replacing(self._review.folder / f"{name}.mp4"))
        encoder = Encoder(path, rate, crf=FULL_CRF if full else PREVIEW_CRF, preset="superfast")
        return closer.enter_context(encoder), closer
