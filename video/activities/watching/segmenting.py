"""From one source's observations to its segments, by a scene that is given or is learnt from the first of them."""

import ctypes
import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import suppress

from vidstate.video.activities.events.observations import Observation
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.segmenters.segmentation import IDLE
from vidstate.video.activities.segmenters.spans import Intervals
from vidstate.video.activities.watching.opening import FEWEST_ROWS, MOST_ROWS, Opening
from vidstate.video.activities.watching.subjects import Subject
from vidstate.video.activities.watching.threads import give_way, started
from vidstate.video.media.polling import TICK

LEARNING = threading.Lock()  # one scene at a time, since each takes a core and much memory
GRACE = 2.0  # seconds that a segmenter which is behind may take, once the watch is cut short


class Segmenting:
    """Its `learnt` message holds the scene itself, under `scene`, and whether it saw enough to be kept."""

    def __init__(self, subject: Subject, scene: Scene | None, seconds: float, stop: threading.Event) -> None:
        self._subject, self._scene, self._stop = subject, scene, stop
        self._follower, self._spans = scene.segmenter.follower() if scene else None, Intervals()
        self._opening, self._has_started = Opening(seconds), False

    def update(self, observations: Iterable[Observation]) -> list[Message]:
        messages: list[Message] = []
        for each in observations:
            if self._scene and self._follower:
                spans = self._spans.update(each.time, self._subject.counted(self._scene, each.rows))
                messages += [message for span in spans for message in self._follower.update(span)]
            elif (idle := self._opening.add(each)) and not self._has_started:
                self._has_started = True
                messages.append({"type": "start", "time": idle.time, "active": 0, "state": IDLE})
            elif self._opening.is_complete:
                messages += self._learn()
        return messages

    def finish(self, is_whole: bool) -> list[Message]:
        """A source that has come to its own end learns from what there was."""
        messages = self._learn() if is_whole and self._opening.rows else []
        if self._follower:
            messages += [message for span in self._spans.finish() for message in self._follower.update(span)]
            messages += self._follower.finish()
        return messages

    def _learn(self) -> list[Message]:
        if self._stop.is_set():
            return []
        opening = list(self._opening.rows)

        def learn() -> Scene | None:
            give_way()
            with LEARNING:
                scene = None if self._stop.is_set() else self._subject.learn(opening)
                _return_freed_memory()
            return scene

        learning = started(learn, self._stop)
        while not (wait([learning], TICK).done or self._stop.is_set()):
            continue
        if self._stop.is_set() or not (scene := learning.result()):
            return []
        self._scene, self._follower = scene, scene.segmenter.follower()
        self._opening.rows.clear()
        is_sound = len(opening) >= FEWEST_ROWS and not self._opening.is_empty
        learnt = {"type": "learnt", "time": opening[-1].time, "scene": scene, "is_sound": is_sound}
        return [learnt, *self.update(opening)]


class SegmentingBehind:
    """The same in another thread, so that a live source's frames never wait while a model is compiled or fitted."""

    def __init__(self, segmenting: Segmenting, stop: threading.Event) -> None:
        self._tasks = queue.Queue[Callable[[], list[Message]] | None](MOST_ROWS)
        self._done, self._segmenting, self._stop = queue.SimpleQueue[list[Message]](), segmenting, stop
        self.abandoned = threading.Event()
        self._run = started(self._work, self.abandoned)

    def update(self, observations: Iterable[Observation]) -> list[Message]:
        """Returns the messages that are ready."""
        if observations:
            self._tasks.put_nowait(lambda: self._segmenting.update(observations))
        if self._run.done():
            self._run.result()
        return [message for _ in range(self._done.qsize()) for message in self._done.get()]

    def finish(self, is_whole: bool) -> list[Message]:
        self._tasks.put_nowait(lambda: self._segmenting.finish(is_whole))
        self._tasks.put_nowait(None)
        while is_whole and not (wait([self._run], TICK).done or self._stop.is_set()):
            continue
        wait([self._run], GRACE)
        return self.update([])

    def _work(self) -> None:
        give_way()
        while not self.abandoned.is_set():
            with suppress(queue.Empty):
                if (task := self._tasks.get(timeout=TICK)) is None:
                    return
                if messages := task():
                    self._done.put(messages)


def _return_freed_memory() -> None:
    """glibc would keep what compiling has freed, some 80 MB, for a thread that has ended."""
    with suppress(AttributeError, OSError, TypeError):  # with any other C library
        ctypes.CDLL(None).malloc_trim(0)
