"""Scene events, a frame at a time and in flat memory: the default detector, and the paper's."""

import enum
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from vidstate.video.background import MOTION_SECONDS, Background, Change, smooth
from vidstate.video.blobs import EVENT_COLUMNS, Blob, ChangeHistory, find_blobs
from vidstate.video.frames import Frame
from vidstate.video.scenery import Scenery

OPENING_SECONDS = 2.0  # the first background is the median of these
LEAST_MOVING = 5  # pixels of a blob that must move
VISITOR_SHARE = 0.15  # of a blob in new colours, which makes it a visitor
SMALL_AREA = 200  # pixels of new colours, below which they may be a stray piece of scenery
REST_SECONDS = 30.0  # after which a thing that stands still joins the background
MURKY_REST_SECONDS = 60.0  # longer where a person's small movements cannot be seen
DOUBT_SECONDS = 6.0  # how long motion in familiar colours is watched, to see whether it goes anywhere
COMPANY_SECONDS = 2.0  # within which a real mover is seen again

PAPER_MEMORY_SECONDS = 300.0
PAPER_LEAST_HISTORY = 0.25  # the paper's threshold on a blob's mean history, whose value it does not give


class Observation(NamedTuple):
    time: float
    rows: np.ndarray  # one for each event in the frame, or the frame's one colour histogram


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
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.uint8))  # the new ones, of a small mover


class EventDetector:
    """Finds things that differ from the background and move, leaving out scenery that moves by itself.

    `update` returns the frames that are now decided, in order. One that needs later evidence comes some seconds late.
    """

    def __init__(self, watched: np.ndarray, calm: Sequence[np.ndarray] = ()) -> None:
        self._watched = watched
        self._calm = calm
        self._history = ChangeHistory(watched.shape)
        self._opening: list[Frame] | None = []
        self._pending: deque[tuple[float, list[Sighting]]] = deque()
        self._movers: deque[Sighting] = deque()
        self._resting: list[Sighting] = []
        self._moved = np.full(watched.shape, -math.inf)  # when a moving visitor last covered each pixel
        self._time = -math.inf

    @property
    def restless(self) -> np.ndarray:
        return self._scenery.mostly_restless

    def update(self, frame: Frame) -> list[Observation]:
        if self._opening is None:
            self._look(frame)
        else:
            self._opening.append(frame)
            if frame.time - self._opening[0].time >= OPENING_SECONDS:
                self._start(self._opening)
        return self._release(frame.time)

    def finish(self) -> list[Observation]:
        if self._opening:
            self._start(self._opening)
        return self._release(math.inf)

    def _start(self, opening: list[Frame]) -> None:
        pictures = self._calm or [frame.image for frame in opening]
        self._background, self._scenery = Background(pictures), Scenery(smooth(pictures[0]))
        self._time, self._opening, self._calm = opening[0].time, None, ()
        for frame in opening:
            self._look(frame)

    def _look(self, frame: Frame) -> None:
        change = self._background.compare(frame.time, frame.image)
        foreground = change.foreground & self._watched
        self._history.update(foreground, frame.time - self._time)
        self._time = frame.time
        blobs = [(blob, _moves(blob, change.moving)) for blob in find_blobs(foreground)]
        movers, still = ([blob for blob, moves in blobs if moves is wanted] for wanted in (True, False))
        sightings = self._sight_movers(movers, change) if movers else []
        self._movers.extend(sightings)
        self._wake([sighting.blob for sighting in sightings])
        if change.murky:
            sightings += self._sight_resting(still, change)
        self._pending.append((frame.time, sightings))
        self._learn(change, movers, still)

    def _learn(self, change: Change, movers: list[Blob], still: list[Blob]) -> None:
        for blob in movers:
            self._background.hold(self._time, change, blob)
        if self._background.is_due(self._time):
            for blob in still:
                if not self._is_visitor(blob, change):  # but the ghost of one, where it used to stand
                    self._background.let_go(blob)
            self._background.learn(self._time, change, MURKY_REST_SECONDS if change.murky else REST_SECONDS)
        self._scenery.learn(self._time, change)

    def _is_visitor(self, blob: Blob, change: Change) -> bool:
        return bool(np.count_nonzero(self._scenery.new_colours(blob, change)) >= VISITOR_SHARE * blob.area)

    def _sight_movers(self, movers: list[Blob], change: Change) -> list[Sighting]:
        new = np.zeros_like(change.moving)
        for blob in movers:
            new[blob.window()] |= self._scenery.new_colours(blob, change)
        telling = new | ~self._scenery.restless  # in front of scenery, only new colours count
        moving = change.moving & telling
        sightings = []
        for part in (part for blob in movers for part in blob.within(telling) if _moves(part, moving)):
            verdict = _first_verdict(part, new)
            if verdict is not Verdict.FAMILIAR:
                self._scenery.note_visitor(self._time, part, new)
            part.paint(self._moved, self._time)
            motion = Blob(part.left, part.top, part.mask & moving[part.window()])
            sightings.append(Sighting(self._time, motion, self._history.describe(part), verdict))
            if verdict is Verdict.SMALL:
                sightings[-1].colours = part.pixels(change.image)[part.pixels(new)]
        return sightings

    def _sight_resting(self, blobs: list[Blob], change: Change) -> list[Sighting]:
        sightings = [
            Sighting(self._time, blob, self._history.describe(blob), Verdict.STILL)
            for blob in blobs
            if np.median(blob.pixels(self._moved)) > self._time - MURKY_REST_SECONDS and self._is_visitor(blob, change)
        ]
        self._resting += sightings
        return sightings

    def _wake(self, movers: list[Blob]) -> None:
        """A resting visitor that moves again was there all along."""
        for sighting in self._resting if movers else ():
            if sighting.verdict is Verdict.STILL and any(_is_near(sighting.blob, blob, 0) for blob in movers):
                sighting.verdict = Verdict.EVENT
        self._resting = [sighting for sighting in self._resting if sighting.verdict is Verdict.STILL]

    def _release(self, now: float) -> list[Observation]:
        released = []
        while self._pending and all(self._decide(sighting, now) for sighting in self._pending[0][1]):
            time, sightings = self._pending.popleft()
            released.append(_observe(time, [seen.features for seen in sightings if seen.verdict is Verdict.EVENT]))
        horizon = (self._pending[0][0] if self._pending else now) - COMPANY_SECONDS
        while self._movers and self._movers[0].time < horizon:
            self._movers.popleft()
        return released

    def _decide(self, sighting: Sighting, now: float) -> bool:
        if sighting.verdict in (Verdict.SMALL, Verdict.FAMILIAR) and now >= sighting.time + DOUBT_SECONDS:
            is_real = sighting.verdict is Verdict.SMALL or self._has_company(sighting)
            is_event = is_real and not self._is_scenery(sighting)
            sighting.verdict = Verdict.EVENT if is_event else Verdict.NOTHING
        if sighting.verdict is Verdict.STILL and now >= sighting.time + MURKY_REST_SECONDS:
            sighting.verdict = Verdict.NOTHING
        return sighting.verdict in (Verdict.EVENT, Verdict.NOTHING)

    def _is_scenery(self, sighting: Sighting) -> bool:
        return self._scenery.explains(sighting.blob, sighting.colours)

    def _has_company(self, sighting: Sighting) -> bool:
        """Whether it moved at another moment too. A digit that changes once does not."""
        return any(
            MOTION_SECONDS - 1e-3 <= abs(other.time - sighting.time) <= COMPANY_SECONDS
            and _is_near(sighting.blob, other.blob, max(sighting.blob.mask.shape))
            and (other.verdict is Verdict.EVENT or not self._is_scenery(other))
            for other in self._movers
        )


class PaperDetector:
    """Xiang and Gong's events: blobs of a Gaussian mixture's foreground whose mean change history is high."""

    def __init__(self, watched: np.ndarray) -> None:
        self._watched = watched
        self._history = ChangeHistory(watched.shape)
        self._mixture = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
        self._time: float | None = None

    def update(self, frame: Frame) -> list[Observation]:
        elapsed = math.inf if self._time is None else frame.time - self._time
        self._time = frame.time
        mask = self._mixture.apply(frame.image, learningRate=min(elapsed / PAPER_MEMORY_SECONDS, 1.0))
        if elapsed >= PAPER_MEMORY_SECONDS:  # the mixture has just started afresh, and calls everything foreground
            return [_observe(frame.time, [])]
        foreground = (mask > 0) & self._watched
        self._history.update(foreground, elapsed)
        blobs = find_blobs(foreground)
        events = [blob for blob in blobs if blob.pixels(self._history.values).mean() > PAPER_LEAST_HISTORY]
        return [_observe(frame.time, [self._history.describe(blob) for blob in events])]

    def finish(self) -> list[Observation]:
        return []


def _first_verdict(blob: Blob, new: np.ndarray) -> Verdict:
    new_area = np.count_nonzero(blob.pixels(new))
    if new_area < VISITOR_SHARE * blob.area:
        return Verdict.FAMILIAR
    return Verdict.SMALL if new_area < SMALL_AREA else Verdict.EVENT


def _observe(time: float, events: list[np.ndarray]) -> Observation:
    return Observation(time, np.array(events, np.float32).reshape(-1, len(EVENT_COLUMNS)))


def _moves(blob: Blob, moving: np.ndarray) -> bool:
    return int(np.count_nonzero(moving[blob.window()] & blob.mask)) >= LEAST_MOVING


def _is_near(one: Blob, other: Blob, reach: int) -> bool:
    left, top, right, bottom = one.box
    other_left, other_top, other_right, other_bottom = other.box
    return max(left - other_right, other_left - right, top - other_bottom, other_top - bottom) < reach
