"""What is learnt about one camera or one set of sensors, so that a state means the same in all its recordings."""

from dataclasses import dataclass

import numpy as np

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.classes import class_names, classify
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.segmenters.segmenter import Segmenter
from vidstate.video.media.frames import Frame


@dataclass(frozen=True)
class Scene:
    """Everything needed to cut another recording in the same way. `vs.save` and `vs.load` store it."""

    segmenter: Segmenter
    front_end: FrontEnd | None = None  # None when learnt from count tables
    classes: Mixture | None = None  # of events; None puts them all in one
    class_orders: tuple[tuple[int, float], ...] = ()  # each number of classes tried, with its BIC

    @property
    def settings(self) -> dict[str, object]:
        """The options that it was learnt with."""
        segmenter, features = self.segmenter, self.front_end.features if self.front_end else "events"
        return {
            "method": segmenter.method,
            "features": features,
            "paper": segmenter.paper,
            "time_scale": segmenter.time_scale,
        }

    def counter(self) -> "Counter":
        if self.front_end is None:
            raise ValueError("the scene was learnt from count tables, so it cannot read video")
        return Counter(self.front_end, self.classes)


def check_scene(scene: object) -> None:
    if not isinstance(scene, Scene):
        raise ValueError(f"the scene must be one that `activity` learnt, not a {type(scene).__name__}")


class Counter:
    """Turns frames of `front_end.size` into timed rows of counts, in flat memory. A row may come some seconds late."""

    def __init__(self, front_end: FrontEnd, classes: Mixture | None) -> None:
        self._detector = front_end.detector()
        self._is_colour = front_end.features == "colour"
        self._classes = classes
        self._width = len(class_names(classes))

    def update(self, frame: Frame) -> list[tuple[float, np.ndarray]]:
        return [self._count(observation) for observation in self._detector.update(frame)]

    def finish(self) -> list[tuple[float, np.ndarray]]:
        return [self._count(observation) for observation in self._detector.finish()]

    def _count(self, observation: Observation) -> tuple[float, np.ndarray]:
        time, rows = observation
        counts = rows[0] if self._is_colour else np.bincount(classify(self._classes, rows), minlength=self._width)
        return time, counts.astype(float)
