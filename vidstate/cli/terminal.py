"""Messages and progress, all on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from vidstate.io.result_folder import published

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: repr(match.group())[1:-1], text)


def say(message: str) -> None:
    print(f"{plain(published(message))}\n", end="", file=sys.stderr, flush=True)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {str(error).rstrip('.') or 'Give it less input at a time'}."
    return str(error) or type(error).__name__


@contextmanager
def progress(stage: str) -> Iterator[Callable[..., None]]:
    """A bar with the time left, drawn only on a terminal. Tell it the share done and, to start afresh, a new stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        bar.add_task(stage, total=None)

        def show(share: float, stage: str = stage) -> None:
            if stage != bar.tasks[0].description:
                bar.remove_task(bar.tasks[0].id)
                bar.add_task(stage, total=None)
            if share:
                bar.update(bar.tasks[0].id, total=1.0, completed=share)

        yield show
