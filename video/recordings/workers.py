"""Running one task for each recording: here, on local cores or on a dask cluster. A task that fails does so alone."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from typing import Any

REPORT_SECONDS = 0.25  # between a worker's reports of progress
CONNECT_SECONDS = 10
STOP_SECONDS = 1.0  # for a worker to tidy up before it is killed

Advance = Callable[[float], None]  # told the share of the work that is done
Work = Callable[[Any, Advance], Any]
Report = Callable[[int, float], None]  # the task's index, and that share
Results = Generator[tuple[int, Any]]  # the task's index, and its result or the exception that it raised


@dataclass(frozen=True)
class Workers:
    jobs: int | None = 1  # local processes; None is one for each core
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise ValueError(f"the number of jobs must be at least 1, not {self.jobs}")

    def run(self, work: Work, tasks: Sequence[Any], sizes: Sequence[float], advance: Advance) -> "closing[Results]":
        """In a `with` block, results as they finish. `advance` is told the share done, weighing tasks by `sizes`."""
        return closing(self._tracked(work, tasks, sizes, advance))

    def _tracked(self, work: Work, tasks: Sequence[Any], sizes: Sequence[float], advance: Advance) -> Results:
        shares, total, done = [0.0] * len(tasks), sum(sizes), 0.0

        def report(index: int, share: float) -> None:
            nonlocal done
            done += (share - shares[index]) * sizes[index] / total
            shares[index] = share
            advance(min(done, 1.0))

        with closing(self._dispatched(work, tasks, report)) as results:
            for index, result in results:
                report(index, 1.0)
                yield index, result

    def _dispatched(self, work: Work, tasks: Sequence[Any], report: Report) -> Results:
        processes = min(self.jobs or _cores(), len(tasks))
        if self.scheduler and tasks:
            yield from _on_cluster(work, tasks, self.scheduler)
        elif processes > 1:
            yield from _on_cores(work, tasks, report, processes)
        else:
            yield from ((index, _attempt(work, task, partial(report, index))) for index, task in enumerate(tasks))


def blame(label: str, error: Exception) -> Exception:
    """An error whose message names the recording, even if it comes from where that was not known."""
    if isinstance(error, ValueError | OSError) and (label in str(error) or getattr(error, "filename", None)):
        return error
    named = ValueError(f"{label}: {str(error) or type(error).__name__}")
    named.__cause__ = error
    return named


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _attempt(work: Work, task: Any, advance: Advance) -> Any:
    try:
        return work(task, advance)
    except Exception as error:
        return error


def _now_and_then(advance: Advance) -> Advance:
    due = 0.0

    def throttled(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            advance(share)

    return throttled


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


def _on_cores(work: Work, tasks: Sequence[Any], report: Report, processes: int) -> Results:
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
            result = _attempt(work, pipe.recv(), _now_and_then(lambda share: pipe.send((False, share))))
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


def _on_cluster(work: Work, tasks: Sequence[Any], address: str) -> Results:
    try:
        import distributed
    except ImportError:
        raise ValueError("a scheduler needs the dask extra: pip install 'vidstate[dask]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"no dask scheduler answers at {address}") from error
    with client:
        running = distributed.Event(f"vidstate-{uuid.uuid4().hex}", client)
        running.set()
        attempt = partial(_attempt_while, running.name, work)
        futures = {client.submit(attempt, _Opaque(task), pure=False): index for index, task in enumerate(tasks)}
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.exception() or future.result()
        finally:
            running.clear()


class _Opaque:
    """Keeps dask from searching a task for futures, and from rebuilding it."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _attempt_while(event: str, work: Work, wrapped: _Opaque) -> Any:
    """Dask cannot stop a task once it has started, so the task asks whether it is still wanted."""
    import distributed

    running = distributed.Event(event)

    def check(_: float) -> None:
        if not running.is_set():
            raise InterruptedError

    return _attempt(work, wrapped.task, _now_and_then(check))
