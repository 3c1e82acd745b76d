"""The default method beside DVR-Scan on hard real clips. Takes a folder of `NAME.mp4` and `NAME.truth.csv`."""

from pathlib import Path

import numpy as np
import pandas as pd

import vidstate as vs
from experiments.activities.real_data import CLIP_PROTOCOL, given_folder, truth_of
from experiments.benchmarks.dvr_scan import scan

HELD_OUT = ("canoe", "fir-walk", "trap-leaf")


def dvr_scan(clip: Path, end: float) -> pd.DataFrame:
    """At its defaults."""
    spans = scan(clip, "--scan-only", end=end)
    starts = np.maximum.accumulate([0, *spans.ravel()])
    return pd.DataFrame({"start": starts, "end": [*starts[1:], end], "active": np.arange(len(starts)) % 2})


def overall(scores: pd.DataFrame) -> pd.Series:
    true, found, false = scores[["true", "found", "false"]].sum()
    f1 = 2 * found / (true + found + false)
    return pd.Series(
        {"true": true, "found": found, "false": false, "f1": f1, "active_right": scores.active_right.mean()}
    )


def main(folder: Path) -> None:
    methods = {
        "vidstate": lambda clip, end: vs.video.activity(clip).recordings[0].segments,
        "DVR-Scan": dvr_scan,
    }
    truths = {clip: truth_of(clip) for clip in sorted(folder.glob("*.mp4"))}
    for name, method in methods.items():
        rows = [
            vs.video.score(method(clip, truth.end.iloc[-1]), truth, **CLIP_PROTOCOL) for clip, truth in truths.items()
        ]
        scores = pd.concat(rows).set_axis([clip.stem for clip in truths])
        is_held = scores.index.isin(HELD_OUT)
        groups = {"development": scores[~is_held], "held out": scores[is_held], "all": scores}
        table = pd.concat([scores, pd.DataFrame({group: overall(each) for group, each in groups.items()}).T])
        print(name, table[["true", "found", "false", "f1", "active_right"]].round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(given_folder("It holds the clips and their truth."))
