"""A snapshot and a clip of each visit. Motion starts the clip, since the segmenter may take a minute to be sure."""

import errno
import math
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.watching.backlog import Backlog
from vidstate.video.activities.watching.clip import Clip
from vidstate.video.activities.watching.names import Source
from vidstate.video.activities.watching.reporter import Reporter
from vidstate.video.activities.watching.store import Store
from vidstate.video.media.copying import copy_suffix
from vidstate.video.media.encoding import jpeg
from vidstate.video.media.reels import Piece

MARGIN = 5.0  # seconds of a clip before its first movement, and after its last
POSE = 1.5  # seconds after its first movement at which a thing is pictured, if they have passed
LONGEST_CLIP = 300.0  # seconds, after which a visit goes on in another. It is the most that a power cut can take.
LARGEST_CLIP, LIMIT_SHARE = 2**26, 1 / 16  # bytes likewise, and a share of the limit, since an open clip must stay
REMEMBERED = 1_000  # files, for the visits that are found late
RETRY = 10.0  # seconds after a failure before a visit's clip is tried again


class Recorder:
    def __init__(self, source: Source, store: Store, reporter: Reporter) -> None:
        self._source, self._store, self._reporter = source, store, reporter
        self._largest = min(LARGEST_CLIP, LIMIT_SHARE * store.limit)
        self._backlog = Backlog()
        self._clip: Clip | None = None
        self._clips = deque[tuple[float, float, Path]](maxlen=REMEMBERED)
        self._snapshots = deque[tuple[float, Path]](maxlen=REMEMBERED)
        self._failed, self._has_warned = -math.inf, False

    def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._backlog.add(piece)
            if not (clip := self._clip):
                continue
            is_long = clip.size >= self._largest or piece.time - clip.start >= LONGEST_CLIP
            if piece.reel is not clip.reel or (is_long and piece.packet.is_keyframe):
                self.close()
                self._open(piece.time)
            else:
                self._write([piece])

    def follow(self, seen: float, undecided: float) -> None:
        """`seen` is when anything was last in view, and `undecided` the earliest that a visit may yet be dated."""
        now = self._reporter.now
        if now - seen > MARGIN and not self._reporter.is_active:
            self.close()
        elif not self._clip and now - self._failed >= RETRY:
            self._open(self._clips[-1][1] if self._clips else -math.inf)
        self._backlog.forget(undecided - MARGIN)

    def evidence(self, time: float, is_visit: bool) -> Message:
        """The `snapshot` and the `clip` of what began at this time. A visit has those of its motion, if it had any."""
        if not (self._clip or (is_visit and self._holding(time))):
            self._open(time - MARGIN)
        clip = self._holding(time)
        snapshot = self._nearest(time, MARGIN) if is_visit else None
        snapshot = snapshot or self._snapshot(time) or (self._nearest(time, LONGEST_CLIP) if is_visit else None)
        return {name: str(path) for name, path in (("snapshot", snapshot), ("clip", clip)) if path}

    def close(self) -> None:
        if clip := self._clip:
            with self._surviving():
                clip.publish()
                self._clip, self._has_warned = None, False
                self._clips.append((clip.start, clip.end, clip.path))
                self._reporter.report({"type": "clip", "time": clip.start, "end": clip.end, "clip": str(clip.path)})

    def _holding(self, time: float) -> Path | None:
        """The last clip that holds this time, or else the first after it."""
        clips = [*self._clips, *([(self._clip.start, math.inf, self._clip.path)] if self._clip else [])]
        ranked = [((max(start, time), -start), path) for start, end, path in clips if end >= time]
        return min(ranked)[1] if ranked else None

    def _nearest(self, time: float, within: float) -> Path | None:
        distance, path = min(((abs(taken - time), path) for taken, path in self._snapshots), default=(math.inf, None))
        return path if distance <= within else None

    def _open(self, since: float) -> None:
        if pieces := [piece for run in self._backlog.since(since) for piece in run]:
            with self._surviving():
                first = pieces[0]
                draft = self._store.draft(self._source.name, self._stem(first.time), copy_suffix([first.reel.stream]))
                self._clip = Clip(draft, first)
            self._write(pieces)

    def _write(self, pieces: Iterable[Piece]) -> None:
        with self._surviving():
            if (clip := self._clip) and not all(map(clip.write, pieces)):
                if not clip.size:
                    raise _no_room()
                self._failed = self._reporter.now
                self.close()

    def _snapshot(self, time: float) -> Path | None:
        moment = min(time + POSE, self._reporter.now)
        run, *_ = self._backlog.since(moment) or [[]]
        if not run or run[0].time > moment + MARGIN:
            return None
        with self._surviving(spares_clip=True):
            content = jpeg(run[0].reel.image(run, moment, within=POSE / 3))
            draft = self._store.draft(self._source.name, self._stem(time), ".jpg")
            try:
                if not draft.grow(len(content)):
                    raise _no_room()
                draft.scratch.write_bytes(content)
                draft.publish()
            finally:
                draft.discard()
            self._snapshots.append((time, draft.path))
            return draft.path
        return None

    def _stem(self, time: float) -> str:
        if clock := self._reporter.clock:
            return f"{clock.at(time):%Y-%m-%d_%H-%M-%S}"
        seconds = int(max(time, 0))
        return f"{seconds // 3600:02}h{seconds // 60 % 60:02}m{seconds % 60:02}s"

    @contextmanager
    def _surviving(self, spares_clip: bool = False) -> Iterator[None]:
        """A file that cannot be written costs that file alone."""
        try:
            yield
        except (OSError, ValueError, av.FFmpegError) as error:
            if not spares_clip:
                clip, self._clip, self._failed = self._clip, None, self._reporter.now
                if clip:
                    clip.discard()
            if not self._has_warned:
                self._has_warned, cause = True, getattr(error, "strerror", None) or error
                warnings.warn(f"{self._source.label}: a snapshot or a clip is lost: {cause}", stacklevel=3)


def _no_room() -> OSError:
    return OSError(errno.ENOSPC, "the limit on disk space is too small")
