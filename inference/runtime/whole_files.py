"""Writing a file so that it is whole or absent, and so that an error names it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def naming(path: str | os.PathLike[str], stand_in: Path | None = None) -> Iterator[None]:
    """A failed write, as to a full disk, does not say where it went."""
    try:
        yield
    except OSError as error:
        if error.strerror and (error.filename is None or (stand_in and str(error.filename).endswith(stand_in.name))):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block finishes."""
    scratch = Path(path).with_name(f".{uuid.uuid4().hex}.part")
    try:
        with naming(path, scratch):
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
