"""Learning the scene at rest, and its noise, from frames that are held back and may have someone in view."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

import cv2
import numpy as np

from vidstate.video.activities.events.background import Background, Change
from vidstate.video.activities.events.blobs import Blob, connected_blobs, cover
from vidstate.video.activities.events.grid import CHANNEL_SUM, Grid, Picture, resized, spread, square
from vidstate.video.activities.events.lighting import Light, relit
from vidstate.video.activities.events.noise import Noise, fluctuation, peaks
from vidstate.video.activities.events.novelty import is_rearranged
from vidstate.video.activities.events.sight import Sight
from vidstate.video.media.frames import TIME_SLACK, Frame
from vidstate.video.media.schedule import Span

Glimpses = Callable[[Sequence[Span]], Generator[Frame]]  # a recording's frames within spans counted from its start


class Opening:
    """It lasts until the scene has been calm for a moment, the lighting changes, or a pause's length has passed."""

    def __init__(self, first: Frame, watched: np.ndarray, sight: Sight) -> None:
        self.frames = [first]
        self._watched, self._sight = watched, sight
        self._samples = [Picture.of(first.image, sight)]  # one a step
        self._changes: list[list[np.ndarray]] = []  # the peaks of each step
        self._silence = peaks(np.zeros_like(self._samples[0].pixels), sight)
        self._sampled = self._stirred = first.time
        self._calm_samples = 1

    @property
    def is_calm(self) -> bool:
        return self._sampled - self._stirred >= self._sight.calm - TIME_SLACK

    @property
    def is_complete(self) -> bool:
        return self.is_calm or self.lasts(self._sight.pause)

    def lasts(self, seconds: float) -> bool:
        return self.frames[-1].time - self.frames[0].time >= seconds

    def add(self, frame: Frame) -> bool:
        """Whether the frame was taken: one under new lighting is not."""
        if frame.time - self._sampled >= self._sight.step - TIME_SLACK and not self._sample(frame):
            return False
        self.frames.append(frame)
        return True

    def background(self) -> Background:
        sight, last = self._sight, self._samples[-1]
        samples = self._samples[-self._calm_samples :] if self.is_calm else self._samples
        usual = Picture(np.sort([sample.pixels for sample in samples], axis=0)[len(samples) // 2], sight)
        lit = np.array([relit(sample, usual, Light(), sight)[0] for sample in samples])
        if self.is_calm or not self._changes:
            return self._calm_background(Picture(lit.mean(axis=0), sight))
        changes = _typical(self._changes, sight)
        noise = Noise([change / 2 for change in changes], last.brightness, sight)
        background = Background(Picture(self._calmest(lit), sight), noise, sight)
        for pixels in lit:
            change = background.compare_as_lit(Picture(pixels, sight), background.picture.pixels, Light())
            if (ghosts := _ghosts(change, sight)).any():
                background.absorb(change, ghosts)
        powers = _typical([fluctuation(pixels - background.picture.pixels, changes, sight) for pixels in lit], sight)
        return Background(background.picture, Noise(powers, last.brightness, sight), sight)

    def _calm_background(self, picture: Picture) -> Background:
        """Its noise is also that of the stir before the calm, unless something filled the view then."""

        def with_noise(steps: list[list[np.ndarray]]) -> Background:
            powers = [change / 2 for change in _typical(steps or [self._silence], self._sight)]
            return Background(picture, Noise(powers, picture.brightness, self._sight), self._sight)

        stirred = len(self._samples) - self._calm_samples
        calm = with_noise(self._changes[stirred:])
        whole = Blob(0, 0, np.ones_like(self._watched))
        changes = (calm.compare(sample, Light()) for sample in self._samples[:stirred])
        was_filled = any(calm.is_lost(each) and not is_rearranged(whole, each, self._sight) for each in changes)
        return calm if was_filled or not stirred else with_noise(self._changes)

    def _sample(self, frame: Frame) -> bool:
        sight, last = self._sight, self._samples[-1]
        picture = Picture.of(frame.image, sight)
        so_far = self._changes[-1] if self._changes else self._silence
        before = Background(last, Noise(so_far, last.brightness, sight), sight)
        change = before.compare(picture, Light())
        if self._changes and before.is_relit(change):
            return False
        self._samples.append(picture)
        self._changes.append(peaks(change.residual, sight))
        moving = Noise(self._silence, picture.brightness, sight).motion(change.residual, Light().hidden)
        if connected_blobs(moving & self._watched, 1, sight.least_area):
            self._stirred, self._calm_samples = frame.time, 0
        self._sampled, self._calm_samples = frame.time, self._calm_samples + 1
        return True

    def _calmest(self, lit: np.ndarray) -> np.ndarray:
        """Each pixel's median, with the samples weighted by how calm it was around there and then."""
        sight = self._sight
        coarse = (cv2.dilate(cv2.transform(step[-1], CHANNEL_SUM), square(1)) for step in self._changes)
        stir = np.array([cv2.resize(cells, lit.shape[2:0:-1]) for cells in coarse])
        stir = np.maximum(np.concatenate([stir[:1], stir]), np.concatenate([stir, stir[-1:]]))
        weights = (stir + (sight.least_motion / sight.surprise) ** 2) ** -2
        order = np.argsort(lit[..., 0], axis=0)
        totals = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
        middle = np.take_along_axis(order, (totals < totals[-1] / 2).sum(axis=0)[None], axis=0)
        return np.take_along_axis(lit, middle[..., None], axis=0)[0]


def clear_workers(background: Background, glimpses: Glimpses, grid: Grid, sight: Sight) -> None:
    """Someone at work throughout an opening looks like scenery, unless a later, calm moment shows the place bare."""
    restless = resized(background.noise.restless(), grid.watched.shape) & grid.watched
    calm = _first_calm(glimpses, grid, sight) if restless.any() else None
    if calm:
        change = Background(background.picture, calm.noise, sight).compare(calm.picture, Light(restless))
        ghosts = _ghosts(change, sight, restless)
        background.absorb(change, ghosts)
        background.noise.restore(calm.noise, spread(ghosts, 2 * sight.sway), background.picture.brightness)


def _first_calm(glimpses: Glimpses, grid: Grid, sight: Sight) -> Background | None:
    """It looks at as long again as the opening, and then at one moment in each such stretch."""
    starts = np.arange(2 * sight.pause, sight.search, sight.pause).tolist()
    spans = [(sight.pause, 2 * sight.pause), *((start, start + sight.calm + sight.step) for start in starts)]
    moment, last = None, -math.inf
    with closing(glimpses(spans)) as frames:
        for time, image in frames:
            frame = Frame(time, grid.fitted(image))
            if not moment or time - last > sight.doubt or not moment.add(frame):
                moment = Opening(frame, grid.watched, sight)
            if moment.is_calm:
                return moment.background()
            last = time
    return None


def _typical(steps: list[list[np.ndarray]], sight: Sight) -> list[np.ndarray]:
    """Each scale's mean `peaks`, with no step counting for more than if it were just surprising beside the median."""
    scales = (np.array(scale) for scale in zip(*steps, strict=True))
    return [np.minimum(each, sight.surprise**2 * np.sort(each, axis=0)[len(each) // 2]).mean(axis=0) for each in scales]


def _ghosts(change: Change, sight: Sight, touching: np.ndarray | None = None) -> np.ndarray:
    """Where the frame is a likelier background than the one that it was compared with."""
    blobs = connected_blobs(change.foreground, sight.gap, sight.least_area)
    blobs = [blob for blob in blobs if touching is None or blob.pixels(touching).any()]
    return spread(cover([blob for blob in blobs if change.ghostliness(blob) > 0], change.foreground.shape), 1)
