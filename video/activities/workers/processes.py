"""Tasks in local processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any

from vidstate.video.activities.workers.tasks import Report, Results, Work, attempt, now_and_then

STOP_SECONDS = 1.0  # for a worker to tidy up before it is killed


class _Worker:
    """A process with a pipe of its own. The standard pools lose every task, or hang, when one process dies."""

    def __init__(self, work: Work) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(work, far_end), daemon=True)
        self.index = -1
        with _ignoring_interrupts():
            self.process.start()
        far_end.close()

    def give(self, index: int, task: Any) -> None:
        self.index = index
        with suppress(ConnectionError):  # its death shows when the pipe is next read
            self.pipe.send(task)

    def receive(self) -> tuple[bool, Any]:
        """Whether the task is over, and then its result, or else its progress."""
        try:
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            return True, ChildProcessError(f"the process working on it died (code {self.process.exitcode})")

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(STOP_SECONDS)
        self.process.kill()
        self.process.join()
        self.pipe.close()


def on_cores(work: Work, tasks: Sequence[Any], report: Report, processes: int) -> Results:
    waiting = deque(enumerate(tasks))
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < processes:
                worker = _Worker(work)
                busy[worker.pipe] = worker
                worker.give(*waiting.popleft())
            for pipe in wait(list(busy)):
                worker = busy[pipe]
                index, (is_over, value) = worker.index, worker.receive()
                if not is_over:
                    report(index, value)
                    continue
                if waiting and worker.process.is_alive():
                    worker.give(*waiting.popleft())
                else:
                    busy.pop(pipe).stop()
                yield index, value
    finally:
        for worker in busy.values():
            worker.stop()


def _serve(work: Work, pipe: Any) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that a task removes what it has half written
    sys.unraisablehook = _exit_if_asked
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            result = attempt(work, pipe.recv(), now_and_then(lambda share: pipe.send((False, share))))
            pipe.send((True, result))


def _exit_if_asked(unraisable: Any) -> None:
    """A request to stop that arrives inside a finaliser would otherwise be printed and then forgotten."""
    if unraisable.exc_type is SystemExit:
        os._exit(0)
    sys.__unraisablehook__(unraisable)


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """A process started in this block ignores Ctrl-C from its first instruction, and leaves it to its parent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
