"""What is learnt about one camera or one set of sensors, so that a state means the same in all its recordings."""

from dataclasses import dataclass

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.segmenters.segmenter import Segmenter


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


def check_scene(scene: object) -> None:
    if not isinstance(scene, Scene):
        raise ValueError(f"the scene must be one that `activity` learnt, not a {type(scene).__name__}")
