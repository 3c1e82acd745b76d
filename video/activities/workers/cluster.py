"""Tasks on a dask cluster."""

import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any

from vidstate.video.activities.workers.tasks import Results, Work, attempt, now_and_then

CONNECT_SECONDS = 10


def on_cluster(work: Work, tasks: Sequence[Any], address: str) -> Results:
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
        while_wanted = partial(_attempt_while, running.name, work)
        futures = {client.submit(while_wanted, _Opaque(task), pure=False): index for index, task in enumerate(tasks)}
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

    return attempt(work, wrapped.task, now_and_then(check))
