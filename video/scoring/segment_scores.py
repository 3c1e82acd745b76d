"""How well segments, or the breakpoints that `watch` printed, agree with the truth."""

import numpy as np
import pandas as pd
from scipy.special import comb

from vidstate.video.scoring.segment_files import Segments, read_segments
from vidstate.video.scoring.visits import with_idle_gaps

TIME_SAMPLES = 20_000  # moments at which labels are compared: enough for three decimals


def score_segments(
    result: Segments, truth: Segments, *, tolerance: float = 2.0, least_gap: float = 0.0, margin: float = 2.0
) -> dict[str, float]:
    """Match breakpoints one to one within `tolerance` seconds, and compare labels over time.

    A true breakpoint within `least_gap` of the last one kept is dropped. Breakpoints within `margin` of either end
    are left out of both lists. Gaps in the truth are idle.
    """
    if not all(seconds >= 0 for seconds in (tolerance, least_gap, margin)):
        raise ValueError("the tolerance, the least gap and the margin cannot be negative")
    result, truth = read_segments(result), read_segments(truth)
    if "end" not in truth:
        raise ValueError("the truth needs a column `end`")
    last = result.end.iloc[-1] if "end" in result else result.start.iloc[-1] + 2 * margin  # past its last breakpoint
    truth = with_idle_gaps(truth, result.start.iloc[0], last)
    end = float(truth.end.iloc[-1])
    true = _thinned(_breakpoints(truth, margin, end).start.to_numpy(), least_gap)
    found = _breakpoints(result, margin, end)
    true_rows, found_rows = _pairs(true, found.start.to_numpy(), tolerance)
    pairs, total = len(true_rows), len(true) + len(found)
    scores = {"true": len(true), "found": pairs, "false": len(found) - pairs, "f1": 2 * pairs / total if total else 1.0}
    moments = (np.arange(TIME_SAMPLES) + 0.5) * end / TIME_SAMPLES
    ours, theirs = _at(result, moments), _at(truth, moments)
    if "active" in ours and "active" in theirs:
        scores["active_right"] = float(np.mean(ours.active == theirs.active))
    if "state" in ours and "label" in theirs:
        scores["adjusted_rand"] = _adjusted_rand(ours.state, theirs.label)
    if "reported" in found and pairs:
        scores["delay"] = float(np.median(found.reported.to_numpy()[found_rows] - true[true_rows]))
    return scores


def _breakpoints(segments: pd.DataFrame, margin: float, end: float) -> pd.DataFrame:
    later = segments.iloc[1:]
    return later[later.start.between(margin, end - margin, inclusive="neither")]


def _thinned(times: np.ndarray, least_gap: float) -> np.ndarray:
    kept: list[float] = []
    for time in times:
        if not kept or time - kept[-1] >= least_gap:
            kept.append(time)
    return np.array(kept)


def _pairs(true: np.ndarray, found: np.ndarray, tolerance: float) -> tuple[list[int], list[int]]:
    """Walk both lists: pair the two heads if they are close enough, and otherwise drop the earlier."""
    true_rows, found_rows = [], []
    i = j = 0
    while i < len(true) and j < len(found):
        if abs(true[i] - found[j]) <= tolerance:
            true_rows.append(i)
            found_rows.append(j)
            i, j = i + 1, j + 1
        elif true[i] < found[j]:
            i += 1
        else:
            j += 1
    return true_rows, found_rows


def _at(segments: pd.DataFrame, moments: np.ndarray) -> pd.DataFrame:
    rows = np.searchsorted(segments.start.to_numpy(), moments, "right") - 1
    return segments.iloc[rows.clip(0)].reset_index(drop=True)


def _adjusted_rand(ours: pd.Series, theirs: pd.Series) -> float:
    table = pd.crosstab(ours, theirs).to_numpy()
    together = comb(table, 2).sum()
    in_ours, in_theirs = comb(table.sum(axis=1), 2).sum(), comb(table.sum(axis=0), 2).sum()
    chance, most = in_ours * in_theirs / comb(table.sum(), 2), (in_ours + in_theirs) / 2
    return 1.0 if together == most else float((together - chance) / (most - chance))
