"""A bad input costs the others nothing: its error is noted, and the run goes on while any input is left."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar


class Labelled(Protocol):
    @property
    def label(self) -> str: ...


Item = TypeVar("Item", bound=Labelled)
Result = TypeVar("Result")


def blame(label: str, error: Exception) -> Exception:
    """An error whose message names the recording, even if it comes from where that was not known."""
    if isinstance(error, ValueError | OSError) and (label in str(error) or getattr(error, "filename", None)):
        return error
    named = ValueError(f"{label}: {str(error) or type(error).__name__}")
    named.__cause__ = error
    return named


def surviving(stage: Callable[[Item], Result], items: Iterable[Item], failures: list[Exception]) -> list[Result]:
    """A stage's result for each item. One that raises a ValueError joins the failures instead."""
    results = []
    for item in items:
        try:
            results.append(stage(item))
        except ValueError as error:
            failures.append(ValueError(f"{item.label}: {error}"))
    require_any(results, failures)
    return results


def require_any(survivors: Sequence[object], failures: list[Exception]) -> None:
    if survivors:
        return
    if len(failures) == 1:
        raise failures[0]
    raise ValueError("\n".join(map(str, failures)) or "there are no inputs")
