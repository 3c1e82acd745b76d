"""Threads that a program need not wait for until it exits."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def started(work: Callable[[], T], stop: threading.Event) -> Future[T]:
    """At exit, `stop` is set and the work awaited, since a thread that is cut off in OpenCV or JAX aborts Python."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        finally:
            atexit.unregister(settle)

    def settle() -> None:
        stop.set()
        thread.join()

    thread = threading.Thread(target=run, daemon=True)
    atexit.register(settle)
    thread.start()
    return future
