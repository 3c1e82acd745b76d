"""What a quick pass left out, for the report, the terminal and the files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidstate.video.activities.recording import DECIMALS, Recording


class Skipped(NamedTuple):
    skipped_seconds: float
    longest_skip: float  # anything briefer may have come and gone between two key frames


def skipped_in(recordings: Sequence[Recording]) -> Skipped | None:
    """None if the pass was exact."""
    tables = [table for recording in recordings if (table := recording.skipped) is not None]
    if not tables:
        return None
    lengths = np.concatenate([table["end"] - table["start"] for table in tables])
    return Skipped(round(float(lengths.sum()), DECIMALS), round(float(lengths.max(initial=0)), DECIMALS))
