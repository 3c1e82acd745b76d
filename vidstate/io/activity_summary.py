"""`summary.csv`: which recordings of a result folder hold anything."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vidstate.tables.names import PROTECTION
from vidstate.video.activities.pipeline import Activity
from vidstate.video.activities.recording import DECIMALS, Recording

COLUMNS = ("name", "input", "seconds", "active_seconds", "segments", "bursts")


def summary_table(result: Activity, earlier: Sequence[Path]) -> pd.DataFrame:
    """Recordings that earlier runs left in the folder keep their rows."""
    rows: dict[str, tuple[object, ...]] = {row[0]: row for path in earlier for row in _kept_rows(path)}
    rows |= {recording.name: _row(recording) for recording in result.recordings}
    return pd.DataFrame(rows.values(), columns=COLUMNS, dtype=object)  # Arrow takes no name that is not UTF-8


def _row(recording: Recording) -> tuple[object, ...]:
    seconds = (round(each, DECIMALS) for each in (recording.counts.duration, recording.active_seconds))
    inputs = "; ".join(map(os.fspath, recording.paths))
    return recording.name, inputs, *seconds, int(recording.segments["active"].sum()), len(recording.bursts)


def _kept_rows(path: Path) -> list[tuple[str, ...]]:
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        _, *rows = (tuple(PROTECTION.sub("", cell) for cell in row) for row in csv.reader(file))
    return [row for row in rows if (path.parent / row[0] / "segments.csv").exists()]
