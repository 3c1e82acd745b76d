"""Writing results so that each file is whole or absent, and users' text stays text."""

from __future__ import annotations

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def prepare_folder(folder: Path) -> None:
    """Create a results folder and prove that it takes files, so that a long job does not fail at its end."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the results need a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write to the folder {folder}: {error.strerror}") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block finishes."""
    scratch = Path(path).with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = os.fspath(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode("utf-8", "surrogateescape"))


def write_json(path: str | os.PathLike[str], value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: str | os.PathLike[str], table: pd.DataFrame, float_format: str | None = None) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    text_columns = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]).columns
    safe = table.copy(deep=False)
    for name in text_columns:
        safe[name] = table[name].map(_as_text)
    with replacing(path) as scratch:
        safe.rename(columns=_as_text).to_csv(
            scratch, index=False, float_format=float_format, lineterminator="\n", errors="surrogateescape"
        )


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
