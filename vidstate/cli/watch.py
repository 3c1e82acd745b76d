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
from vidstate.cli.options import Fps, seconds_option

GIVE_UP_HELP = "Exit after this long with no frame. [default: never]"


def watch(
    sources: Annotated[list[str], Argument(metavar="SOURCE", hidden=True)],
    scene: Annotated[str, Option(metavar="FILE", help="The scene.vidstate that `activity` wrote.")],
    fps: Fps = None,
    timeout: Annotated[float, seconds_option("Open a stream again after this much silence.")] = 10.0,
    give_up: Annotated[float | None, seconds_option(GIVE_UP_HELP)] = None,
) -> None:
    """Follow a camera or a stream, and print each change of activity as a line of JSON as soon as it is known.

    SOURCE is a video, a camera's number, an RTSP or HTTP URL, a count table, or - for standard input.

    \b
    Example:
      vidstate watch rtsp://camera/live --scene results/scene.vidstate
    """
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
