"""How many cores this process may use."""

import os
import threading


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_threads() -> int:
    """How many a call may start. A caller with threads of its own has chosen how to use the cores."""
    return usable_cores() if threading.current_thread() is threading.main_thread() else 1
