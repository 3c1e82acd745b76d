"""Frames against a background: their blobs, which of those move, and what the background may learn."""

import math
from collections.abc import Sequence

import numpy as np

from vidstate.video.activities.events.background import Background, Change
from vidstate.video.activities.events.blobs import Blob, ChangeHistory, connected_blobs, cover
from vidstate.video.activities.events.grid import Grid, Picture, bridged, energy, median, spread
from vidstate.video.activities.events.lighting import Light
from vidstate.video.activities.events.motion import FrameDifferences
from vidstate.video.activities.events.novelty import is_light, is_rearranged, novel_pixels, stir_around
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.events.tracks import Evidence, Sighting, Tracker
from vidstate.video.media.frames import TIME_SLACK, Frame


class Viewer:
    def __init__(self, background: Background, grid: Grid, sight: Sight, least_area: float) -> None:
        self._grid, self._sight, self._least_area = grid, sight, least_area
        shape = grid.watched.shape
        self.background, self.tracker = background, Tracker(shape, sight)
        self._history = ChangeHistory(shape, sight.rise, sight.fall)
        self._differences = FrameDifferences(sight)
        self._light = Light()
        self._empty: Change | None = None  # the last frame, if it showed nothing
        self._visit: tuple[Picture, list[Blob]] | None = None  # the visitors that were last in view
        self._moved = np.full(shape, -math.inf)  # when each pixel last had motion near it
        self._stopped = np.full(shape, math.inf)  # since when it has been part of a thing at rest
        self._usual = np.full(shape, -math.inf)  # when it was last seen to have nothing novel
        self._learnt = -math.inf
        self._steps, self._restless_steps = 0, np.zeros_like(background.noise.restless(), np.int32)

    @property
    def restless(self) -> np.ndarray:
        """Where the scene has been noisy for a fair share of the time."""
        return self._restless_steps > self._sight.share * self._steps

    def renew(self, background: Background) -> None:
        if self._visit:
            background.uncover(self.background, *self._visit)
        self.background, self._light, self._empty = background, Light(), None
        self._differences = FrameDifferences(self._sight)
        self.tracker.drop_jumps()

    def compare(self, frame: Frame) -> Change:
        """Between steps, the light is read again only if there is something to explain."""
        picture = Picture.of(frame.image, self._sight)
        if self._empty and not self._is_due(frame.time):
            change = self.background.compare_as_lit(picture, self._empty.expected, self._light)
            if np.count_nonzero(change.foreground) < np.count_nonzero(self._empty.foreground) + self._least_area:
                return change
        return self.background.compare(picture, self._light)

    def is_idle_with(self, frames: Sequence[Frame]) -> bool:
        """Whether all that it follows, and all in these frames, is nothing new and lies where scenery lately swayed."""
        sight, background, followed = self._sight, self.background, self.tracker.undecided
        swaying = spread(self._swaying(frames[0].time), sight.gap)
        if any(seen.is_visitor or not seen.blob.pixels(swaying).all() for seen in followed):
            return False
        for frame in frames:
            change = background.compare(Picture.of(frame.image, sight), self._light)
            if background.is_relit(change) or background.is_lost(change):
                return False
            blobs = connected_blobs(change.foreground & self._grid.watched, sight.gap, self._least_area)
            if blobs:
                telling = ~swaying | novel_pixels(change, background.noise, sight)
                if any(blob.pixels(telling).any() for blob in blobs):
                    return False
        return True

    def pass_over(self, frame: Frame) -> list[Observation]:
        """Learn from a frame with which it is idle, and follow nothing further. Such frames add no swaying places."""
        was_still = ~self._swaying(frame.time)
        self.look(frame.time, self.compare(frame))
        done = self.tracker.finish()
        self.tracker.swayed[was_still] = -math.inf
        return [Observation(time, rows[:0]) for time, rows in done]

    def _swaying(self, time: float) -> np.ndarray:
        return self.tracker.swayed >= time - self._sight.memory

    def look(self, time: float, change: Change) -> None:
        sight, foreground = self._sight, change.foreground & self._grid.watched
        self._history.update(foreground, self._differences.add(time, change.picture))
        blobs = sorted(connected_blobs(foreground, sight.gap, self._least_area), key=lambda blob: -blob.area)
        tracks = self.tracker.match(blobs)
        evidence = [track.recent[-1].evidence for track in tracks if track.recent]
        if blobs and (len(evidence) < len(blobs) or self._is_due(time)):
            evidence = self._examine(time, blobs, change)
        sightings = [self._describe(time, blob, found, change) for blob, found in zip(blobs, evidence, strict=True)]
        for blob in self.tracker.add(time, tracks, sightings, foreground):
            blob.paint(self._stopped, math.inf)
        visitors = [seen.blob for seen in sightings if seen.is_visitor]
        self._light = Light(spread(cover(visitors, foreground.shape), sight.gap), change.gain)
        self._empty = None if blobs else change
        if self._is_due(time):
            self._visit = (change.picture, visitors) if visitors else None
            self._learn(time, change, sightings)

    def _is_due(self, time: float) -> bool:
        return time - self._learnt >= self._sight.step - TIME_SLACK

    def _examine(self, time: float, blobs: list[Blob], change: Change) -> list[Evidence]:
        sight, noise = self._sight, self.background.noise
        hidden = spread(change.foreground, sight.gap) | self._light.hidden
        moving = noise.motion(self._differences.latest(hidden), hidden)
        novel, stirred = novel_pixels(change, noise, sight), spread(moving, sight.gap)
        np.copyto(self._usual, time, where=~novel)
        familiar, evidence = change.foreground & ~novel, []
        for blob in blobs:
            moves = bool(2 * np.count_nonzero(blob.pixels(moving)) >= math.sqrt(blob.area))
            self._note_motion(time, blob, stirred if moves else None)
            enough = sight.share * stir_around(blob, familiar, sight)
            stands_out = blob.area >= enough and not is_light(blob, change, sight)
            novelty = int(np.count_nonzero(blob.pixels(novel)))
            is_novel = stands_out and novelty >= enough
            if is_novel and is_rearranged(blob, change, sight):  # scenery swings back, and what drives off does not
                lasting = int(np.count_nonzero(blob.pixels(self._usual) < time - sight.calm))
                is_novel = moves and lasting >= sight.share * enough
            evidence.append(Evidence(moves, stands_out, is_novel, is_distinct=novelty > 0))
        return evidence

    def _note_motion(self, time: float, blob: Blob, stirred: np.ndarray | None) -> None:
        window = blob.window()
        if stirred is None:
            np.minimum(self._stopped[window], time, out=self._stopped[window], where=blob.mask)
        else:
            lively = blob.mask & stirred[window]
            self._moved[window][lively], self._stopped[window][lively] = time, math.inf

    def _describe(self, time: float, blob: Blob, evidence: Evidence, change: Change) -> Sighting:
        """The row leaves out a blob's faint fringe, and its features whatever came to rest before its last movement."""
        sight, strength = self._sight, energy(change.residual[blob.window()])
        core = blob.part(bridged(strength >= sight.share**2 * median(strength[blob.mask]), sight.gap))
        window = core.window()
        if evidence.moves:
            self._moved[window][core.mask & (self._history.values[window] < 1)] = time
        lively = core.part(self._moved[window] >= core.pixels(self._moved).max() - sight.calm)
        return Sighting(time, blob, self._history.describe(core, lively) * self._grid.to_frame, evidence)

    def _learn(self, time: float, change: Change, sightings: list[Sighting]) -> None:
        seconds, self._learnt = min(time - self._learnt, self._sight.calm), time
        things = cover([seen.blob for seen in sightings], self._stopped.shape)
        movers = cover([seen.blob for seen in sightings if seen.evidence.moves], things.shape)
        self.background.learn(change, seconds, self._light.hidden, movers)
        self._steps += 1
        self._restless_steps += self.background.noise.restless()
        np.copyto(self._stopped, math.inf, where=~things)
        np.copyto(self._usual, time, where=~things)
        ghosts = [seen.blob for seen in sightings if not seen.evidence.moves and change.ghostliness(seen.blob) > 1 / 2]
        settled = (self._stopped < time - self._sight.pause) | cover(ghosts, things.shape)
        if settled.any():
            self.background.absorb(change, settled | (spread(settled, 1) & ~things))
