"""Tasks in local processes. Each has a pool to itself, since a pool loses all its tasks when one process dies."""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any

from vidstate.inference.runtime.interrupts import ignoring_interrupts
from vidstate.video.activities.workers.tasks import REPORT_SECONDS, Report, Results, Work

_shares: Any = None  # in a worker: how much of each task is done, in memory shared with its parent


def on_cores(work: Work, tasks: Sequence[Any], report: Report, processes: int) -> Results:
    context = multiprocessing.get_context("spawn")
    shares, (lifeline, held) = context.RawArray("d", len(tasks)), context.Pipe(duplex=False)
    waiting, running = enumerate(tasks), dict[Future, tuple[int, ProcessPoolExecutor]]()

    def give_next(pool: ProcessPoolExecutor | None) -> None:
        for index, task in islice(waiting, 1):
            if pool is None:
                pool = pools.enter_context(ProcessPoolExecutor(1, context, _serve, (shares, lifeline)))
                with ignoring_interrupts():  # its process starts now, and leaves Ctrl-C to this one
                    pool.submit(int)
            running[pool.submit(_run, work, task, index)] = index, pool

    with lifeline, ExitStack() as pools, held:
        for _ in range(processes):
            give_next(None)
        while running:
            finished = wait(running, REPORT_SECONDS, FIRST_COMPLETED).done
            for index in (index for index, _ in running.values() if shares[index]):
                report(index, shares[index])
            for future in finished:
                (index, pool), result = running.pop(future), future.exception() or future.result()
                has_died = isinstance(result, BrokenExecutor)
                give_next(None if has_died else pool)
                yield index, ChildProcessError("its process died, perhaps for want of memory") if has_died else result


def _serve(shares: Any, lifeline: Any) -> None:
    """A worker ends, even within a task, as soon as its parent lets go of the lifeline or is killed."""
    global _shares
    _shares = shares
    threading.Thread(target=_exit_with, args=[lifeline], daemon=True).start()


def _exit_with(lifeline: Any) -> None:
    try:
        lifeline.recv()
    finally:
        os._exit(0)


def _run(work: Work, task: Any, index: int) -> Any:
    return work(task, partial(_shares.__setitem__, index))
