"""J of all that `layers` sets apart from the background, on real clips with a mask of what moves in each frame.

./run python -m experiments.objects.layers_real_clips [--sam] FOLDER_OR_CLIP...
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs
from experiments.objects.masked_clips import Clip, clips
from vidstate.video.scoring.mask_scores import jaccard

SHADOW, UNKNOWN = 50, 170  # in CDnet's masks


def moving_j(result: vs.video.Layers, masks: np.ndarray) -> float:
    """The mean over all frames. Shadows count as background, and unknown pixels are left out."""
    scores = []
    for found, true in zip(result.masks, masks, strict=True):
        known = true != UNKNOWN
        scores.append(jaccard(~np.isin(found, result.background) & known, ~np.isin(true, (0, SHADOW)) & known))
    return float(np.mean(scores))


def scores(clip: Clip, sam: bool) -> dict[str, float]:
    started = time.process_time()
    result = vs.video.layers(clip.video, sam=sam)
    seconds = (time.process_time() - started) / len(result.masks)
    return {"J": moving_j(result, clip.masks()), "layers": result.count, "CPU-seconds a frame": seconds}


def main(paths: list[Path], sam: bool) -> None:
    chosen = [clip for path in paths for clip in (clips(path) if path.is_dir() else [Clip(path)])]
    table = pd.DataFrame({clip.name: scores(clip, sam) for clip in chosen}).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3))


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:] if word != "--sam"], "--sam" in sys.argv)
