"""What all the sources of one watch share."""

import math
import threading
from dataclasses import dataclass

from vidstate.video.activities.scene import Scene, check_scene
from vidstate.video.activities.watching.store import Store


@dataclass(frozen=True)
class Settings:
    scene: Scene | None
    fps: float | None
    timeout: float
    give_up: float
    learn: float | None
    store: Store | None
    stop: threading.Event
    is_alone: bool  # there is one source, whose failure is the watch's

    def __post_init__(self) -> None:
        if self.scene is not None:
            check_scene(self.scene)
        if not (0 < self.timeout < math.inf and self.give_up >= 0):
            raise ValueError("the timeout must be above zero, and the time to give up zero or more")
        if self.learn is not None and self.scene is not None:
            raise ValueError("with a scene, there is none to learn")
        if self.learn is not None and not 0 < self.learn < math.inf:
            raise ValueError(f"the time to learn from must be above zero, not {self.learn}")
