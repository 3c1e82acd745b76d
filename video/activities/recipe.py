"""The options that decide what a scene learns, and the learning itself."""

from dataclasses import dataclass
from typing import Any

from vidstate.models.structures.mixture import Mixture
from vidstate.video.activities.events.classes import learn_classes
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.recording import Reading
from vidstate.video.activities.scene import Scene, check_scene
from vidstate.video.activities.segmenters.learning import check_options, learn_segmenter


@dataclass(frozen=True)
class SceneRecipe:
    """None stands for the default, or for the given scene's own."""

    method: str | None
    features: str | None
    paper: bool
    model: Any
    time_scale: float | None
    seed: int

    @property
    def options(self) -> dict[str, Any]:
        chosen = {"method": self.method or "auto", "features": self.features or "events"}
        return {**chosen, "paper": self.paper, "model": self.model, "time_scale": self.time_scale}

    def check(self, scene: Scene | None) -> None:
        check_options(**self.options)
        if scene is None:
            return
        check_scene(scene)
        for name in ("method", "features", "paper", "time_scale", "model"):
            asked = getattr(self, name)
            if asked and (name == "model" or asked != scene.settings[name]):
                raise ValueError(f"the scene has settled `{name}` already; to change that, learn a new scene")

    def learn(self, front_end: FrontEnd | None, readings: list[Reading]) -> tuple[Scene, list[Reading]]:
        classes: Mixture | None = None
        orders: tuple[tuple[int, float], ...] = ()
        if front_end and front_end.features == "events":
            classes, orders = learn_classes([item.extraction.rows for item in readings if item.extraction], self.seed)
        readings = [item.counted(classes) for item in readings]
        segmenter = learn_segmenter([item.counts for item in readings], **self.options, seed=self.seed)
        return Scene(segmenter, front_end, classes, orders), readings
