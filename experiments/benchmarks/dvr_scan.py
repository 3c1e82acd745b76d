"""DVR-Scan, the peer of `activity`."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.benchmarks.measuring import peer_environment

VERSION = "1.8.2.1"
PADDING = (-1.5, 2.0)  # seconds that it adds to the start and the end of what it finds, where the video has room


@functools.cache
def program() -> Path:
    return peer_environment("dvr-scan", f"dvr-scan=={VERSION}") / "dvr-scan"


def scan(video: Path, *options: str, end: float = np.inf) -> np.ndarray:
    """The start and end of each event, less the padding. `end` is the video's."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program(), "--input", video, "--output-dir", folder, "--ignore-user-config", "--quiet", *options]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
    spans = pd.to_timedelta(printed.split(",") if printed else []).total_seconds().to_numpy().reshape(-1, 2)
    return np.where((spans > 0) & (spans < end - 0.5), spans - PADDING, spans)
