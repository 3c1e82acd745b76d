"""Segments from wherever they are kept: a table, a results folder, or the lines that `watch` printed."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from vidstate.tables.names import listing
from vidstate.tables.reader import read_table

SEGMENTS_FILE = "segments.csv"
MESSAGE_SUFFIXES = (".jsonl", ".ndjson")
OUT_OF_ORDER = "is not later than the start before it"

Segments: TypeAlias = pd.DataFrame | str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def read_segments(source: Segments) -> pd.DataFrame:
    """A table with `start` rising, and whichever of `end`, `active`, `state`, `label` and `reported` are known."""
    if isinstance(source, str | os.PathLike):
        path = Path(source) / SEGMENTS_FILE if Path(source).is_dir() else Path(source)
        return _from_messages(_messages(path)) if path.suffix.lower() in MESSAGE_SUFFIXES else _from_file(path)
    table = source if isinstance(source, pd.DataFrame) else _from_messages(source)
    if "start" not in table or table.empty or not table.start.is_monotonic_increasing:
        raise ValueError("segments need at least one row, and a column `start` that rises")
    return table


def _from_file(path: Path) -> pd.DataFrame:
    table = read_table(path)
    columns: dict[str, Any] = {name: table.numbers(name, missing=False) for name in ("start", "end")}
    table.refuse(np.append(False, np.diff(columns["start"]) <= 0), "start", OUT_OF_ORDER)
    table.refuse(columns["end"] < columns["start"], "end", "is before its start")
    if "active" in table:
        columns["active"] = table.integers("active")
        table.refuse(~np.isin(columns["active"], [0, 1]), "active", "is neither 0 nor 1")
    return pd.DataFrame(columns | {name: table.text(name) for name in ("state", "label") if name in table})


def _messages(path: Path) -> list[dict[str, Any]]:
    messages = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        try:
            messages += [dict(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError):
            raise ValueError(f"{path}, line {number}: this is not a line that `watch` prints") from None
    return messages


def _from_messages(messages: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    changes: list[dict[str, Any]] = [{"time": 0.0}]
    end, sources = None, set()
    for message in messages:
        sources.add(str(message.get("source", "")))
        if len(sources - {""}) > 1:
            raise ValueError(
                f"these are the messages of several sources ({listing(sorted(sources))}); score each alone"
            )
        if message.get("type") == "breakpoint":
            if not isinstance(message.get("time"), int | float):
                raise ValueError(f"a breakpoint needs a `time` in seconds, and this has none: {message}")
            changes.append(dict(message))
        elif message.get("type") in ("start", "state"):
            changes[-1] |= {name: message[name] for name in ("active", "state", "label") if name in message}
        elif message.get("type") == "end":
            end = message.get("time")
    table = pd.DataFrame(changes).rename(columns={"time": "start"})
    return table.assign(end=[*table.start.iloc[1:], end]) if isinstance(end, int | float) else table
