"""`score`: a result beside its ground truth. Each kind of result has its scorer, in a file of its own."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from vidstate.video.scoring.layer_scores import score_layers
from vidstate.video.scoring.mask_scores import score_masks, score_regions
from vidstate.video.scoring.segment_scores import score_segments

SCORERS: dict[str, Callable[..., dict[str, float]]] = {
    "segments": score_segments,
    "layers": score_layers,
    "regions": score_regions,
    "masks": score_masks,
}


def score(result: Any, truth: Any, *, kind: str = "segments", **options: Any) -> pd.DataFrame:
    """A table with one row of scores. `result` and `truth` are tables or paths; `options` go to the kind's scorer.

    Segments take `tolerance`, `least_gap` and `margin`, in seconds, and may be the messages of `watch`.
    Layers take no options; their truth is a table of tracks' labels, or masks.
    Regions take `count` and `frames`, and masks take `frames`; their truth is masks, as a folder or an array.
    """
    if kind not in SCORERS:
        raise ValueError(f"kind must be one of {', '.join(SCORERS)}, not {kind!r}")
    return pd.DataFrame([SCORERS[kind](result, truth, **options)])
