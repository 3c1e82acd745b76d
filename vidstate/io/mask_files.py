"""The files that `vidstate propagate` writes."""

import json
from pathlib import Path

import numpy as np

from vidstate.inference.runtime.whole_files import replacing
from vidstate.io.files import write_bytes, write_text
from vidstate.reports.propagation import propagation_report
from vidstate.video.media.encoding import Encoder
from vidstate.video.media.frames import Video
from vidstate.video.objects.masks.coco import coco_data_set
from vidstate.video.objects.masks.files import mask_name, palette_png
from vidstate.video.objects.masks.overlays import overlays, thumbnail
from vidstate.video.objects.masks.result import MASKS_FOLDER, Propagation

COCO_FILE, OVERLAY_FILE = "masks.json", "overlay.mp4"
STILLS = 12


def write_propagation(result: Propagation, video: Video, folder: Path) -> None:
    (folder / MASKS_FOLDER).mkdir()
    for frame, mask in enumerate(result.masks):
        write_bytes(folder / MASKS_FOLDER / mask_name(frame), palette_png(mask))
    write_text(folder / COCO_FILE, json.dumps(coco_data_set(result)) + "\n")
    stills = _write_overlay(result, video, folder / OVERLAY_FILE)
    write_text(folder / "report.html", propagation_report(result, video.path.name, OVERLAY_FILE, stills))


def _write_overlay(result: Propagation, video: Video, path: Path) -> dict[int, bytes]:
    """Returns a few of its frames, by number."""
    wanted, stills = {*np.linspace(0, len(result.masks) - 1, STILLS).round(), *result.given[:STILLS]}, {}
    with replacing(path) as scratch, Encoder(scratch, video.rate) as encoder:
        for frame, (time, image) in enumerate(overlays(video, result.masks)):
            encoder.write(image, time)
            if frame in wanted:
                stills[frame] = thumbnail(image)
    return stills
