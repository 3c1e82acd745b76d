"""`summary.csv`: which recordings of a result folder hold anything."""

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
    rows = {row[0]: row for path in earlier for row in _kept_rows(path)}
    rows |= {recording.name: _row(recording) for recording in result.recordings}
    return pd.DataFrame(rows.values(), columns=COLUMNS)


def _row(recording: Recording) -> tuple[object, ...]:
    seconds = (round(each, DECIMALS) for each in (recording.counts.duration, recording.active_seconds))
    inputs = "; ".join(map(os.fspath, recording.paths))
    return recording.name, inputs, *seconds, int(recording.segments["active"].sum()), len(recording.bursts)


def _kept_rows(path: Path) -> list[tuple[object, ...]]:
    texts = dict.fromkeys(COLUMNS[:2], lambda cell: PROTECTION.sub("", cell))
    table = pd.read_csv(path, converters=texts, encoding_errors="surrogateescape")
    return [row for row in table.itertuples(index=False) if (path.parent / row[0] / "segments.csv").exists()]
