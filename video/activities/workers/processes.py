"""Tasks in local processes, each with a pipe of its own, which closes when it dies.

A `ProcessPoolExecutor` would wait for ever for the rest of a result whose sender was stopped half way.
"""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any

from vidstate.inference.runtime.interrupts import ignoring_interrupts
from vidstate.video.activities.workers.tasks import REPORT_SECONDS, Report, Results, Work, attempt

SPAWN = multiprocessing.get_context("spawn")


def on_cores(work: Work, tasks: Sequence[Any], report: Report, processes: int) -> Results:
    shares = SPAWN.RawArray("d", len(tasks))  # how much of each task is done
    waiting, running = enumerate(tasks), dict[Any, int]()

    def give_next(pipe: Connection | None) -> None:
        for index, task in islice(waiting, 1):
            pipe = pipe or workers.enter_context(_worker(shares))
            running[pipe] = index
            with suppress(ConnectionError):  # its death shows when it is next read
                pipe.send((index, work, task))

    with ExitStack() as workers:
        for started in [workers.enter_context(_worker(shares)) for _ in range(processes)]:
            give_next(started)
        while running:
            finished: list[Any] = wait(list(running), REPORT_SECONDS)
            for index in (index for index in running.values() if shares[index]):
                report(index, shares[index])
            for pipe in finished:
                index = running.pop(pipe)
                try:
                    result = pipe.recv()
                except (EOFError, OSError):
                    result, pipe = ChildProcessError("its process died, perhaps for want of memory"), None
                give_next(pipe)
                yield index, result


@contextmanager
def _worker(shares: Any) -> Iterator[Connection]:
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=_serve, args=(theirs, shares), daemon=True)
    with ours:
        with theirs, ignoring_interrupts():  # it leaves Ctrl-C to this process
            process.start()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


def _serve(pipe: Connection, shares: Any) -> None:
    threading.Thread(target=_exit_with, args=[multiprocessing.parent_process()], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            index, work, task = pipe.recv()
            pipe.send(attempt(work, task, partial(shares.__setitem__, index)))


def _exit_with(parent: multiprocessing.Process) -> None:
    """A worker ends, even within a task, as soon as its parent is killed."""
    parent.join()
    os._exit(0)
