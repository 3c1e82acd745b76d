"""What is learnt about one camera or one set of sensors, so that a state means the same in all its recordings."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.segmenters.protocol import Segmenter
from vidstate.video.activities.teaching.examples import Lesson
from vidstate.video.activities.teaching.named_segmenter import NamedSegmenter
from vidstate.video.activities.view import is_same_shape, is_same_view
from vidstate.video.media.frames import Video


@dataclass(frozen=True)
class Scene:
    """Everything needed to cut another recording in the same way. `vs.save` and `vs.load` store it."""

    segmenter: Segmenter
    front_end: FrontEnd | None = None  # None when learnt from count tables
    classes: Mixture | None = None  # of events; None puts them all in one
    class_orders: tuple[tuple[int, float], ...] = ()  # each number of classes tried, with its BIC
    view: np.ndarray | None = None  # a tiny picture, by which another camera is noticed
    names: tuple[str, ...] = ()  # of each state from idle time on, if labels have taught it; "" where one has none

    def taught(self, lessons: Sequence[Lesson]) -> "Scene":
        segmenter = NamedSegmenter.learn(self.segmenter, lessons)
        return replace(self, segmenter=segmenter, names=segmenter.names)

    @property
    def teachers(self) -> set[str]:
        """The identities of the recordings whose labels it has learnt from."""
        examples = self.segmenter.examples if isinstance(self.segmenter, NamedSegmenter) else ()
        return {each.identity for each in examples if any(label is not None for label in each.labels)}

    def label(self, state: int) -> str:
        return self.names[state] if 0 <= state < len(self.names) else ""

    @property
    def settings(self) -> dict[str, object]:
        """The options that it was learnt with."""
        features = self.front_end.features if self.front_end else "events"
        return self.segmenter.options | {"features": features, "time_scale": self.segmenter.time_scale}

    def check_camera(self, label: str, videos: Sequence[Video], view: np.ndarray) -> None:
        """Warns if footage is not of this scene's camera. `videos` are its files, if it has any."""
        own = self.front_end.frame_size if self.front_end else None
        if own and (other := next((video.size for video in videos if not is_same_shape(video.size, own)), None)):
            difference = f"its picture is {other[0]}×{other[1]}, and the scene's {own[0]}×{own[1]}"
        elif self.view is not None and not is_same_view(view, self.view):
            difference = "its view is not the scene's"
        else:
            return
        warnings.warn(f"{label}: {difference}; each camera, or one that has moved, needs its own scene", stacklevel=2)


def check_scene(scene: object) -> None:
    if not isinstance(scene, Scene):
        raise ValueError(f"the scene must be one that `activity` learnt, not a {type(scene).__name__}")
