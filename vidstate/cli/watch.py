"""`vidstate watch`."""

import json
import math
import os
import select
import sys
import threading
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

import vidstate as vs

SOURCE_HELP = "A video, a camera's number, an RTSP or HTTP URL, a count table, or -."


def watch(
    sources: Annotated[list[str], Argument(metavar="SOURCE", help=SOURCE_HELP)],
    scene: Annotated[str, Option(metavar="FILE", help="The scene.vidstate that `activity` wrote.")],
    fps: Annotated[float | None, Option(help="The rate of images or of an untimed file. [default: 25]")] = None,
    timeout: Annotated[float, Option(help="Seconds of silence after which a stream is opened again.")] = 10.0,
    give_up: Annotated[float | None, Option(help="Exit after these seconds with no frame. [default: never]")] = None,
) -> None:
    """Print each breakpoint as a line of JSON as soon as it is known."""
    from vidstate.video.media.streams import public_name

    source, *others = sources
    if others:  # the parser's own message would repeat them, passwords and all
        raise ValueError("watch reads one source at a time")
    if public_name(scene) != scene:  # a URL in the wrong place would be printed with its password
        raise ValueError("--scene must name the scene.vidstate file that `activity` wrote")
    _exit_when_output_closes()
    patience = math.inf if give_up is None else give_up
    try:
        for message in vs.video.watch(source, vs.load(scene), fps=fps, timeout=timeout, give_up=patience):
            print(json.dumps(message), flush=True)
    except BrokenPipeError:
        os._exit(0)  # an ordinary exit would try to flush again, and complain


def _exit_when_output_closes() -> None:
    """A quiet scene may print nothing for hours, so a closed pipe cannot wait to be found by writing to it."""

    def wait(output: int) -> None:
        poller = select.poll()
        poller.register(output, select.POLLERR)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll()):
            os._exit(0)

    if hasattr(select, "poll"):
        with suppress(OSError):
            threading.Thread(target=wait, args=[sys.stdout.fileno()], daemon=True).start()
