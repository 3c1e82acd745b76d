"""Real clips and sensor logs with truth. They are no part of the project: a folder holds `video/` and `logs/`."""

import argparse
from pathlib import Path

import pandas as pd

CLIP_PROTOCOL = {"tolerance": 2.0}
LOG_PROTOCOL = {"tolerance": 100.0, "least_gap": 60.0}


def given_folder(contents: str = "It holds video/ and logs/.") -> Path:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, help=contents)
    return parser.parse_args().folder


def truth_of(path: Path) -> pd.DataFrame:
    return pd.read_csv(_truth_path(path))


def clips(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("video/*.mp4")) if _truth_path(path).exists()]


def homes(folder: Path) -> dict[str, list[Path]]:
    """Each home's days, from files named like `aras-a-01.csv.gz`."""
    days: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("logs/*.csv.gz")):
        days.setdefault(path.name.rpartition("-")[0], []).append(path)
    if not days:
        raise SystemExit(f"{folder} holds no logs/*.csv.gz")
    return days


def _truth_path(path: Path) -> Path:
    return path.with_name(f"{path.name.partition('.')[0]}.truth.csv")
