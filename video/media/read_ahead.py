"""Decoding in a thread of its own, so that it goes on while the frames before are worked on."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

DEPTH = 8  # frames; enough to ride out a key frame, and few enough to hold at 4K

T = TypeVar("T")


def read_ahead(items: Generator[T]) -> Generator[T]:
    """The same items, and the same error if there is one. Closing it stops the thread and closes `items`."""
    with closing(items), ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, items, None) for _ in range(DEPTH))
        try:
            while (item := coming.popleft().result()) is not None:
                coming.append(reader.submit(next, items, None))
                yield item
        finally:
            reader.shutdown(cancel_futures=True)
