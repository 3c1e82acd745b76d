"""Every method on the real clips and logs. Takes the data's folder.

A clip is its own scene. A home's scene is learnt on its first days, with no labels, and cuts all of them.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import vidstate as vs
from experiments.activities import dockings, real_data
from experiments.activities.methods import METHODS, Labelled, ruptures_scores, scene_scores, show
from experiments.activities.real_data import CLIP_PROTOCOL, LOG_PROTOCOL, truth_of

CLIP_WINDOW, LOG_WINDOW = 0.3, 10.0  # seconds, for ruptures
TRAINING_DAYS = 2
RECIPES = [(method, False) for method in METHODS] + [(method, True) for method in METHODS[1:]]


def compare(
    training: Labelled, test: Labelled, window: float, protocol: dict[str, float]
) -> Iterator[tuple[str, pd.DataFrame]]:
    alone = [scene_scores(vs.video.learn_segmenter([day[0]]), [day], **protocol) for day in test]
    yield "auto, each alone", pd.concat(alone)
    for method, paper in RECIPES:
        if (method, paper) == ("mohmm", True) and len(test) > 1:
            continue  # fitted to each day, row by row, it would take most of an hour
        segmenter = vs.video.learn_segmenter([counts for counts, _ in training], method=method, paper=paper)
        yield method + " --paper" * paper, scene_scores(segmenter, test, **protocol)
    yield "ruptures", ruptures_scores(test, window, **protocol)


def labelled(paths: list[Path]) -> Labelled:
    recordings = vs.video.activity(paths, cache=dockings.CACHE / "events").recordings
    return [(recording.counts, truth_of(path)) for recording, path in zip(recordings, paths, strict=True)]


def main(folder: Path) -> None:
    rows: dict[str, dict[str, object]] = {}
    for clip in real_data.clips(folder):
        only = labelled([clip])
        for name, table in compare(only, only, CLIP_WINDOW, CLIP_PROTOCOL):
            rows.setdefault(name, {})[f"{clip.stem} found/false"] = f"{table.found.sum()}/{table['false'].sum()}"
    every_day: dict[str, list[float]] = {name: [] for name in rows}
    for home, paths in real_data.homes(folder).items():
        days = labelled(paths)
        for name, table in compare(days[:TRAINING_DAYS], days, LOG_WINDOW, LOG_PROTOCOL):
            rows[name][f"{home} F1"] = table.f1.mean()
            every_day[name] += list(table.f1)
    show({name: row | {"all logs F1": pd.Series(every_day[name], dtype=float).mean()} for name, row in rows.items()})


if __name__ == "__main__":
    main(real_data.given_folder())
