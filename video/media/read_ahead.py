"""Decoding in a thread of its own, so that it goes on while the frames before are worked on."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

DEPTH = 8  # frames; enough to ride out a key frame, and few enough to hold at 4K
STOP_SECONDS = 0.5  # the next frame may lie hours into a file, and Ctrl-C must not wait for it

T = TypeVar("T")


def read_ahead(frames: Generator[T]) -> Generator[T]:
    """The same frames, and the same error if there is one. Closing it stops the thread, which closes `frames`."""
    coming: queue.Queue[T | Exception | None] = queue.Queue(DEPTH)
    stopped = threading.Event()
    reader = threading.Thread(target=_read, args=(frames, coming, stopped), daemon=True)
    reader.start()
    try:
        while (news := coming.get()) is not None:
            if isinstance(news, Exception):
                raise news
            yield news
    finally:
        stopped.set()
        while not coming.empty():  # makes room, in case the reader is waiting for it
            coming.get()
        reader.join(STOP_SECONDS)


def _read(frames: Generator[T], coming: queue.Queue[T | Exception | None], stopped: threading.Event) -> None:
    try:
        with closing(frames):
            for frame in frames:
                coming.put(frame)
                if stopped.is_set():
                    return
        coming.put(None)
    except Exception as error:
        coming.put(error)
