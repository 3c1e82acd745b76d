"""One source's messages as its reader gets them: with its name, its clock and its labels, and in pairs that close."""

import time
from collections.abc import Callable

from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.segmenters.segmentation import NO_DATA
from vidstate.video.activities.watching.wall_clock import WallClock

TIME_DECIMALS = 3
TIMES = ("time", "end", "reported")


class Reporter:
    def __init__(self, name: str, is_live: bool, send: Callable[[Message], None]) -> None:
        self._name, self._send = name, send
        self.scene: Scene | None = None
        self.clock = WallClock() if is_live else None
        self.now = 0.0  # the time of the latest frame or row
        self._heard: float | None = None
        self._segment: Message | None = None  # the last word on the one under way
        self._is_offline = False

    @property
    def is_active(self) -> bool:
        return bool(self._segment and self._segment.get("active"))

    def hear(self, seconds: float, arrival: float | None) -> None:
        """A frame or a row has come. With no time of arrival, it is a recording's."""
        self.now, self._heard = seconds, time.monotonic()
        if arrival is None:
            self.clock = None
        else:
            self.clock = self.clock or WallClock()
            self.clock.note(seconds, arrival)
        if self._is_offline:
            self._is_offline = False
            self.report({"type": "online", "time": seconds})

    def offline(self, reason: str) -> None:
        if not self._is_offline:
            self._is_offline = True
            self.report({"type": "offline", "time": self.now, "reason": reason})
            if self.clock:
                self.clock.interrupt()

    def close_visit(self) -> None:
        """Nobody will see how it goes on."""
        if self.is_active:
            self.report({"type": "breakpoint", "time": self.now, "active": 0, "state": NO_DATA})

    def end(self) -> None:
        self.report({"type": "end", "time": self.now})

    def report(self, message: Message) -> None:
        if message["type"] == "start" and self._segment:  # of a segmenter that takes over
            if message.get("state") == self._segment.get("state"):
                return
            message = message | {"type": "breakpoint"}
        if message["type"] in ("start", "breakpoint", "state"):
            self._segment = message
        if "state" in message and self.scene and self.scene.names:
            message = message | {"label": self.scene.label(message["state"])}
        silence = time.monotonic() - self._heard if self._is_offline and self._heard and self.clock else 0.0
        message = message | {"reported": self.now + silence, "source": self._name}
        if self.clock:
            message["clock"] = self.clock.at(message["time"]).isoformat(timespec="milliseconds")
        self._send(message | {name: round(float(message[name]), TIME_DECIMALS) for name in TIMES if name in message})
