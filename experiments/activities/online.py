"""`watch` beside the off-line result. Each scene is learnt on other recordings. Takes the real data's folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import vidstate as vs
from experiments.activities import dockings, generated_counts, real_data
from experiments.activities.methods import scores, show
from experiments.activities.real_data import LOG_PROTOCOL, truth_of

WATCHED = (4, 6)  # dockings outside the first training set


def compare(
    scene: vs.video.Scene, paths: Sequence[Path], truths: Sequence[pd.DataFrame], **protocol: float
) -> pd.DataFrame:
    """Off-line, each recording learns a scene of its own."""
    online = scores([list(vs.video.watch(path, scene)) for path in paths], truths, **protocol)
    alone = [vs.video.activity([path], cache=dockings.CACHE / "events").recordings[0].segments for path in paths]
    offline = scores(alone, truths, **protocol)
    return pd.DataFrame({"off-line F1": offline.f1, "on-line F1": online.f1, "delay, s": online.delay})


def on_counts() -> pd.DataFrame:
    counts, truths = zip(*generated_counts.recordings(), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        paths = [generated_counts.write(each, Path(folder) / f"{index}.csv") for index, each in enumerate(counts)]
        return compare(vs.video.activity(paths[:3]).scene, paths[3:], truths[3:], tolerance=dockings.TOLERANCE)


def on_dockings() -> pd.DataFrame:
    paths, truths = list(map(dockings.video, WATCHED)), list(map(dockings.truth, WATCHED))
    return compare(dockings.analyse(dockings.TRAINING[0]).scene, paths, truths, tolerance=dockings.TOLERANCE)


def on_logs(days: list[Path]) -> pd.DataFrame:
    """Each half of a home's days is watched with the scene of the other half."""
    halves = days[: len(days) // 2], days[len(days) // 2 :]
    return pd.concat(
        compare(vs.video.activity(training).scene, test, list(map(truth_of, test)), **LOG_PROTOCOL)
        for training, test in (halves, halves[::-1])
    )


def main(folder: Path) -> None:
    logs = {home: on_logs(days) for home, days in real_data.homes(folder).items()}
    tables = {**logs, "all logs": pd.concat(logs), "generated counts": on_counts(), "rendered dockings": on_dockings()}
    show({name: {**table.mean(), "delay, s": table["delay, s"].median()} for name, table in tables.items()})


if __name__ == "__main__":
    main(real_data.given_folder())
