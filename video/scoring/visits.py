"""A truth that lists only the visits, made into one that tiles its time."""

import numpy as np
import pandas as pd

IDLE_LABELS = ("idle", "empty", "none")  # these mark idle rows where there is no column `active`
SLIVER = 0.5  # seconds between two rows that are only rounding, or the length of a last frame


def with_idle_gaps(truth: pd.DataFrame, first: float, last: float) -> pd.DataFrame:
    """With an idle row in each gap. Without idle rows of its own, a truth covers all from `first` to `last`."""
    starts, ends = truth.start.to_numpy(float), np.maximum.accumulate(truth.end.to_numpy(float))
    gap_starts, gap_ends = np.append(first, ends), np.append(starts, last)
    is_gap = gap_ends - gap_starts > SLIVER
    if len(truth) > 1 and (starts[1:] - ends[:-1] == 1).all():  # whole seconds, with both ends included
        is_gap &= gap_ends - gap_starts > 1
    is_idle = _idle_rows(truth)
    may_hold_idle = "active" not in truth and len(truth) > 1 and not is_gap[:-1].any()
    if is_idle.any() or may_hold_idle:
        is_gap[[0, -1]] = False
    if not is_gap.any():
        return truth
    listed = truth.assign(active=(~is_idle).astype(int), is_listed=True)
    gaps = pd.DataFrame({"start": gap_starts, "end": gap_ends, "active": 0, "is_listed": False})[is_gap]
    if "label" in truth:
        listed["label"] = truth.label.astype(str)
        gaps["label"] = listed.label[is_idle].iloc[0] if is_idle.any() else "(idle)"
    rows = pd.concat([listed, gaps]).sort_values("start", kind="stable", ignore_index=True)
    goes_on_idle = (rows.active == 0) & (rows.active.shift() == 0) & (rows.is_listed != rows.is_listed.shift())
    rows = rows[~goes_on_idle].drop(columns="is_listed")
    return rows.assign(end=[*rows.start.iloc[1:], last if is_gap[-1] else ends[-1]])


def _idle_rows(truth: pd.DataFrame) -> np.ndarray:
    if "active" in truth:
        return (truth.active == 0).to_numpy()
    labels = truth.label if "label" in truth else [""] * len(truth)
    return np.array([isinstance(label, str) and label.casefold() in IDLE_LABELS for label in labels])
