import numpy as np
import pytest

from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import grid_edges, potts, truncated
from vidstate.models.papers.track_energy import track_mrf

UNARY, TABLE = np.zeros((2, 2)), np.eye(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MRF(UNARY, [Pairwise([[0, 2]], [1], TABLE)]), r"edge out of range: \(0, 2\)"),
        (lambda: MRF(UNARY, [Pairwise([[-1, 0]], [1], TABLE)]), "edge out of range"),
        (lambda: MRF([[0, np.nan]]), "NaN"),
        (lambda: MRF([[0, -np.inf]]), "-inf"),
        (lambda: MRF([[0, 0], [np.inf, np.inf]]), "node 1 is forbidden"),
        (lambda: MRF([0, 1]), "shape"),
        (lambda: MRF(np.zeros((1, 4097))), "4,097 labels .* limit of 4,096"),
        (lambda: MRF(UNARY, [Pairwise([[0, 1]], 1, np.eye(3))]), "3 labels"),
        (lambda: MRF(np.zeros((3, 2, 2)), [Pairwise([[0, 1]], np.ones((4, 1)), TABLE)]), "batch"),
        (lambda: Pairwise([[0, 1]], [1], [[0, np.nan], [0, 0]]), "NaN"),
        (lambda: Pairwise([[0, 1]], [np.nan], TABLE), "NaN"),
        (lambda: Pairwise([[0, 1]], [1, 2], TABLE), "weights"),
        (lambda: Pairwise([[0, 1]], [1], np.zeros((2, 2, 2))), "table"),
        (lambda: Pairwise([[0, 1.5]], [1], TABLE), "whole numbers"),
        (lambda: Pairwise([[0, 1]], [-1], [[0, np.inf], [0, 0]]), "negative weight"),
        (lambda: MRF(UNARY).energy([0, 2]), "between 0 and 1"),
    ],
)
def test_bad_declarations_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_repeated_and_reversed_edges_add():
    mrf = MRF([[1, 2], [10, 20]], [Pairwise([[0, 1], [0, 1], [1, 0]], [1, 2, 5], [[0, 100], [1000, 0]])])
    assert mrf.energy([0, 1]) == 1 + 20 + 3 * 100 + 5 * 1000


def test_helpers():
    assert sorted(grid_edges(2, 3).tolist()) == [[0, 1], [0, 3], [1, 2], [1, 4], [2, 5], [3, 4], [4, 5]]
    assert grid_edges(3).tolist() == [[0, 1], [1, 2]]
    assert truncated(4, cap=5, power=2)[0].tolist() == [0, 1, 4, 5]
    assert potts(2).tolist() == [[0, 1], [1, 0]]


def test_the_track_energy_is_equation_1():
    mrf = track_mrf([[0, 1]], [0.75], [10], 2)
    assert [mrf.energy(labels) for labels in ([0, 0], [0, 1], [1, 0])] == [10.25, 0.75, 10.75]
