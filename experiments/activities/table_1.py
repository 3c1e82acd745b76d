"""Xiang and Gong's Table 1, on rendered dockings: each method on the counts of events, from the encoded videos."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

import vidstate as vs
from experiments.activities import dockings
from experiments.activities.methods import METHODS, ruptures_scores, scene_scores, show, summary

PUBLISHED = {"dce": (77.8, 28.9), "mohmm": (79.2, 23.0), "fbr": (72.6, 47.4)}
WINDOW = 10.0  # seconds, for ruptures


def compare(features: str, published: dict[str, tuple[float, float]]) -> None:
    folds = defaultdict(list)
    for training in dockings.TRAINING:
        for paper in (False, True):
            for name, table in _fold(training, features, paper):
                folds[name].append(table)
    rows = {name: summary(pd.concat(tables)) for name, tables in folds.items()}
    for method, (detected, false) in published.items():
        rows[f"{method} --paper"] |= {"published detected %": detected, "published false %": false}
    print(f"Rendered dockings, {pd.concat(folds['auto']).true.sum()} true breakpoints in the test sets")
    show(rows)


def _fold(training: tuple[int, ...], features: str, paper: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Event classes and segmenter are both learnt on the training videos alone."""
    takes = [take for take in dockings.TAKES if take not in training]
    learnt = dockings.analyse(training, features=features, paper=paper, method="dce")
    recordings = dockings.analyse(takes, scene=learnt.scene).recordings
    test = [(recording.counts, dockings.truth(take)) for recording, take in zip(recordings, takes, strict=True)]
    counts = [recording.counts for recording in learnt.recordings]
    for method in PUBLISHED if paper else METHODS:
        segmenter = vs.video.learn_segmenter(counts, method=method, features=features, paper=paper)
        yield method + " --paper" * paper, scene_scores(segmenter, test, tolerance=dockings.TOLERANCE)
    if not paper:
        yield "ruptures", ruptures_scores(test, WINDOW, tolerance=dockings.TOLERANCE)


if __name__ == "__main__":
    compare("events", PUBLISHED)
