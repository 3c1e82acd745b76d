"""What every kind of worker shares: a task reports its progress, and its error is its result."""

from collections.abc import Callable, Generator
from typing import Any

REPORT_SECONDS = 0.25  # between a worker's reports of progress

Advance = Callable[[float], None]  # told the share of the work that is done
Work = Callable[[Any, Advance], Any]
Report = Callable[[int, float], None]  # the task's index, and that share
Results = Generator[tuple[int, Any]]  # the task's index, and its result or the exception that it raised


def attempt(work: Work, task: Any, advance: Advance) -> Any:
    try:
        return work(task, advance)
    except Exception as error:
        return error
