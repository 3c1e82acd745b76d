"""`vidstate watch`."""

import json
import math
import os
import re
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import vidstate as vs
from vidstate.cli.options import Fps, seconds_option

GIVE_UP_HELP = "Drop a source after this long with no frame. [default: never]"
LEARN_HELP = "With no --scene, learn from this much of each source. [default: 10min, or 24h of a table]"
SCENE_HELP = "The scene.vidstate that `activity` wrote. [default: each source learns its own]"
OUTPUT_HELP = "Keep a snapshot and a clip of each visit here, and the learnt scenes."
DISK_HELP = "Delete the oldest of those snapshots and clips to stay within this. [default: 5GB]"
USUAL_LIMIT = "5GB"
SIZE = re.compile(r"(\d+\.?\d*) ?([kmgt])(i?)b?", re.IGNORECASE)
STATUSES = {signal.SIGTERM: 0, signal.SIGINT: 130} | ({signal.SIGHUP: 129} if hasattr(signal, "SIGHUP") else {})
SWITCH_SECONDS = 5e-4  # a detector waits this long at each call to OpenCV while another thread traces a model
LAST_SECONDS = 15.0  # after a signal, for a reader that takes no more messages or a disk that hangs


def _bytes(given: str) -> int:
    if not (size := SIZE.fullmatch(given.strip())) or not float(size[1]):
        raise BadParameter("it must be a size with a unit, such as 500MB or 20GB")
    return round(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2].lower()))


def watch(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", hidden=True)],
    scene: Annotated[str | None, Option(metavar="FILE", help=SCENE_HELP)] = None,
    output: Annotated[str | None, Option("--output", "-o", metavar="FOLDER", help=OUTPUT_HELP)] = None,
    max_disk: Annotated[str | None, Option(metavar="SIZE", help=DISK_HELP)] = None,
    learn: Annotated[float | None, seconds_option(LEARN_HELP)] = None,
    fps: Fps = None,
    timeout: Annotated[float, seconds_option("Open a stream again after this much silence.")] = 10.0,
    give_up: Annotated[float | None, seconds_option(GIVE_UP_HELP)] = None,
) -> None:
    """Follow cameras and streams, and print each change of activity as a line of JSON as soon as it is known.

    A SOURCE is a video, a camera's number, an RTSP or HTTP URL, a count table, or - for standard input. NAME=SOURCE
    names it.

    \b
    Example:
      vidstate watch door=rtsp://camera-1/live yard=rtsp://camera-2/live -o visits
    """
    if any("://" in (path or "") for path in (scene, output)):  # it would be printed with its password
        raise ValueError("--scene must name the scene.vidstate file that `activity` wrote, and -o a folder")
    limit, patience = _bytes(max_disk or USUAL_LIMIT), math.inf if give_up is None else give_up
    sys.setswitchinterval(SWITCH_SECONDS)
    with _Ending() as ending, ExitStack() as held:
        from vidstate.io.watch_folder import watch_folder

        known = vs.load(scene) if scene else None
        store = held.enter_context(watch_folder(Path(output), limit)) if output else None
        if store and store.is_over_limit and not max_disk:
            raise ValueError(
                f"{output} holds over {USUAL_LIMIT} of earlier clips; say how much to keep, with --max-disk"
            )
        messages = vs.video.watch(
            sources, known, fps=fps, timeout=timeout, give_up=patience, learn=learn, stop=ending.stop, store=store
        )
        try:
            for message in held.enter_context(closing(messages)):
                print(f"{json.dumps(message)}\n", end="", flush=True)  # in one write, since threads warn meanwhile
        except BrokenPipeError:
            ending.ask(0)


class _Ending:
    """Turns a signal, or the closing of the output, into a request to stop, and then into the exit status."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._status: int | None = None
        self._restore = ExitStack()

    def ask(self, status: int) -> None:
        if self._status is None:
            self._status = status
            self.stop.set()
            _in_thread(lambda: threading.Event().wait(LAST_SECONDS) or os._exit(status))

    def __enter__(self) -> "_Ending":
        for number, status in STATUSES.items():
            if status == 129 and signal.getsignal(number) == signal.SIG_IGN:  # under nohup
                continue
            usual = signal.signal(number, lambda *_, status=status: self.ask(status))
            self._restore.callback(signal.signal, number, usual)
        if hasattr(select, "poll"):
            with suppress(OSError):
                output = sys.stdout.fileno()
                _in_thread(lambda: self._await_closing(output))
        return self

    def __exit__(self, *_: object) -> None:
        if self._status is not None:
            os._exit(self._status)  # an ordinary exit would wait for a scene being learnt, and flush a closed pipe
        self._restore.close()

    def _await_closing(self, output: int) -> None:
        """A quiet scene may print nothing for hours, so a closed pipe cannot wait to be found by writing to it."""
        poller = select.poll()
        poller.register(output, select.POLLERR)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll()):
            self.ask(0)


def _in_thread(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()
