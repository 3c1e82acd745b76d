"""The options that decide how footage is read and what a scene learns, and the learning itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vidstate.video.activities.columns import positions
from vidstate.video.activities.events.classes import learn_classes
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.events.zones import ZoneLike
from vidstate.video.activities.recording import Reading
from vidstate.video.activities.scene import Scene, check_scene
from vidstate.video.activities.segmenters.learning import check_options, learn_segmenter
from vidstate.video.activities.sources import Source


@dataclass(frozen=True)
class SceneRecipe:
    """None stands for the default, or for the given scene's own."""

    scene: Scene | None
    method: str | None
    features: str | None
    paper: bool
    model: Any
    time_scale: float | None
    seed: int

    def __post_init__(self) -> None:
        check_options(**self.options)
        if self.scene is None:
            return
        check_scene(self.scene)
        for name in self.options:
            asked = getattr(self, name)
            if asked and (name == "model" or asked != self.scene.settings[name]):
                raise ValueError(f"the scene has settled `{name}` already; to change that, learn a new scene")

    @property
    def options(self) -> dict[str, Any]:
        chosen = {"method": self.method or "auto", "features": self.features or "events"}
        return {**chosen, "paper": self.paper, "model": self.model, "time_scale": self.time_scale}

    def admit(self, source: Source, first: Source) -> Source:
        """Refuses an input that does not suit the scene or the run's first."""
        if source.videos and self.scene and self.scene.front_end is None:
            raise ValueError("it is a video, and the scene was learnt from count tables")
        if bool(source.videos) != bool(first.videos):
            raise ValueError(f"videos and count tables need separate runs, and this run began with {first.label}")
        if self.scene is None and source.table and first.table:
            positions(first.table.columns, source.table.columns, first.label)
        return source

    def front_end(
        self, first: Source, watch: Sequence[ZoneLike], ignore: Sequence[ZoneLike], **tuning: float | None
    ) -> FrontEnd | None:
        """The scene's own or a new one, with any regions and tuning given for this run."""
        own = self.scene.front_end if self.scene else None
        given: dict[str, Any] = {name: value for name, value in tuning.items() if value is not None}
        if not first.videos:
            if watch or ignore or given or self.features == "colour":
                raise ValueError("regions, sensitivity, size and colour features need video, and this is a count table")
            return own
        size = first.videos[0].size
        own = own or FrontEnd.for_camera(size, self.options["features"], self.paper)
        if given and not own.is_default:
            raise ValueError("the sensitivity and the least size do not apply to the published recipe, or to colours")
        if "min_size" in given:
            given["min_size"] *= own.frame_size[0] / size[0]
        return replace(own, **given).with_zones(size, watch, ignore)

    def learn(self, front_end: FrontEnd | None, readings: list[Reading]) -> tuple[Scene, list[Reading]]:
        """The scene, unless one was given, and the readings with its classes of event counted."""
        if self.scene:
            return replace(self.scene, front_end=front_end), [item.counted(self.scene.classes) for item in readings]
        found = [item.extraction for item in readings if item.extraction]
        has_events = bool(found) and self.options["features"] == "events"
        classes, orders = learn_classes(found, self.seed) if has_events else (None, ())
        readings = [item.counted(classes) for item in readings]
        counts = [item.counts for item in readings]
        segmenter = learn_segmenter(counts, **self.options, steady=not has_events, seed=self.seed)
        return Scene(segmenter, front_end, classes, orders, found[0].view if found else None), readings
