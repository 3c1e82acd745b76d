"""Frames against a background: their blobs, what of those moves, and what the background may learn."""

import math
from collections import deque

import numpy as np

from vidstate.video.activities.events.background import Background, Change
from vidstate.video.activities.events.blobs import Blob, ChangeHistory, connected_blobs, cover
from vidstate.video.activities.events.grid import Grid, spread, ycbcr
from vidstate.video.activities.events.lighting import Light, Picture, keeps_edges
from vidstate.video.activities.events.motion import frame_difference
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.tracks import Sighting, Tracker
from vidstate.video.media.frames import TIME_SLACK, Frame


class Viewer:
    """The detector under one lighting, once it has a background."""

    def __init__(self, background: Background, grid: Grid, sight: Sight, least_area: float) -> None:
        self.background, self.tracker = background, Tracker(sight)
        self._grid, self._sight, self._least_area = grid, sight, least_area
        shape = grid.watched.shape
        self._history = ChangeHistory(shape, *sight.history)
        self._past: deque[tuple[float, Picture]] = deque()
        self._light = Light()
        self._moved = np.full(shape, -math.inf)  # when each pixel last had motion near it
        self._stopped = np.full(shape, math.inf)  # since when it has been part of a thing at rest
        self._learnt = -math.inf
        self._visit: tuple[Picture, list[Blob]] | None = None  # the visitors that were last in view

    def renew(self, background: Background) -> None:
        if self._visit:
            background.uncover(self.background, *self._visit)
        self.background, self._light = background, Light()
        self._past.clear()

    def compare(self, frame: Frame) -> Change:
        return self.background.compare(Picture(ycbcr(frame.image), self._sight), self._light)

    def look(self, time: float, change: Change) -> None:
        sight = self._sight
        foreground = change.foreground & self._grid.watched
        self._history.update(foreground, time - self._past[-1][0] if self._past else 0)
        self._past.append((time, change.picture))
        while len(self._past) > 1 and self._past[1][0] <= time - sight.step + TIME_SLACK:
            self._past.popleft()
        blobs = connected_blobs(foreground, sight.gap, self._least_area)
        things = cover(blobs, foreground.shape)
        sightings = self._sight_blobs(time, blobs, change) if blobs else []
        for blob in self.tracker.add(time, sightings, things):
            blob.paint(self._stopped, math.inf)
        visitors = [seen.blob for seen in sightings if seen.is_visitor]
        self._light = Light(spread(cover(visitors, things.shape), sight.gap), change.gain)
        if time - self._learnt >= sight.step - TIME_SLACK:
            self._learn(time, change, things, visitors, [seen.blob for seen in sightings if not seen.moves])

    def _sight_blobs(self, time: float, blobs: list[Blob], change: Change) -> list[Sighting]:
        sight, now, (_, then) = self._sight, change.picture, self._past[0]
        hidden = spread(change.foreground, sight.gap) | self._light.hidden
        difference = frame_difference(then, now, hidden, sight)
        moving, novel = self.background.noise.motion(difference, hidden), self.background.novel(change)
        stirred = spread(moving, sight.gap)
        sightings = []
        for blob in blobs:
            window = blob.window()
            moves = 2 * np.count_nonzero(blob.pixels(moving)) >= math.sqrt(blob.area)
            if moves:
                lively = blob.mask & stirred[window]
                self._moved[window][lively], self._stopped[window][lively] = time, math.inf
            else:
                np.minimum(self._stopped[window], time, out=self._stopped[window], where=blob.mask)
            moved = self._moved[window]
            part = blob.part(moved >= moved[blob.mask].max() - sight.lively)
            row = self._history.describe(blob, part) * self._grid.to_frame
            is_light = keeps_edges(change.expected[window], now.pixels[window], blob.mask, sight)
            enough = sight.novelty * np.count_nonzero(change.foreground[blob.window(2 * sight.sway)])
            stands_out = blob.area >= enough and not is_light
            sightings.append(
                Sighting(time, blob, row, moves, stands_out, np.count_nonzero(blob.pixels(novel)) >= enough)
            )
        return sightings

    def _learn(self, time: float, change: Change, things: np.ndarray, visitors: list[Blob], still: list[Blob]) -> None:
        seconds, self._learnt = min(time - self._learnt, self._sight.calm), time
        self._visit = (change.picture, visitors) if visitors else None
        self.background.learn(change, seconds, self._light.hidden)
        self._stopped[~things] = math.inf
        settled = (self._stopped < time - self._sight.pause) | cover([*filter(change.is_ghost, still)], things.shape)
        if settled.any():
            self.background.absorb(change, spread(settled, 1) & (settled | ~things))
