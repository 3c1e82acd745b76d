from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vidstate as vs

COUNTS = vs.video.Counts(np.arange(3.0), np.ones((3, 2)), ("door", "hall"), 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": [2, 1, 0]}, "times must rise, and row 1 has 1 after 2"),
        ({"times": [0, 1, 1]}, "times must rise, and row 2"),
        ({"times": [0, np.nan, 2]}, "finite, and that of row 1 is nan"),
        ({"times": [0, 1, np.inf]}, "finite"),
        ({"times": [-1, 2, 2.5]}, "must start at 0 or later, not at -1"),
        ({"times": np.zeros((3, 1))}, "one axis"),
        ({"times": pd.date_range("2025-03-01", periods=3)}, "numbers of seconds"),
        ({"times": [], "values": np.empty((0, 2))}, "no rows"),
        ({"values": [[0, 0], [0, -1], [0, 0]]}, "row 1, column `hall`: -1 is a negative count"),
        ({"values": [[0, 0], [0, 0], [np.inf, 0]]}, "row 2, column `door`: inf is not a finite count"),
        ({"values": np.ones(3), "columns": ["door"]}, r"two axes.*values\[:, None\]"),
        ({"values": np.ones((2, 3))}, r"shape \(2, 3\).*need \(3, 2\)"),
        ({"values": [[1, 2], [3], [4, 5]]}, "rows of one length"),
        ({"values": [["a", "b"]] * 3}, "must be numbers"),
        ({"values": pd.DataFrame(np.ones((3, 2)), columns=["hall", "door"])}, "the data frame has them as `hall`"),
        ({"columns": ["door"]}, r"need \(3, 1\)"),
        ({"columns": "ab"}, "a list of names"),
        ({"columns": ["door", "door"]}, "more than one column is named `door`"),
        ({"duration": 1.5}, "it is 1.5, and that row starts at 2"),
        ({"duration": np.nan}, "duration"),
        ({"duration": None}, "duration"),
        ({"start": "2025-03-01"}, "a datetime"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(ValueError, match=message):
        replace(COUNTS, **change)


FRAME = pd.DataFrame({"door": pd.array([1, None, 0], "Int64"), "hall": [True, False, False]})
CELLS = [[1, 1], [np.nan, 0], [0, 0]]


@pytest.mark.parametrize(
    "values", [FRAME, FRAME.values, CELLS, [[1, 1], [None, 0], [0, 0]], np.ma.masked_equal([[1, 1], [9, 0], [0, 0]], 9)]
)
def test_lists_and_data_frames_become_arrays(values):
    counts = vs.video.Counts(pd.Series([0, 1, 2], index=[7, 8, 9]), values, FRAME.columns, np.int64(3))
    assert (counts.times.tolist(), counts.columns, counts.values.dtype) == ([0, 1, 2], ("door", "hall"), float)
    np.testing.assert_array_equal(counts.values, CELLS)


def test_counts_without_columns_can_be_made_but_not_cut():
    with pytest.raises(ValueError, match="no column of counts"):
        vs.video.activity(replace(COUNTS, values=np.empty((3, 0)), columns=()))
