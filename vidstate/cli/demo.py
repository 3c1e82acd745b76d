"""`vidstate demo`. Its scenes run side by side, since most of a first run is compilation."""

import importlib
import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

from vidstate.cli.terminal import progress, say
from vidstate.io.files import prepare_folder

SCENES = ("apron", "passing")  # modules of vidstate.cli.demos


def demo(output: Annotated[Path, Option("--output", "-o", help="The folder for the videos and results.")]) -> None:
    """Render small scenes with known truth, run the pipelines on them, and compare."""
    from vidstate.video.activities.workers.dispatch import Workers

    prepare_folder(output)
    tasks = [(name, output) for name in SCENES]
    with progress() as bar:
        bar.add_task("Rendering and analysing two scenes, for up to a minute", total=None)
        with Workers(None, None).run(_show, tasks, [1.0] * len(tasks), lambda share: None) as finished:
            results = dict(finished)
    for _, result in sorted(results.items()):
        if isinstance(result, Exception):
            raise result
        messages, scores = result
        say(messages.rstrip())
        print(scores, flush=True)


def _show(task: tuple[str, Path], advance: Callable[[float], None]) -> tuple[str, str]:
    """Run one scene, and return what it said and what it printed."""
    name, folder = task
    with redirect_stderr(io.StringIO()) as messages, redirect_stdout(io.StringIO()) as scores:
        importlib.import_module(f"vidstate.cli.demos.{name}").show(folder)
    return messages.getvalue(), scores.getvalue()
