"""Writing results so that each file is whole or absent, and users' text stays text."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from vidstate.inference.runtime.whole_files import replacing

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, text.encode("utf-8", "surrogateescape"))


def write_json(path: str | os.PathLike[str], value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: str | os.PathLike[str], table: pd.DataFrame, float_format: str | None = None) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    import pandas as pd

    text_columns = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]).columns
    safe = table.copy(deep=False)
    for name in text_columns:
        safe[name] = pd.Series(map(_as_text, table[name]), table.index, object)
    with replacing(path) as scratch:
        safe.rename(columns=_as_text).to_csv(
            scratch, index=False, float_format=float_format, lineterminator="\n", errors="surrogateescape"
        )


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
