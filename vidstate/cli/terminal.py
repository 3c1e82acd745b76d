"""Messages and progress, all on standard error."""

import re
import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from vidstate.io.result_folder import published

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: repr(match.group())[1:-1], text)


def say(message: str) -> None:
    print(plain(published(message)), file=sys.stderr, flush=True)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"there is not enough memory. {str(error).rstrip('.') or 'Give it less input at a time'}."
    return str(error) or type(error).__name__


def progress() -> Progress:
    """A bar with the time left. It draws only on a terminal."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        disable=not console.is_terminal,
        transient=True,
    )
