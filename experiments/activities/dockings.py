"""Seven rendered dockings of the paper's sizes, its protocol for them, and where the experiments keep their files.

The paper's footage is not public. Videos and extracted events are cached, since they take some minutes to make.
"""

import math
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd
import platformdirs
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale

import vidstate as vs
from vidstate.video.media.frames import open_video

CACHE = Path(os.environ.get("VIDSTATE_EXPERIMENTS") or platformdirs.user_cache_dir("vidstate-experiments"))
TAKES, FPS = range(7), 2
TRAINING = ((0, 1, 2), (3, 4, 5), (6, 0, 3), (1, 4, 6))  # three to train and four to test, four times over
TOLERANCE = 50.0  # seconds: the paper's 100 frames


def video(take: int) -> Path:
    path = CACHE / f"docking-{take + 1}.mp4"
    if not path.with_suffix(".csv").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        vs.video.render(path, "docking", take=take).segments.to_csv(path.with_suffix(".csv"), index=False)
    return path


def truth(take: int) -> pd.DataFrame:
    return pd.read_csv(video(take).with_suffix(".csv"))


def analyse(takes: Iterable[int], **options: Any) -> vs.video.Activity:
    """The whole pipeline, from the encoded videos."""
    return vs.video.activity([video(take) for take in takes], cache=CACHE / "events", **options)


def picture(take: int, time: float) -> np.ndarray:
    """The first frame from `time` on."""
    return next(open_video(video(take)).frames(spans=[(time, math.inf)])).image


def example() -> vs.video.Recording:
    """The docking of Figures 1 to 3, with the event classes of all seven."""
    return analyse(TAKES).recordings[0]


def principal_components(trajectories: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """The trajectories along their common main axes, once each column of each is scaled to the range 0 to 1."""
    scaled = [minmax_scale(points) for points in trajectories]
    return list(map(PCA(count).fit(np.concatenate(scaled)).transform, scaled))


def save(figure: matplotlib.figure.Figure, name: str) -> None:
    """Into the folder named on the command line, or else the cache."""
    figure.suptitle("Rendered footage")
    path = Path(sys.argv[1] if len(sys.argv) > 1 else CACHE) / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
    print(path)
