"""What the pipeline asks of any method of cutting counts into segments."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import pandas as pd

from vidstate.video.activities.counts import Counts
from vidstate.video.activities.segmenters.spans import Interval

EFFORT: dict[str, Any] = {"restarts": 3, "tolerance": 1e-3}  # the last few nats of a fit move no breakpoint

Orders = tuple[tuple[int, float], ...]  # each order that was tried, with its BIC
Message = dict[str, Any]


class Cut(NamedTuple):
    segments: pd.DataFrame  # start, end, state, active, confidence
    bursts: pd.DataFrame  # start, end


class Follower(Protocol):
    """Takes counts as they come, and gives a message for each change once it is sure of it."""

    def update(self, span: Interval) -> Iterator[Message]: ...

    def finish(self) -> Iterator[Message]: ...


@runtime_checkable
class Segmenter(Protocol):
    """Cuts any recording of the scene that it was learnt on, so that a state means the same in all of them."""

    @property
    def options(self) -> dict[str, Any]:
        """The `method` and `paper` that it was learnt with."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def time_scale(self) -> float:
        """Seconds: the least visit. Anything briefer is a burst."""

    @property
    def orders(self) -> Orders: ...

    @property
    def novel_state(self) -> int | None:
        """The state of activity unlike any that it has learnt."""

    def cut(self, counts: Counts) -> Cut: ...

    def follower(self) -> Follower: ...
