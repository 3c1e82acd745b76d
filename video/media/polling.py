"""An iterator that may block for ever, read by an owner that must not."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

TICK = 0.1  # seconds

T = TypeVar("T")


class _End(NamedTuple):
    error: Exception | None


def polled(items: Generator[T], ahead: int) -> Generator[T | None]:
    """The items, read up to `ahead` in advance by a thread, and None for each TICK in which none comes."""
    waiting, closed = queue.Queue[T | _End](ahead), threading.Event()

    def sent(item: T | _End) -> bool:
        while not closed.is_set():
            with suppress(queue.Full):
                waiting.put(item, timeout=TICK)
                return True
        return False

    def read() -> None:
        try:
            with closing(items):
                all(map(sent, items))
            sent(_End(None))
        except Exception as error:
            sent(_End(error))

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            item: T | _End | None = None
            with suppress(queue.Empty):
                item = waiting.get(timeout=TICK)
            if not isinstance(item, _End):
                yield item
            elif item.error:
                raise item.error
            else:
                return
    finally:
        closed.set()
