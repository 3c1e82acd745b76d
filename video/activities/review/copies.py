"""Clips that hold the recording's own packets, each from the last key frame before its start."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from av.stream import Stream

from vidstate.inference.runtime.whole_files import replacing
from vidstate.video.activities.review.clip_index import Clip
from vidstate.video.activities.workers.tasks import Advance
from vidstate.video.media.copying import Copier, copy_suffix
from vidstate.video.media.frames import TIME_SLACK, Video
from vidstate.video.media.packets import Timed, coding, timed_packets

INTERLEAVING = 2.0  # seconds by which sound may be stored before or after its picture

Wanted = tuple[float, float, str]  # a start, an end and an entry's name


def copy_clips(
    videos: Sequence[Video], starts: Sequence[float], wanted: Sequence[Wanted], folder: Path, advance: Advance
) -> list[Clip]:
    """A clip runs on into the next file if that is coded alike and does not overlap. Otherwise it gains a part."""
    last = max((end for _, end, _ in wanted), default=0.0)
    with ExitStack() as unfinished:
        cutter = _Cutter(wanted, folder, unfinished)
        for video, start, end in zip(videos, starts, [*starts[1:], math.inf], strict=False):
            if not cutter.needs(end):
                continue
            with timed_packets(video, start) as (streams, packets):
                cutter.begin(streams, start)
                for timed in packets:
                    cutter.take(timed)
                    if timed.is_key:
                        advance(min(max(timed.stored / last, 0), 1))
                    if not cutter.needs(end):
                        break
    return cutter.made


@dataclass
class _Part:
    wanted: Wanted
    index: int  # among the clips made
    copier: Copier
    closer: ExitStack = field(repr=False)


class _Cutter:
    def __init__(self, wanted: Sequence[Wanted], folder: Path, unfinished: ExitStack) -> None:
        self._due, self._folder, self._unfinished = deque(sorted(wanted)), folder, unfinished
        self._open: list[_Part] = []
        self._held: list[Timed] = []  # from the last key frame on, or the one before if that is not clean
        self._parts = Counter[str]()
        self._coding: object = None
        self._reached = -math.inf
        self.made: list[Clip] = []

    def needs(self, before: float) -> bool:
        return bool(self._open or (self._due and self._due[0][0] < before))

    def begin(self, streams: list[Stream], start: float) -> None:
        if coding(streams) != self._coding or start < self._reached:
            self._due.extendleft(
                (self._reached, *part.wanted[1:]) for part in self._open if part.wanted[1] > max(start, self._reached)
            )
            self._close(math.inf)
        self._streams, self._coding, self._held = streams, coding(streams), []

    def take(self, timed: Timed) -> None:
        if timed.is_picture:
            self._reached = timed.stored
            self._close(timed.stored - INTERLEAVING)
            if timed.is_key:
                self._start_until(timed.shown - TIME_SLACK)
                self._forget_before(timed)
        if self._held and self._held[0] is not timed:
            self._held.append(timed)
        for part in self._open:
            self._write(part, timed)
        if timed.is_picture:
            self._start_until(timed.stored)

    def _forget_before(self, key: Timed) -> None:
        keys = [place for place, each in enumerate(self._held) if each.is_key]
        if keys and not key.is_clean:
            del self._held[: keys[-1]]
        else:
            self._held = [key, *(each for each in self._held if not each.is_picture and each.shown >= key.shown)]

    def _start_until(self, time: float) -> None:
        while self._held and self._due and self._due[0][0] <= time:
            wanted, first = self._due.popleft(), self._held[0].shown
            self._parts[name := wanted[2]] += 1
            file = name + (f"-{self._parts[name]}" if self._parts[name] > 1 else "") + copy_suffix(self._streams)
            closer = self._unfinished.enter_context(ExitStack())
            copier = closer.enter_context(Copier(closer.enter_context(replacing(self._folder / file)), self._streams))
            self._open.append(_Part((first, *wanted[1:]), len(self.made), copier, closer))
            self.made.append(Clip(name, file, first, first))
            for timed in self._held:
                self._write(self._open[-1], timed)

    def _write(self, part: _Part, timed: Timed) -> None:
        if timed.stored <= max(part.wanted[:2]):
            part.copier.write(timed.packet)
            if timed.is_picture and timed.shown > self.made[part.index].end:
                self.made[part.index] = self.made[part.index]._replace(end=timed.shown)

    def _close(self, time: float) -> None:
        for part in [part for part in self._open if part.wanted[1] < time]:
            part.closer.close()
            self._open.remove(part)
