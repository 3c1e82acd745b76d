import numpy as np

from vidstate.video.activities.review.entries import Entry, rank_unusual


def test_only_what_differs_is_unusual_and_the_reason_says_how():
    usual, long, odd = (30, [1, 0]), (300, [1, 0]), (30, [0, 1])
    entries = [Entry("", 0, end, 1, True, 1.0, np.array(mean)) for end, mean in [usual] * 6 + [long, odd]]
    assert rank_unusual(entries, ["door", "window"]) == [
        (7, "100% window, which marks 1 of 8 segments"),
        (6, "10.0× longer than usual"),
    ]
