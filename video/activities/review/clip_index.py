"""The table that says which stretch of the recording each clip shows."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vidstate.inference.runtime.whole_files import replacing

CLIPS_FOLDER, INDEX = "clips", "index.csv"


class Clip(NamedTuple):
    entry: str
    file: str
    start: float  # in the recording's seconds
    end: float


def write_clips(folder: Path, clips: Iterable[Clip]) -> None:
    with replacing(folder / INDEX) as path:
        table = pd.DataFrame(sorted(clips, key=lambda clip: clip.start), columns=Clip._fields)
        table.round(3).to_csv(path, index=False, lineterminator="\n")


def read_clips(folder: Path) -> list[Clip]:
    """In order of time."""
    if not (folder / INDEX).is_file():
        return []
    return [Clip(*row) for row in pd.read_csv(folder / INDEX).itertuples(index=False)]
