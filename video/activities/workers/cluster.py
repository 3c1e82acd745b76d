"""Tasks on a dask cluster."""

import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from vidstate.video.activities.workers.tasks import REPORT_SECONDS, Results, Work, attempt

CONNECT_SECONDS = 10


def on_cluster(work: Work, tasks: Sequence[Any], address: str) -> Results:
    with _connected(address) as client:
        import distributed

        running = distributed.Event(f"vidstate-{uuid.uuid4().hex}", client)
        running.set()
        while_wanted = partial(_attempt_while, running.name, work)
        futures = {client.submit(while_wanted, _Opaque(task), pure=False): n for n, task in enumerate(tasks)}
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.exception() or future.result()
        finally:
            if client.status == "running":
                running.clear()


def cluster_threads(address: str) -> int:
    """How many tasks its present workers run at once."""
    with _connected(address) as client:
        return sum(client.nthreads().values())


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise ValueError("a scheduler needs the dask extra: pip install 'vidstate[dask]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"no dask scheduler answers at {address}") from error
    try:
        with client:
            yield client
    except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
        raise ConnectionError(f"the dask cluster at {address} went away; start it, and run this again") from error


class _Opaque:
    """Keeps dask from searching a task for futures, and from rebuilding it."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _attempt_while(event: str, work: Work, wrapped: _Opaque) -> Any:
    """Dask cannot stop a task once it has started, so the task asks whether it is still wanted."""
    import distributed

    running, due = distributed.Event(event), 0.0

    def check(_: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            if not running.is_set():
                raise InterruptedError

    return attempt(work, wrapped.task, check)
