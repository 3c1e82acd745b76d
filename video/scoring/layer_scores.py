"""Layers beside their ground truth: each track's label, or a mask of every frame."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from vidstate.tables.reader import read_table
from vidstate.video.objects.masks.files import mask_files, read_mask
from vidstate.video.objects.tracks.track_files import track_ids

TRACKS_FILE = "tracks.csv"
FOUND = 0.5  # the IoU from which a layer counts as found, and so can be in the right order
SCORED_PIXELS = 20_000  # in a frame, about: a larger mask is read on a grid


def score_layers(result: Any, truth: Any) -> dict[str, float]:
    """`truth` is a table `track,label`; or masks, as an array or a folder of images, in which a higher id is nearer."""
    points = _points(result)
    if isinstance(truth, str | os.PathLike):
        truth = _read_masks(Path(truth), points["frame"].nunique()) if Path(truth).is_dir() else _read_labels(truth)
    return _against_labels(points, truth) if isinstance(truth, pd.DataFrame) else _against_masks(points, truth)


def _points(result: Any) -> pd.DataFrame:
    """From a table, `Layers`, or what `vidstate layers` wrote."""
    if isinstance(result, pd.DataFrame):
        return result
    if not isinstance(result, str | os.PathLike):
        return result.table()
    table = read_table(Path(result) / TRACKS_FILE if Path(result).is_dir() else result)
    whole = {name: table.integers(name) for name in ("frame", "layer")}
    return pd.DataFrame({"track": track_ids(table), **whole, **{name: table.numbers(name, False) for name in "xy"}})


def _read_masks(folder: Path, frames: int) -> Iterator[np.ndarray]:
    """In the order of their names. A few whose numbers leap are of chosen frames, and would meet the wrong tracks."""
    files = mask_files(folder)
    if len(files) < frames and max(files) - min(files) >= len(files):
        raise ValueError(f"layers need a true mask for each frame, and the numbers in {folder} have gaps")
    return map(read_mask, files.values())


def _read_labels(path: str | os.PathLike[str]) -> pd.DataFrame:
    table = read_table(path)
    labels = pd.DataFrame({"track": track_ids(table), "label": table.text("label")})
    table.refuse(labels["track"].duplicated().to_numpy(), "track", "has a label already")
    return labels


def _against_labels(points: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """A track is wrong if it is absent, or disagrees once layers are matched to labels so that most agree."""
    layer = truth["track"].map(points.groupby("track")["layer"].first())
    agreement = pd.crosstab(truth["label"], layer).to_numpy()
    right = agreement[linear_sum_assignment(agreement, maximize=True)].sum()
    counts = {"true_layers": truth["label"].nunique(), "found_layers": points["layer"].nunique()}
    return {**counts, "tracks_wrong": 1 - right / len(truth)}


def _against_masks(points: pd.DataFrame, masks: Iterable[np.ndarray]) -> dict[str, float]:
    """Each pixel takes its nearest track's layer. Masks are numbered from frame 0."""
    frames = dict(iter(points.groupby("frame")))
    counts = [_overlaps(frames[frame], mask) for frame, mask in enumerate(masks) if frame in frames]
    if not counts:
        raise ValueError("there is no mask for any frame that has tracks")
    common = pd.concat(counts).groupby(level=["truth", "layer"]).sum().unstack(fill_value=0).to_numpy()
    iou = common / (common.sum(axis=0) + common.sum(axis=1, keepdims=True) - common)
    true, found = linear_sum_assignment(iou, maximize=True)
    all_found = len(iou) == points["layer"].nunique() == np.sum(iou[true, found] >= FOUND)
    return {
        "true_layers": len(iou),
        "found_layers": points["layer"].nunique(),
        "order_right": float(all_found and np.array_equal(true, found)),
        "iou": iou[true, found].sum() / len(iou),
    }


def _overlaps(points: pd.DataFrame, mask: np.ndarray) -> pd.Series:
    every = max(1, round(np.sqrt(mask.size / SCORED_PIXELS)))
    rows, columns = np.mgrid[: mask.shape[0] : every, : mask.shape[1] : every].reshape(2, -1)
    _, nearest = KDTree(points[["x", "y"]]).query(np.column_stack([columns, rows]))
    return pd.DataFrame({"truth": mask[rows, columns], "layer": points["layer"].to_numpy()[nearest]}).value_counts()
