"""The files that `vidstate propagate` writes."""

import json
import math
from pathlib import Path

import numpy as np

from vidstate.inference.runtime.whole_files import replacing
from vidstate.io.files import write_bytes, write_text
from vidstate.reports.propagation import propagation_report
from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import Video
from vidstate.video.objects.excerpt import Excerpt
from vidstate.video.objects.masks.coco import coco_data_set
from vidstate.video.objects.masks.files import palette_png
from vidstate.video.objects.masks.numbering import mask_name
from vidstate.video.objects.masks.overlays import overlays, thumbnail
from vidstate.video.objects.masks.result import COCO_FILE, MASKS_FOLDER, Propagation

OVERLAY_FILE = "overlay.mp4"
STILLS = 12


def write_propagation(result: Propagation, video: Excerpt, given: dict[int, Path], folder: Path) -> None:
    """`given` are the masks' files by frame. The viewer of `regions` repeats their names; their folders are private."""
    write_masks(result.masks, result.first, folder)
    run = {
        "given": [{"frame": frame, "file": path.name} for frame, path in given.items()],
        "start": video.start,
        "end": video.end if video.end < math.inf else None,
    }
    write_text(folder / COCO_FILE, json.dumps(coco_data_set(result, run)) + "\n")
    stills = _write_overlay(result, video, folder / OVERLAY_FILE)
    write_text(folder / "report.html", propagation_report(result, video.path.name, OVERLAY_FILE, stills))


def write_masks(masks: np.ndarray, first: int, folder: Path) -> None:
    """`first` is the number of the first one's frame. `vidstate layers` writes the same."""
    (folder / MASKS_FOLDER).mkdir()
    for frame, mask in enumerate(masks, first):
        write_bytes(folder / MASKS_FOLDER / mask_name(frame), palette_png(mask))


def _write_overlay(result: Propagation, video: Video, path: Path) -> dict[int, bytes]:
    """Returns a few of its frames, by number."""
    wanted, stills = {*np.linspace(result.first, result.frames[-1], STILLS).round(), *result.given[:STILLS]}, {}
    with replacing(path) as scratch, Encoder(scratch, video.rate) as encoder:
        for frame, (time, image) in enumerate(overlays(video, result.masks), result.first):
            encoder.write(image, time)
            if frame in wanted:
                stills[frame] = thumbnail(image)
    return stills
