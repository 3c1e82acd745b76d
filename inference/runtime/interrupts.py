"""Keeping Ctrl-C out of a moment's work that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def ignoring_interrupts() -> Iterator[None]:
    """A process started in this block ignores Ctrl-C too, from its first instruction."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield
