"""The files that `vidstate propagate` writes."""

import json
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from vidstate.files import replacing, write_text
from vidstate.reports.propagation import propagation_report
from vidstate.video.masks.files import palette_png, run_lengths
from vidstate.video.masks.propagation import Propagation
from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import Video
from vidstate.video.scoring.mask_scores import MASKS_FOLDER
from vidstate.video.spacetime.region_views import overlays, thumbnail

COCO_FILE, OVERLAY_FILE = "masks.json", "overlay.mp4"
STILLS = 12


def check_inputs_survive(inputs: Iterable[Path], folder: Path) -> None:
    for path in inputs:
        if any(path.resolve().is_relative_to((folder / name).resolve()) for name in (MASKS_FOLDER, OVERLAY_FILE)):
            raise ValueError(f"the results would replace the input {path}; move it, or choose another folder")


def write_propagation(result: Propagation, video: Video, folder: Path) -> None:
    _write_masks(result.masks, folder)
    write_text(folder / COCO_FILE, json.dumps(_coco(result)) + "\n")
    stills = _write_overlay(result, video, folder / OVERLAY_FILE)
    write_text(folder / "report.html", propagation_report(result, video.path.name, OVERLAY_FILE, stills))


def _mask_name(frame: int) -> str:
    return f"{frame:05d}.png"


def _write_masks(masks: np.ndarray, folder: Path) -> None:
    paths = (folder / MASKS_FOLDER / _mask_name(frame) for frame in count())
    for mask, path in zip(masks, paths, strict=False):
        with replacing(path) as scratch:
            scratch.write_bytes(palette_png(mask))
    if (folder / COCO_FILE).exists():  # an earlier run on a longer clip left the rest
        for path in takewhile(Path.exists, paths):
            path.unlink()


def _coco(result: Propagation) -> dict[str, Any]:
    """An image for each frame, a category for each object, and an annotation wherever a frame shows an object."""
    frames, height, width = result.masks.shape
    return {
        "info": {"description": "Masks from vidstate propagate"},
        "images": [{"id": n, "file_name": _mask_name(n), "height": height, "width": width} for n in range(frames)],
        "categories": [{"id": name, "name": f"object {name}"} for name in result.ids],
        "annotations": [{"id": number, **fields} for number, fields in enumerate(_annotations(result), 1)],
    }


def _annotations(result: Propagation) -> Iterator[dict[str, Any]]:
    for frame, mask in enumerate(result.masks):
        for name in result.ids:
            area = mask == name
            columns, rows = (np.flatnonzero(area.any(axis=axis)).tolist() for axis in (0, 1))
            if rows:
                yield {
                    "image_id": frame,
                    "category_id": name,
                    "segmentation": run_lengths(area),
                    "area": int(area.sum()),
                    "bbox": [columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]],
                    "iscrowd": 0,
                }


def _write_overlay(result: Propagation, video: Video, path: Path) -> dict[int, bytes]:
    """Returns a few of its frames, by number."""
    wanted, stills = {*np.linspace(0, len(result.masks) - 1, STILLS).round(), *result.given[:STILLS]}, {}
    with replacing(path) as scratch, Encoder(scratch, video.rate) as encoder:
        for frame, (time, image) in enumerate(overlays(video, result.masks)):
            encoder.write(image, time)
            if frame in wanted:
                stills[frame] = thumbnail(image)
    return stills
