"""Turning OpenCV's threads off for a while. On small pictures, they cost more than they save."""

import threading
from types import TracebackType

import cv2


class _SingleThreaded:
    """A block that any number of threads may be in, as on a dask worker.

    The setting is the whole process's, and must not change while another thread uses OpenCV. So the first to enter
    changes it, and the last to leave puts it back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = self._usual = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual = cv2.getNumThreads()
                cv2.setNumThreads(1)
            self._inside += 1

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                cv2.setNumThreads(self._usual)


single_threaded = _SingleThreaded()
