"""Layers beside their ground truth: each track's label, or a mask of every frame."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from vidstate.tables.reader import read_table
from vidstate.video.objects.masks.files import folder_reader, mask_files, read_mask
from vidstate.video.objects.masks.result import MASKS_FOLDER
from vidstate.video.objects.tracks.track_files import track_ids

TRACKS_FILE, SUMMARY_FILE = "tracks.csv", "layers.json"
FOUND = 0.5  # the IoU from which a layer counts as found, and so can be in the right order
SCORED_PIXELS = 20_000  # in a frame, about: a larger mask is read on a grid


def score_layers(result: Any, truth: Any) -> dict[str, float]:
    """`truth` is a table `track,label`; or masks, as an array or a folder of images, in which a higher id is nearer."""
    points = _points(result)
    if isinstance(truth, str | os.PathLike):
        if Path(truth).is_dir():
            return _against_masks(points, _own_masks(result), _read_masks(Path(truth), set(points["frame"].unique())))
        truth = _read_labels(truth)
    if isinstance(truth, pd.DataFrame):
        return _against_labels(points, truth)
    return _against_masks(points, _own_masks(result), enumerate(truth))


def _own_masks(result: Any) -> Mapping[int, np.ndarray | Path]:
    """By frame. Only the layers of a video have them, as `Layers` or as a folder."""
    if isinstance(result, str | os.PathLike):
        return mask_files(Path(result) / MASKS_FOLDER) if has_masks(Path(result)) else {}
    if isinstance(result, pd.DataFrame) or result.masks is None:
        return {}
    return dict(zip(result.tracks.frames.tolist(), result.masks, strict=True))


def has_masks(folder: Path) -> bool:
    """Whether the folder holds masks that `vidstate layers` wrote."""
    summary = folder / SUMMARY_FILE
    is_dense = summary.is_file() and json.loads(summary.read_bytes()).get("background") is not None
    masks = folder / MASKS_FOLDER
    return is_dense and masks.is_dir() and not masks.with_suffix(".json").exists()  # `propagate` writes that file


def _points(result: Any) -> pd.DataFrame:
    """From a table, `Layers`, or what `vidstate layers` wrote."""
    if isinstance(result, pd.DataFrame):
        return result
    if not isinstance(result, str | os.PathLike):
        return result.table()
    table = read_table(Path(result) / TRACKS_FILE if Path(result).is_dir() else result)
    whole = {name: table.integers(name) for name in ("frame", "layer")}
    return pd.DataFrame({"track": track_ids(table), **whole, **{name: table.numbers(name, False) for name in "xy"}})


def _read_masks(folder: Path, frames: set[int]) -> Iterator[tuple[int, np.ndarray]]:
    """By their numbers if those are the result's frames, and otherwise in order from frame 0.

    A few whose numbers leap are of chosen frames, and would meet the wrong tracks.
    """
    files = mask_files(folder)
    if len(files) < len(frames) and max(files) - min(files) >= len(files):
        raise ValueError(f"layers need a true mask for each frame, and the numbers in {folder} have gaps")
    masks = map(folder_reader(files.values()), files.values())
    return zip(files if files.keys() == frames else range(len(files)), masks, strict=True)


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


def _against_masks(
    points: pd.DataFrame, own: Mapping[int, np.ndarray | Path], masks: Iterable[tuple[int, np.ndarray]]
) -> dict[str, float]:
    """Where the result has no mask of its own, each pixel takes its nearest track's layer."""
    frames = dict(iter(points.groupby("frame")))
    counts = [_overlaps(frames[frame], own.get(frame), mask) for frame, mask in masks if frame in frames]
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


def _overlaps(points: pd.DataFrame, own: np.ndarray | Path | None, mask: np.ndarray) -> pd.Series:
    every = max(1, round(np.sqrt(mask.size / SCORED_PIXELS)))
    rows, columns = np.mgrid[: mask.shape[0] : every, : mask.shape[1] : every].reshape(2, -1)
    if own is None:
        layer = points["layer"].to_numpy()[KDTree(points[["x", "y"]]).query(np.column_stack([columns, rows]))[1]]
    else:
        found = read_mask(own) if isinstance(own, Path) else own
        if found.shape != mask.shape:
            raise ValueError("the masks differ in size: {1}x{0} and {3}x{2}".format(*found.shape, *mask.shape))
        layer = found[rows, columns]
    return pd.DataFrame({"truth": mask[rows, columns], "layer": layer}).value_counts()
