"""The demo's activity scene: render it, run the real pipeline on the encoded file, and compare with the truth."""

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vidstate.video.activities.pipeline import Activity, activity
from vidstate.video.scoring.kinds import score
from vidstate.video.synthetic.rendering import Truth, render

VIDEO_NAME = "apron.mp4"
TOLERANCE = 5.0  # seconds: a change from one activity to the next is placed to within half a window


class Demo(NamedTuple):
    truth: Truth
    result: Activity
    scores: pd.DataFrame


def demo(folder: str | os.PathLike[str]) -> Demo:
    """Render five minutes of an aircraft stand into `folder`, cut them into activities, and score the result."""
    video = Path(folder) / VIDEO_NAME
    video.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:  # so that the video is whole or absent
        truth = render(Path(scratch, VIDEO_NAME))
        Path(scratch, VIDEO_NAME).replace(video)
    result = activity([video])
    return Demo(truth, result, score(result.recordings[0].segments, truth.segments, tolerance=TOLERANCE))
