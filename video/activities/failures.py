"""A bad input costs the others nothing: its error is noted, and the run goes on while any input is left."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


def blame(label: str, error: Exception) -> Exception:
    """An error whose message names the recording, even if it comes from where that was not known."""
    if isinstance(error, ValueError | OSError) and (label in str(error) or getattr(error, "filename", None)):
        return error
    named = ValueError(f"{label}: {str(error) or type(error).__name__}")
    named.__cause__ = error
    return named


@contextmanager
def noting(failures: list[Exception], label: str) -> Iterator[None]:
    """A ValueError ends the block, and joins the failures under the input's label."""
    try:
        yield
    except ValueError as error:
        failures.append(ValueError(f"{label}: {error}"))


def require_any(survivors: Sequence[object], failures: list[Exception]) -> None:
    if survivors:
        return
    if len(failures) == 1:
        raise failures[0]
    raise ValueError("\n".join(map(str, failures)) or "there are no inputs")
