"""Reading tracks from a table with the columns `track,frame,x,y`, or from a `.dat` file in Brox's format."""

import os
from array import array
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from vidstate.tables.names import is_table
from vidstate.tables.reader import Table, read_table
from vidstate.video.objects.tracks.point_tracks import Tracks

FURTHEST = 1e9  # pixels; anything beyond is a tracker's code for a lost point, or damage


def is_track_file(path: str | os.PathLike[str]) -> bool:
    return is_table(path) or Path(path).suffix.lower() == ".dat"


def read_tracks(path: str | os.PathLike[str]) -> Tracks:
    """Rows may come in any order. A row whose position is missing is a frame in which the point is not seen."""
    if Path(path).suffix.lower() == ".dat":
        return _read_brox(Path(path))
    table = read_table(path)
    ids, frames = track_ids(table), table.integers("frame")
    x, y = table.numbers("x"), table.numbers("y")
    for name, values in (("x", x), ("y", y)):
        table.refuse((values > FURTHEST) | (values < -FURTHEST), name, "is too far from any picture")
    if (unseen := np.isnan(x) | np.isnan(y)).all():
        raise ValueError(f"{path} has no row with both x and y")
    with suppress(ValueError):
        if not unseen.any():
            return Tracks.from_points(ids, frames, np.column_stack([x, y]))
    for second in np.flatnonzero(pd.MultiIndex.from_arrays([ids, frames]).duplicated()).tolist():
        first = np.argmax((ids == ids[second]) & (frames == frames[second]))
        raise table.error(second, "frame", f"is a duplicate: line {table.lines[first]} has it for track {ids[first]}")
    return Tracks.from_points(ids[~unseen], frames[~unseen], np.column_stack([x, y])[~unseen])


def track_ids(table: Table) -> np.ndarray:
    """The `track` column: whole numbers, or names."""
    if not table.is_text("track"):
        return table.integers("track")
    names = np.array(table.text("track"))
    table.refuse(names == "", "track", "stands where a track's name is needed")
    return names


def _read_brox(path: Path) -> Tracks:
    """The number of frames; of tracks; then for each track a label, its length, and `x y frame` for each point."""
    numbers = _numbers(path)
    if len(numbers) < 2:
        raise ValueError(f"{path} " + ("ends early, before its number of tracks" if len(numbers) else "is empty"))
    declared, position = _whole(path, numbers[1], "the number of tracks"), 2
    points = []
    for track in range(declared):
        has_header = position + 2 <= len(numbers)
        length = _whole(path, numbers[position + 1], f"the length of track {track}") if has_header else 0
        start, position = position + 2, position + 2 + 3 * length
        if position > len(numbers):
            raise ValueError(f"{path} ends early: it declares {declared:,} tracks and holds {track:,}")
        points.append(numbers[start:position].reshape(-1, 3))
    if position < len(numbers):
        raise ValueError(f"{path} goes on after the {declared:,} tracks that it declares")
    if not any(map(len, points)):
        raise ValueError(f"{path} holds no points")
    ids, rows = np.repeat(np.arange(declared), [len(track) for track in points]), np.concatenate(points)
    try:
        return Tracks.from_points(ids, rows[:, 2], rows[:, :2])
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _numbers(path: Path) -> np.ndarray:
    numbers = array("d")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for count, line in enumerate(file, start=1):
            try:
                numbers.extend(map(float, line.split()))
            except ValueError:
                found = line.strip()[:40]
                raise ValueError(f"{path}, line {count}: Brox's format has only numbers, not {found!r}") from None
    return np.asarray(numbers)


def _whole(path: Path, value: float, what: str) -> int:
    if not (value >= 0 and value.is_integer()):
        raise ValueError(f"{path}: {what} must be a whole number, not {value:g}")
    return int(value)
