"""`vidstate demo`. Its scenes run side by side, since most of a first run is compilation."""

import importlib
import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from vidstate.cli import layers, propagate, regions
from vidstate.cli.options import Output, Overwrite
from vidstate.cli.terminal import progress, say
from vidstate.io.result_folder import RECORD, result_folder

SCENES = ("apron", "passing")  # modules of vidstate.cli.demos
INPUTS = ("apron.mp4", "apron.truth.csv", "passing.mp4", "meeting.mp4", "meeting.png")


def demo(output: Output, overwrite: Overwrite = False) -> None:
    """Render small scenes with known truth, run the pipelines on them, and compare.

    \b
    Example:
      vidstate demo -o demo
    """
    from vidstate.video.activities.workers.dispatch import Workers

    with result_folder(output, _file_names(), [], overwrite) as out, progress("Two scenes, for up to a minute"):
        tasks = [(name, out.draft) for name in SCENES]
        with Workers(None, None).run(_show, tasks, [1.0] * len(tasks), lambda share: None) as finished:
            results = dict(finished)
        for error in (result for result in results.values() if isinstance(result, Exception)):
            raise error
    for _, (messages, scores) in sorted(results.items()):
        say(messages.rstrip())
        print(scores, flush=True)


def _file_names() -> list[str]:
    from vidstate.io.activity_files import REPORT, SCENE, SUMMARY, file_names

    commands = {"layers": layers.MASKS + layers.FILES, "regions": regions.FILES, "propagate": propagate.FILES}
    nested = [f"{command}/{name}" for command, names in commands.items() for name in (*names, RECORD)]
    return [*INPUTS, REPORT, SCENE, SUMMARY, *file_names("apron"), *nested]


def _show(task: tuple[str, Path], advance: Callable[[float], None]) -> tuple[str, str]:
    """Run one scene, and return what it said and what it printed."""
    name, folder = task
    with redirect_stderr(io.StringIO()) as messages, redirect_stdout(io.StringIO()) as scores:
        importlib.import_module(f"vidstate.cli.demos.{name}").show(folder)
    return messages.getvalue(), scores.getvalue()
