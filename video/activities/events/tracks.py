"""Following blobs from frame to frame, and holding frames back until it is known which blobs were events."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.observations import Observation, observe_events
from vidstate.video.activities.events.sight import Sight
from vidstate.video.media.frames import TIME_SLACK


class Evidence(NamedTuple):
    moves: bool
    stands_out: bool  # it is neither a patch of light nor a small piece of a wider stir
    is_novel: bool
    is_distinct: bool  # some of it, at least, is novel


@dataclass
class Pause:
    """A thing at rest. It counts if it moves again in time."""

    blob: Blob
    start: float
    approached: float = -math.inf  # when something else last moved near it
    resumed: bool | None = None


@dataclass
class Sighting:
    """One blob in one frame. A verdict is None while it is in doubt."""

    time: float
    blob: Blob
    row: np.ndarray
    evidence: Evidence
    is_visitor: bool | None = None
    pause: Pause | None = None
    may_be_jump: bool = False

    @property
    def is_event(self) -> bool | None:
        verdicts = self.is_visitor, self.pause.resumed if self.pause else True, None if self.may_be_jump else True
        return False if False in verdicts else None if None in verdicts else True


@dataclass(eq=False)
class Track:
    recent: deque[Sighting] = field(default_factory=deque)
    proven: float = -math.inf  # when it last showed that it is not scenery
    outset: list[Sighting] = field(default_factory=list)  # the first of its present movement

    def close_outset(self, pause: Pause | None = None) -> None:
        for seen in self.outset:
            seen.may_be_jump = False
            seen.pause = pause if pause and 2 * pause.blob.overlap(seen.blob) > seen.blob.area else None
        self.outset = []

    def give_up(self, before: float) -> None:
        """What has not proved a visitor by now was scenery."""
        while self.recent and self.recent[0].time < before:
            old = self.recent.popleft()
            old.is_visitor = bool(old.is_visitor)


class Tracker:
    def __init__(self, shape: tuple[int, ...], sight: Sight) -> None:
        self.swayed = np.full(shape, -math.inf)  # when each pixel was last in a blob that proved to be scenery
        self._sight = sight
        self._tracks: list[Track] = []
        self._pauses: list[Pause] = []
        self._held: deque[tuple[float, list[Sighting]]] = deque()

    @property
    def undecided(self) -> list[Sighting]:
        """What is still followed, or held back."""
        return [track.recent[-1] for track in self._tracks] + [
            seen for _, sightings in self._held for seen in sightings if seen.is_event is not False
        ]

    def match(self, blobs: list[Blob]) -> list[Track]:
        """The track that each blob continues, or an empty one. Earlier blobs choose first."""
        free, tracks = {track: track.recent[-1].blob for track in self._tracks}, []
        for blob in blobs:
            overlaps = {track: old.overlap(blob) for track, old in free.items() if self._could_become(old, blob)}
            tracks.append(max(overlaps, key=overlaps.__getitem__, default=None) or Track())
            free.pop(tracks[-1], None)
        return tracks

    def add(self, time: float, tracks: list[Track], sightings: list[Sighting], foreground: np.ndarray) -> list[Blob]:
        """Returns the things at rest that have just moved again."""
        for track, seen in zip(tracks, sightings, strict=True):
            self._extend(track, seen)
        for track in self._tracks:
            if time - track.recent[-1].time >= self._sight.step:
                track.give_up(math.inf)
                track.close_outset()
        self._tracks = [track for track in dict.fromkeys(tracks + self._tracks) if track.recent]
        self._held.append((time, sightings))
        resumed = self._time_pauses(time, sightings, foreground)
        for track in tracks:
            self._time_outset(track)
        return resumed

    def drop_jumps(self) -> None:
        """What has only just appeared was the beginning of a change of lighting."""
        for track in self._tracks:
            if len(track.outset) == len(track.recent):
                track.close_outset(Pause(track.recent[-1].blob, math.inf, resumed=False))

    def skip(self, time: float) -> None:
        """A frame in which nothing can be made out."""
        self._held.append((time, []))

    def release(self) -> list[Observation]:
        """The frames that are decided, in order."""
        released = []
        while self._held and all(seen.is_event is not None for seen in self._held[0][1]):
            released.append(self._pop())
        return released

    def finish(self) -> list[Observation]:
        for track in self._tracks:
            track.close_outset()
        self._tracks, self._pauses = [], []
        return [self._pop() for _ in range(len(self._held))]

    def _pop(self) -> Observation:
        time, sightings = self._held.popleft()
        for seen in sightings:
            if not seen.is_visitor:
                seen.blob.paint(self.swayed, time)
        return observe_events(time, [seen.row for seen in sightings if seen.is_event])

    def _could_become(self, old: Blob, new: Blob) -> bool:
        return old.is_near(new, self._sight.gap) and min(old.area, new.area) >= self._sight.share * max(
            old.area, new.area
        )

    def _extend(self, track: Track, seen: Sighting) -> None:
        """A visitor brings something new or goes somewhere. Scenery does neither."""
        if track.recent and track.recent[0].is_visitor and seen.evidence.is_distinct and not seen.evidence.moves:
            track.proven += seen.time - track.recent[-1].time  # a proof does not age during a pause
        track.recent.append(seen)
        track.give_up(seen.time - self._sight.doubt)
        if seen.evidence.is_novel or (seen.evidence.stands_out and self._has_travelled(track)):
            track.proven = seen.time
        if track.proven >= seen.time - self._sight.calm:
            for earlier in reversed(track.recent):
                has_rested = earlier.pause and earlier.time - earlier.pause.start >= self._sight.calm
                if earlier.is_visitor or has_rested:  # what long lay there unproven is not what has now come
                    break
                earlier.is_visitor = True

    def _time_outset(self, track: Track) -> None:
        """A single jump, as of a digit or a lamp, is no movement but the start of the rest that follows it."""
        seen = track.recent[-1]
        if seen.pause:
            track.close_outset(seen.pause)
        elif track.outset or len(track.recent) == 1 or not track.recent[-2].evidence.moves:
            track.outset.append(seen)
            seen.may_be_jump = True
            if seen.time - track.outset[0].time >= 2 * self._sight.step - TIME_SLACK:
                track.close_outset()

    def _has_travelled(self, track: Track) -> bool:
        """Whether, since its last proof, it has gone fairly straight for more than its own length and a sway."""
        trail = [seen for seen in track.recent if seen.time >= track.proven] or [track.recent[-1]]
        first, last, sight = trail[0], trail[-1], self._sight
        if first.blob.is_near(last.blob, 0) or last.time - first.time < 2 * sight.step:
            return False
        boxes = np.array([*{seen.time // sight.step: seen.blob.box for seen in trail}.values()])
        way, length = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=0)
        shift = np.abs(way[-1] - way[0])
        return bool((shift > length + sight.sway).any() and 2 * shift.sum() > np.abs(np.diff(way, axis=0)).sum())

    def _time_pauses(self, time: float, sightings: list[Sighting], foreground: np.ndarray) -> list[Blob]:
        for pause in self._pauses:
            is_over = time - pause.start > self._sight.pause
            pause.resumed = False if is_over else self._resumes(time, pause, sightings, foreground)
        resumed = [pause.blob for pause in self._pauses if pause.resumed]
        self._pauses = [pause for pause in self._pauses if pause.resumed is None]
        for seen in sightings:
            if not seen.evidence.moves:
                same = (pause for pause in self._pauses if 2 * pause.blob.overlap(seen.blob) > seen.blob.area)
                seen.pause = next(same, None)
                if not seen.pause:
                    seen.pause = Pause(seen.blob, time)
                    self._pauses.append(seen.pause)
        return resumed

    def _resumes(self, time: float, pause: Pause, sightings: list[Sighting], foreground: np.ndarray) -> bool | None:
        """A thing has moved again if it stirs by itself or goes away. It has not if it fades, or is only passed."""
        still = pause.blob
        near = [seen for seen in sightings if still.is_near(seen.blob, max(*still.mask.shape, self._sight.sway))]
        movers = [seen.blob for seen in near if seen.evidence.moves]
        if any(2 * still.overlap(mover) <= mover.area for mover in movers):
            pause.approached = time
        is_alone = time - pause.approached > 2 * self._sight.step
        if 2 * np.count_nonzero(still.pixels(foreground)) < still.area:
            if any(self._sight.share * mover.area > still.area for mover in movers):
                return False  # it was only tidied away
            return bool(movers) or not is_alone or any(2 * seen.blob.area > still.area for seen in near)
        return True if movers and is_alone else None
