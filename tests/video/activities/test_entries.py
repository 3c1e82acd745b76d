import numpy as np
import pytest

from vidstate.video.activities.review.entries import Entry, rank_unusual


def test_only_what_differs_is_unusual_and_the_reason_says_how():
    usual, long, odd = (30, [1, 0]), (300, [1, 0]), (30, [0, 1])
    entries = [Entry("", 0, end, 1, True, 1.0, np.array(mean)) for end, mean in [usual] * 6 + [long, odd]]
    assert rank_unusual(entries, ["door", "window"]) == [
        (7, "100% window, which marks 1 of 8 segments"),
        (6, "10.0× longer than usual"),
    ]


@pytest.mark.parametrize(
    "visits",
    [
        [(30, [1, 0, 0])] * 3 + [(30, [0, 1, 0])] * 3,
        [(8, [1, 0, 0]), (12, [1, 0, 0]), (10, [0, 1, 0]), (11, [0, 1, 0]), (30, [0, 0, 1]), (40, [0, 0, 1])],
        [(30, mean) for mean in np.eye(3)],
        [(seconds, [1, 0, 0]) for seconds in (5, 12, 30, 70, 160)],
    ],
)
def test_nothing_is_unusual_among_common_kinds_or_where_all_differ_alike(visits):
    entries = [Entry("", 0, end, 1, True, 1.0, np.array(mean)) for end, mean in visits]
    assert rank_unusual(entries, ["door", "window", "sink"]) == []
