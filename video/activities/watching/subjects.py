"""What differs between watching a camera and a count table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from vidstate.video.activities.counts import Counts
from vidstate.video.activities.events.classes import class_names, learn_classes, scene_vectors
from vidstate.video.activities.events.extraction import Extraction
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.events.sight import Sight
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.learning import learn_segmenter
from vidstate.video.activities.view import ViewFinder
from vidstate.video.activities.watching.feeds import Row
from vidstate.video.activities.watching.motion import STILL, MotionDetector, Spells
from vidstate.video.media.frames import Video
from vidstate.video.media.shots import Shot

Seen = tuple[list[Observation], list[float]]  # what is now decided, and the onsets of motion


class Subject(Protocol):
    opening: float  # seconds to learn from, by default

    def see(self, item: Any, scene: Scene | None) -> Seen: ...

    def flush(self, scene: Scene | None) -> Seen:
        """What it holds back, at an outage or at the end."""

    def counted(self, scene: Scene, rows: np.ndarray) -> np.ndarray: ...

    def learn(self, opening: Sequence[Observation]) -> Scene: ...


class Camera:
    opening = 600.0

    def __init__(self, first: Shot, label: str, scene: Scene | None) -> None:
        self._front_end = (scene and scene.front_end) or FrontEnd.for_camera(first.size)
        self._label, self._finder, self._is_checked = label, ViewFinder(), scene is None
        self._video = Video(Path(label), first.size, self._front_end.rate, None)
        self.motion = MotionDetector(self._front_end)
        self._other = None if self._front_end.is_default else self._front_end.detector()
        self.decided = first.frame.time  # the time of the latest observation

    def see(self, item: Shot, scene: Scene | None) -> Seen:
        self._finder.add(item.frame)
        if self._finder.is_ready:
            self._check(scene)
        done, onsets = self.motion.update(item.frame)
        self.decided = done[-1].time if done else self.decided
        return self._other.update(item.frame) if self._other else done, onsets

    def flush(self, scene: Scene | None) -> Seen:
        self._check(scene)
        done, onsets = self.motion.finish()
        return self._other.finish() if self._other else done, onsets

    def counted(self, scene: Scene, rows: np.ndarray) -> np.ndarray:
        return scene_vectors(self._front_end, scene.classes, rows, np.zeros(len(rows), int), 1)[0][0]

    def learn(self, opening: Sequence[Observation]) -> Scene:
        times, end = _timed(opening)
        rows = np.concatenate([each.rows for each in opening])
        frame_of = np.repeat(np.arange(len(times)), [len(each.rows) for each in opening])
        unread, view = np.empty(0), self._finder.view
        found = Extraction(times, frame_of, rows, unread, unread, end, (), unread, view, unread, unread)
        classes, orders = learn_classes([found], seed=0)
        values, _ = scene_vectors(self._front_end, classes, rows, frame_of, len(times))
        segmenter = learn_segmenter([Counts(times, values, class_names(classes), end)], steady=False)
        return Scene(segmenter, self._front_end, classes, orders, view)

    def _check(self, scene: Scene | None) -> None:
        if scene and not self._is_checked:
            self._is_checked = True
            scene.check_camera(self._label, [self._video], self._finder.view)


class Table:
    """Its motion is any count above zero, which means something only until a scene knows what is usual."""

    opening = 86_400.0

    def __init__(self, first: Row) -> None:
        self._columns, self._spells = first.columns, Spells(Sight(), STILL)
        self._was_quiet = True

    def see(self, item: Row, scene: Scene | None) -> Seen:
        onsets = []
        if scene is None:
            moves = bool((item.counts > 0).any())
            onsets = self._spells.onsets([(item.time, True)]) if moves else []
            onsets, self._was_quiet = onsets if self._was_quiet else [], not moves  # rows may be hours apart
        return [Observation(item.time, item.counts)], onsets

    def flush(self, scene: Scene | None) -> Seen:
        return [], []

    def counted(self, scene: Scene, rows: np.ndarray) -> np.ndarray:
        return rows

    def learn(self, opening: Sequence[Observation]) -> Scene:
        times, end = _timed(opening)
        return Scene(learn_segmenter([Counts(times, np.array([each.rows for each in opening]), self._columns, end)]))


def _timed(opening: Sequence[Observation]) -> tuple[np.ndarray, float]:
    """Times from the first, and when the last ends."""
    times = np.array([each.time for each in opening]) - opening[0].time
    return times, float(times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1))
