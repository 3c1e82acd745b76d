"""`score`: a result beside its ground truth. Each kind of result has its scorer, in a file of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from vidstate.tables.names import is_table, name_key
from vidstate.tables.rows import TableFile
from vidstate.video.objects.masks.result import MASKS_FOLDER
from vidstate.video.objects.regions.result import REGIONS_FILE
from vidstate.video.scoring.layer_scores import TRACKS_FILE, has_masks, score_layers
from vidstate.video.scoring.mask_scores import score_masks, score_regions
from vidstate.video.scoring.segment_files import SEGMENTS_FILE
from vidstate.video.scoring.segment_scores import score_segments

SCORERS: dict[str, Callable[..., dict[str, float]]] = {
    "segments": score_segments,
    "layers": score_layers,
    "regions": score_regions,
    "masks": score_masks,
}
MAIN_FILES = {"segments": SEGMENTS_FILE, "layers": TRACKS_FILE, "regions": REGIONS_FILE, "masks": MASKS_FOLDER}


def score(result: Any, truth: Any, *, kind: str = "segments", **options: Any) -> pd.DataFrame:
    """A table with one row of scores. `result` and `truth` are tables or paths; `options` go to the kind's scorer.

    Segments take `tolerance`, `least_gap` and `margin`, in seconds, and may be the messages of `watch`.
    Layers take no options; their truth is a table of tracks' labels, or masks.
    Regions take `count` and `frames`, and masks take `frames`; their truth is masks, as a folder or an array.
    Both take `first`, the number that the truth gives to frame 0, where its names leave that in doubt.
    """
    if kind not in SCORERS:
        raise ValueError(f"kind must be one of {', '.join(SCORERS)}, not {kind!r}")
    return pd.DataFrame([SCORERS[kind](result, truth, **options)])


def kind_of(result: Path) -> str:
    """Which kind of result a command's folder, or a file or folder within it, holds."""
    held = [kind for kind, name in MAIN_FILES.items() if (result / name).exists()]
    if "layers" in held and has_masks(result):
        held.remove("masks")
    if len(held) > 1:
        choices = " or ".join(str(result / MAIN_FILES[kind]) for kind in held)
        raise ValueError(f"{result} holds the results of more than one command; name the one to score: {choices}")
    if held:
        return held[0]
    if result.is_dir():
        return "masks" if any(result.glob("*[0-9]*.png")) else "segments"
    if result.suffix.lower() == ".npz":
        return "regions"
    return "layers" if is_table(result) and "layer" in map(name_key, TableFile(result).columns) else "segments"
