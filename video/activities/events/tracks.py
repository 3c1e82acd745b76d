"""Following blobs from frame to frame, and holding frames back until it is known which blobs were events."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.observations import Observation, observe_events
from vidstate.video.activities.events.sight import Sight


@dataclass
class Pause:
    """A thing at rest. It counts if it moves again in time."""

    blob: Blob
    start: float
    approached: float = -math.inf  # when something else last moved near it
    resumed: bool | None = None


@dataclass
class Sighting:
    """One blob in one frame."""

    time: float
    blob: Blob
    row: np.ndarray
    moves: bool
    stands_out: bool
    is_novel: bool
    is_visitor: bool | None = None
    pause: Pause | None = None

    @property
    def is_event(self) -> bool | None:
        """None while it is in doubt."""
        verdicts = self.is_visitor, self.pause.resumed if self.pause else True
        return False if False in verdicts else None if None in verdicts else True


@dataclass
class Track:
    recent: deque[Sighting] = field(default_factory=deque)
    proven: float = -math.inf  # when it last showed that it is not scenery


class Tracker:
    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._tracks: list[Track] = []
        self._pauses: list[Pause] = []
        self._held: deque[tuple[float, list[Sighting]]] = deque()

    def add(self, time: float, sightings: list[Sighting], foreground: np.ndarray) -> list[Blob]:
        """Returns the things at rest that have just moved again."""
        self._follow(time, sightings)
        self._held.append((time, sightings))
        return self._time_pauses(time, sightings, foreground)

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
        self._tracks, self._pauses = [], []
        return [self._pop() for _ in range(len(self._held))]

    def _pop(self) -> Observation:
        time, sightings = self._held.popleft()
        return observe_events(time, [seen.row for seen in sightings if seen.is_event])

    def _follow(self, time: float, sightings: list[Sighting]) -> None:
        sight, free, self._tracks = self._sight, self._tracks, []
        for seen in sorted(sightings, key=lambda seen: -seen.blob.area):
            near = [track for track in free if self._could_become(track.recent[-1].blob, seen.blob)]
            track = max(near, key=lambda track: track.recent[-1].blob.overlap(seen.blob), default=Track())
            free = [other for other in free if other is not track]
            self._extend(track, seen)
            self._tracks.append(track)
        for track in free:
            if time - track.recent[-1].time < sight.step:
                self._tracks.append(track)
            else:
                for seen in track.recent:
                    seen.is_visitor = bool(seen.is_visitor)

    def _could_become(self, old: Blob, new: Blob) -> bool:
        small, large = sorted([old.area, new.area])
        return old.is_near(new, self._sight.gap) and large <= self._sight.growth * small

    def _extend(self, track: Track, seen: Sighting) -> None:
        """A visitor brings something new or goes somewhere. Scenery does neither."""
        since = seen.time - self._sight.doubt
        track.recent.append(seen)
        while track.recent[0].time < since:
            old = track.recent.popleft()
            old.is_visitor = bool(old.is_visitor)
        if seen.stands_out and (seen.is_novel or self._has_travelled(track)):
            track.proven = seen.time
        if track.proven >= seen.time - self._sight.calm:
            for earlier in reversed(track.recent):
                if earlier.is_visitor:
                    break
                earlier.is_visitor = True

    def _has_travelled(self, track: Track) -> bool:
        """Whether it has gone further than its own length and than scenery sways, by a fairly direct way."""
        first, last, sight = track.recent[0], track.recent[-1], self._sight
        if first.blob.is_near(last.blob, 0) or last.time - first.time < 2 * sight.step:
            return False
        boxes = np.array([*{seen.time // sight.step: seen.blob.box for seen in track.recent}.values()])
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
            if not seen.moves:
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
        others = [seen for seen in near if 2 * still.overlap(seen.blob) <= seen.blob.area]
        if any(seen.moves for seen in others):
            pause.approached = time
        is_alone = time - pause.approached > 2 * self._sight.step
        if 2 * np.count_nonzero(still.pixels(foreground)) < still.area:
            return not is_alone or any(seen.moves or 2 * seen.blob.area > still.area for seen in near)
        return True if is_alone and any(seen.moves for seen in near) else None
