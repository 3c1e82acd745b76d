"""The moments that a scene's models find least likely."""

from collections.abc import Sequence
from dataclasses import dataclass

from vidstate.video.activities.recording import Recording
from vidstate.video.activities.scene import Scene


@dataclass(frozen=True)
class Moment:
    recording: str
    name: str  # moment-001 for the least likely of a run
    start: float
    end: float
    time: float  # of its most telling frame
    box: tuple[float, float, float, float]  # left, top, right and bottom in that frame, in the video's pixels


def unusual_moments(scene: Scene, recordings: Sequence[Recording]) -> list[Moment]:
    return []
