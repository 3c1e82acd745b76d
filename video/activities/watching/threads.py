"""Threads that a program need not wait for until it exits."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

import jax

NICENESS = 10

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


def give_way() -> None:
    """Where cores are short, let the threads that read frames run before this one. Only Linux ranks threads so."""
    if sys.platform == "linux":
        jax.devices()  # or the threads that JAX starts would inherit the rank
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICENESS)
