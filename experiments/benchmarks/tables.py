"""Reading a count table of a million rows and four columns, beside `pandas.read_csv` with its defaults.

vidstate's time includes finding the layout, and checking the times and the counts. Both sides parse dates.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.benchmarks.measuring import Call, Job, Row, best_times, require_close
from vidstate.video.activities.count_table import read_counts

ROWS = 1_000_000
PLAIN = "Reading a million rows of numbers"
SPELLINGS = {
    PLAIN: None,
    "Reading a million rows with ISO dates": "%Y-%m-%d %H:%M:%S",
    "Reading a million rows with day-first dates": "%d/%m/%Y %H:%M:%S",
}
FOLDER = tempfile.TemporaryDirectory()


def saved(rows: int, spelling: str | None) -> Path:
    path, counts = Path(FOLDER.name, "counts.csv"), np.random.default_rng(0).poisson(2, (rows, 3))
    times = pd.date_range("2025-03-14", periods=rows, freq="s").strftime(spelling) if spelling else None
    pd.DataFrame(counts, times, ["door", "hall", "yard"]).to_csv(path, index_label="time")
    return path


def job(data: Path, multiple: int) -> Call:
    return partial(read_counts, saved(ROWS * multiple, None))


def compare(data: Path) -> Iterator[Row]:
    for work, spelling in SPELLINGS.items():
        path, dates = saved(ROWS, spelling), {"parse_dates": ["time"], "date_format": spelling} if spelling else {}
        own, peer = best_times(
            {"own": partial(read_counts, path), "peer": partial(pd.read_csv, path, **dates)}
        ).values()
        require_close(work, own.answer.values.sum(), peer.answer.iloc[:, 1:].to_numpy().sum(), 0)
        require_close(work, own.answer.duration, len(peer.answer), 0)
        yield Row(work, f"pandas {pd.__version__}", peer.seconds, own.seconds)


JOBS: dict[str, Job] = {PLAIN: job}
