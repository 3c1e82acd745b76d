"""The methods that the activity experiments compare, and how their scores are printed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import ruptures

import vidstate as vs

METHODS = ("auto", "dce", "mohmm", "fbr")
PENALTIES = (0.5, 1, 2, 4, 8, 16, 32)

Labelled = Sequence[tuple[vs.video.Counts, pd.DataFrame]]


def scores(results: Sequence[object], truths: Sequence[pd.DataFrame], **protocol: float) -> pd.DataFrame:
    pairs = zip(results, truths, strict=True)
    return pd.concat([vs.video.score(result, truth, **protocol) for result, truth in pairs], ignore_index=True)


def scene_scores(segmenter: vs.video.Segmenter, test: Labelled, **protocol: float) -> pd.DataFrame:
    return scores([segmenter.cut(counts).segments for counts, _ in test], [truth for _, truth in test], **protocol)


def ruptures_scores(test: Labelled, window: float, **protocol: float) -> pd.DataFrame:
    """Kernel change-point detection on windows of counts, at whichever penalty the truth shows to be best."""
    fitted = [ruptures.KernelCPD("rbf", min_size=6).fit(_windows(counts, window)) for counts, _ in test]
    tables = []
    for penalty in PENALTIES:
        results = [pd.DataFrame({"start": window * np.array([0, *each.predict(pen=penalty)[:-1]])}) for each in fitted]
        tables.append(scores(results, [truth for _, truth in test], **protocol))
    return max(tables, key=lambda table: table.f1.mean())


def _windows(counts: vs.video.Counts, window: float) -> np.ndarray:
    return np.sqrt(pd.DataFrame(counts.values).groupby(counts.times // window).mean().to_numpy())


def summary(table: pd.DataFrame) -> dict[str, float]:
    """The paper's two rates, in per cent, and the mean F1."""
    true, found, false = table[["true", "found", "false"]].sum()
    return {"detected %": 100 * found / true, "false %": 100 * false / max(found + false, 1), "F1": table.f1.mean()}


def show(rows: dict[str, dict[str, object]]) -> None:
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.3f}".format, na_rep="-"), flush=True)
