"""Keeping Ctrl-C out of work that must not be left half done, and out of finalisers."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

RETRY_SECONDS = 0.05


@contextmanager
def ignoring_interrupts() -> Iterator[None]:
    """A process started in this block ignores Ctrl-C too, from its first instruction."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def repeat_lost_interrupt(unraisable: Any) -> None:
    """For `sys.unraisablehook`. Python drops a Ctrl-C that lands in a finaliser, or in JAX's hook on its collector."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(RETRY_SECONDS, signal.raise_signal, [signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(unraisable)
