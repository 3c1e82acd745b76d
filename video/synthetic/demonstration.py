"""The demo's activity scene: render it, run the real pipeline on the encoded file, and compare with the truth."""

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vidstate.inference.runtime.whole_files import replacing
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
    with replacing(video) as scratch:
        truth = render(scratch)
        if video.exists() and not filecmp.cmp(video, scratch, shallow=False):
            raise ValueError(f"{video} is not the demo's video; move it, or choose another folder")
    result = activity([video])
    return Demo(truth, result, score(result.recordings[0].segments, truth.segments, tolerance=TOLERANCE))
