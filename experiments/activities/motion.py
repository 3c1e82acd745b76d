"""How soon `watch` reports motion, and how often where there is none. Takes folders of `NAME.mp4` and their truth."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.activities.real_data import truth_of
from vidstate.video.activities.events.front_end import FrontEnd
from vidstate.video.activities.watching.motion import MotionDetector
from vidstate.video.media.frames import Frame, open_video

SLACK = 2.0  # seconds by which the truth's edges may be off
JOINED, FOLLOWED = 0.5, 8.0  # a stream joined this long before a visit is followed for this long


def reports(front_end: FrontEnd, frames: Iterable[Frame]) -> np.ndarray:
    detector = MotionDetector(front_end)
    return np.array([frame.time for frame in frames for _ in detector.update(frame)[1]])


def delay(reported: np.ndarray, start: float, end: float) -> float:
    return min(reported[(reported >= start - SLACK) & (reported <= end + SLACK)] - start, default=np.inf)


def measure(clip: Path) -> tuple[pd.DataFrame, dict[str, float]]:
    video, truth = open_video(clip), truth_of(clip)
    front_end = FrontEnd.for_camera(video.size)
    frames = list(video.frames(front_end.size, rate=front_end.rate))
    reported, runs = reports(front_end, frames), truth.groupby(truth.active.diff().ne(0).cumsum())
    visits = [(run.start.iloc[0], run.end.iloc[-1]) for _, run in runs if run.active.iloc[0]]
    delays = []
    for start, end in visits:
        joined = [frame for frame in frames if 0 <= frame.time - (start - JOINED) < FOLLOWED]
        delays.append({"settled": delay(reported, start, end), "joined": delay(reports(front_end, joined), start, end)})
    false = sum(not any(start - SLACK <= time <= end + SLACK for start, end in visits) for time in reported)
    idle = ((truth.end - truth.start) * (1 - truth.active)).sum()
    return pd.DataFrame(delays), {"visits": len(visits), "messages": len(reported), "false": false, "idle, s": idle}


def main(folders: list[Path]) -> None:
    clips = sorted(path.with_suffix("").with_suffix(".mp4") for each in folders for path in each.glob("*.truth.csv"))
    results = {clip.stem: measure(clip) for clip in clips}
    delays = pd.concat({name: table for name, (table, _) in results.items() if len(table)})
    counts = pd.DataFrame({name: row for name, (_, row) in results.items()}).T
    print(
        counts.join(delays.groupby(level=0).median()).round(1).to_string(), counts.sum().round().to_string(), sep="\n"
    )
    summary = {"median delay": delays.median(), "within 2 s": (delays <= 2).sum(), "missed": np.isinf(delays).sum()}
    print(pd.DataFrame(summary).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", type=Path, nargs="+")
    main(parser.parse_args().folders)
