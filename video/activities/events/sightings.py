"""Blobs that wait for later frames to show whether they were events."""

import enum
from collections import deque
from dataclasses import dataclass

import numpy as np

from vidstate.video.activities.events.blobs import Blob
from vidstate.video.activities.events.motion import MOTION_SECONDS
from vidstate.video.activities.events.observations import Observation, observe_events
from vidstate.video.activities.events.scenery import Scenery
from vidstate.video.media.frames import TIME_SLACK

STILL_SECONDS = 60.0  # for which a faint visitor may stand without visible motion
DOUBT_SECONDS = 6.0  # how long motion in familiar colours is watched, to see whether it goes anywhere
COMPANY_SECONDS = 2.0  # within which a real mover is seen again


class Verdict(enum.Enum):
    EVENT = enum.auto()
    NOTHING = enum.auto()
    SMALL = enum.auto()  # an event unless it proves to be a stray piece of scenery
    FAMILIAR = enum.auto()  # it moves but has the place's own colours: an event unless it proves to be scenery
    STILL = enum.auto()  # a visitor at rest in a murky picture: an event if it moves again


@dataclass
class Sighting:
    time: float
    blob: Blob  # of a mover, only the pixels that move
    features: np.ndarray
    verdict: Verdict
    colours: np.ndarray  # (pixels, 3): the new ones of a SMALL mover, and otherwise none


class Backlog:
    """Frames whose sightings are not all decided yet."""

    def __init__(self, scenery: Scenery) -> None:
        self._scenery = scenery
        self._pending: deque[tuple[float, list[Sighting]]] = deque()
        self._movers: deque[Sighting] = deque()
        self._resting: list[Sighting] = []

    def add(self, time: float, movers: list[Sighting], resting: list[Sighting]) -> None:
        for sighting in self._resting:  # a visitor that moves again was there all along
            if sighting.verdict is Verdict.STILL and any(sighting.blob.is_near(mover.blob, 0) for mover in movers):
                sighting.verdict = Verdict.EVENT
        self._resting = [sighting for sighting in self._resting if sighting.verdict is Verdict.STILL] + resting
        self._movers.extend(movers)
        self._pending.append((time, movers + resting))

    def release(self, now: float) -> list[Observation]:
        """The frames that can be decided by `now`, in order."""
        released = []
        while self._pending and all(self._decide(sighting, now) for sighting in self._pending[0][1]):
            time, sightings = self._pending.popleft()
            released.append(
                observe_events(time, [seen.features for seen in sightings if seen.verdict is Verdict.EVENT])
            )
        horizon = (self._pending[0][0] if self._pending else now) - COMPANY_SECONDS
        while self._movers and self._movers[0].time < horizon:
            self._movers.popleft()
        return released

    def _decide(self, sighting: Sighting, now: float) -> bool:
        if sighting.verdict in (Verdict.SMALL, Verdict.FAMILIAR) and now >= sighting.time + DOUBT_SECONDS:
            is_real = sighting.verdict is Verdict.SMALL or self._has_company(sighting)
            is_event = is_real and not self._is_scenery(sighting)
            sighting.verdict = Verdict.EVENT if is_event else Verdict.NOTHING
        if sighting.verdict is Verdict.STILL and now >= sighting.time + STILL_SECONDS:
            sighting.verdict = Verdict.NOTHING
        return sighting.verdict in (Verdict.EVENT, Verdict.NOTHING)

    def _is_scenery(self, sighting: Sighting) -> bool:
        return self._scenery.explains(sighting.blob, sighting.colours)

    def _has_company(self, sighting: Sighting) -> bool:
        """Whether it moved at another moment too. A digit that changes once does not."""
        return any(
            MOTION_SECONDS - TIME_SLACK <= abs(other.time - sighting.time) <= COMPANY_SECONDS
            and sighting.blob.is_near(other.blob, max(sighting.blob.mask.shape))
            and (other.verdict is Verdict.EVENT or not self._is_scenery(other))
            for other in self._movers
        )
