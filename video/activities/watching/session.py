"""Each source in a thread of its own, and their messages in one line."""

import math
import queue
import threading
from collections.abc import Generator
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

from vidstate.video.activities.failures import require_any
from vidstate.video.activities.scene import Scene
from vidstate.video.activities.segmenters.protocol import Message
from vidstate.video.activities.watching.names import Addresses, Source, named_sources
from vidstate.video.activities.watching.settings import Settings
from vidstate.video.activities.watching.store import Store
from vidstate.video.activities.watching.supervision import supervise
from vidstate.video.activities.watching.threads import started
from vidstate.video.media.opencv_threads import single_threaded
from vidstate.video.media.polling import TICK

UNREAD_MESSAGES = 1_000  # beyond these, the sources wait for the reader


def watch(
    source: Addresses,
    scene: Scene | None = None,
    *,
    fps: float | None = None,
    timeout: float = 10.0,
    give_up: float = math.inf,
    learn: float | None = None,
    stop: threading.Event | None = None,
    store: Store | None = None,
) -> Generator[Message]:
    """Follow videos, cameras, RTSP or HTTP streams and count tables, and yield a message for each change.

    `source` is one, a list, or a mapping from names. A message has a `type`, its `source`, its `time` and the time at
    which it was `reported`, in seconds from that source's first frame or row. Without a `scene`, each source learns
    its own from its first `learn` seconds. A stream that is silent for `timeout` seconds is opened again, until
    `give_up` seconds have passed without a frame. A source's error is raised once all the others have ended.
    Setting `stop` ends the watch, after the messages that close what is open. The command's `-o` is a `store`.
    """
    sources = named_sources(source)
    settings = Settings(scene, fps, timeout, give_up, learn, store, stop or threading.Event(), len(sources) == 1)
    return _messages(sources, settings)


def _messages(sources: list[Source], settings: Settings) -> Generator[Message]:
    unread, stop = queue.SimpleQueue[Message | None](), settings.stop

    def send(message: Message) -> None:
        while unread.qsize() >= UNREAD_MESSAGES and not stop.wait(TICK):
            continue
        unread.put(message)

    def run(source: Source) -> None:
        with single_threaded:
            supervise(source, settings, send)

    runs = [started(partial(run, source), stop) for source in sources]
    for each in runs:
        each.add_done_callback(lambda _: unread.put(None))
    running = len(runs)
    try:
        while running:
            with suppress(queue.Empty):  # a wait with no end would not hear Ctrl-C on Windows
                if (message := unread.get(timeout=TICK)) is None:
                    running -= 1
                else:
                    yield message
    finally:
        if running:
            stop.set()
            wait(runs)
    failures = [error for each in runs if isinstance(error := each.exception(), Exception)]
    if failures and not stop.is_set():
        require_any([], failures)
