"""Scene events, a frame at a time and in flat memory."""

import math
from collections.abc import Sequence

import numpy as np

from vidstate.video.activities.events.background import Background, Change
from vidstate.video.activities.events.blobs import Blob, ChangeHistory, find_blobs
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.pictures import grey, smooth
from vidstate.video.activities.events.scenery import Scenery
from vidstate.video.activities.events.sightings import STILL_SECONDS, Backlog, Sighting, Verdict
from vidstate.video.activities.events.travel import Travel
from vidstate.video.media.frames import Frame

OPENING_SECONDS = 2.0  # the first background is the median of these
LEAST_MOVING = 5  # pixels of a blob that must move
VISITOR_SHARE = 0.15  # of a blob in new colours, which makes it a visitor
SMALL_AREA = 200  # pixels of new colours, below which they may be a stray piece of scenery
REST_SECONDS = 30.0  # after which a thing that stands still joins the background
LIVELY_SECONDS = 3.0  # a mover is described without what it touches that has stood still for longer
NO_COLOURS = np.empty((0, 3), np.uint8)


class EventDetector:
    """Finds things that differ from the background and move, leaving out scenery that moves by itself.

    `update` returns the frames that are now decided, in order. One that needs later evidence comes some seconds late.
    """

    def __init__(self, watched: np.ndarray, calm: Sequence[np.ndarray] = ()) -> None:
        self._watched, self._calm = watched, calm
        self._opening: list[Frame] = []
        self._viewer: _Viewer | None = None

    @property
    def restless(self) -> np.ndarray:
        """Where scenery has moved by itself for much of the time."""
        return self._viewer.scenery.mostly_restless if self._viewer else np.zeros_like(self._watched)

    def update(self, frame: Frame) -> list[Observation]:
        if self._viewer:
            self._viewer.look(frame)
        else:
            self._opening.append(frame)
            if frame.time - self._opening[0].time >= OPENING_SECONDS:
                self._start()
        return self._viewer.backlog.release(frame.time) if self._viewer else []

    def finish(self) -> list[Observation]:
        if self._opening:
            self._start()
        return self._viewer.backlog.release(math.inf) if self._viewer else []

    def _start(self) -> None:
        self._viewer = _Viewer(self._watched, self._calm or [frame.image for frame in self._opening])
        for frame in self._opening:
            self._viewer.look(frame)
        self._opening, self._calm = [], ()


class _Viewer:
    """The detector once it has pictures of the scene at rest."""

    def __init__(self, watched: np.ndarray, pictures: Sequence[np.ndarray]) -> None:
        self.scenery = Scenery(smooth(pictures[0]))
        self.backlog = Backlog(self.scenery)
        self._watched = watched
        self._background = Background(pictures)
        self._history = ChangeHistory(watched.shape)
        self._travel = Travel(watched.shape)
        self._moved = np.full(watched.shape, -math.inf)  # when a mover last covered each pixel
        self._time = math.inf

    def look(self, frame: Frame) -> None:
        change = self._background.compare(frame.time, frame.image)
        foreground = change.foreground & self._watched
        self._history.update(foreground, max(frame.time - self._time, 0))
        self._time = frame.time
        blobs = find_blobs(foreground)
        movers = [blob for blob in blobs if _moves(blob, change.moving)]
        still = [blob for blob in blobs if not _moves(blob, change.moving)]
        for blob in movers:
            self._background.hold(frame.time, change, blob)
        self.backlog.add(frame.time, self._sight_movers(movers, change), self._sight_resting(still, change))
        self._learn(change, still)

    def _sight_movers(self, movers: list[Blob], change: Change) -> list[Sighting]:
        new = self._strangers(movers, change)
        telling = new | ~self.scenery.restless  # in front of scenery, only new colours count
        moving = change.moving & telling
        parts = [part for blob in movers for part in blob.within(telling) if _moves(part, moving)]
        return [self._sight_mover(part, change.image, new, moving) for part in parts]

    def _strangers(self, movers: list[Blob], change: Change) -> np.ndarray:
        """The movers' pixels that cannot be scenery: they have new colours, or are on their way somewhere."""
        new = np.zeros_like(change.moving)
        for blob in movers:
            new[blob.window()] |= self.scenery.new_colours(blob, change)
        # A visitor in front of a tree forms one blob with it, and must not seem to carry it off.
        familiar = [blob for blob in movers if blob.pixels(new).mean() < VISITOR_SHARE]
        self._travel.follow(self._time, grey(change.image), change.moving, familiar)
        for blob in filter(self._travel.has_gone_far, movers):
            self.scenery.disown(blob)
            blob.paint(new, True)
        return new

    def _sight_mover(self, blob: Blob, image: np.ndarray, new: np.ndarray, moving: np.ndarray) -> Sighting:
        is_new = blob.pixels(new)
        verdict, colours = Verdict.FAMILIAR, NO_COLOURS
        if is_new.mean() >= VISITOR_SHARE:
            self.scenery.note_visitor(self._time, blob, new)
            is_small = np.count_nonzero(is_new) < SMALL_AREA
            verdict, colours = (Verdict.SMALL, blob.pixels(image)[is_new]) if is_small else (Verdict.EVENT, colours)
        blob.paint(self._moved, self._time)
        motion = Blob(blob.left, blob.top, blob.mask & moving[blob.window()])
        features = self._history.describe(blob, self._background.held_since(self._time - LIVELY_SECONDS, blob))
        return Sighting(self._time, motion, features, verdict, colours)

    def _sight_resting(self, still: list[Blob], change: Change) -> list[Sighting]:
        return [
            Sighting(self._time, blob, self._history.describe(blob), Verdict.STILL, NO_COLOURS)
            for blob in still
            if change.murky
            and np.median(blob.pixels(self._moved)) > self._time - STILL_SECONDS
            and self._background.is_faint(blob, change)
            and self._is_visitor(blob, change)
        ]

    def _learn(self, change: Change, still: list[Blob]) -> None:
        if self._background.is_due(self._time):
            for blob in still:
                if not self._is_visitor(blob, change):  # but the ghost of one, where it used to stand
                    self._background.let_go(blob)
            self._background.learn(self._time, change, STILL_SECONDS if change.murky else REST_SECONDS)
        self.scenery.learn(self._time, change)

    def _is_visitor(self, blob: Blob, change: Change) -> bool:
        return bool(np.count_nonzero(self.scenery.new_colours(blob, change)) >= VISITOR_SHARE * blob.area)


def _moves(blob: Blob, moving: np.ndarray) -> bool:
    return int(np.count_nonzero(moving[blob.window()] & blob.mask)) >= LEAST_MOVING
