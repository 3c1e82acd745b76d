"""The searches behind the segmenter, each against a slow and plain statement of it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

import vidstate as vs
from tests.video.activities.tallies import cut, shift
from vidstate.video.activities.segmenters.dce import survival
from vidstate.video.activities.segmenters.default.partition import BATCH, best_parts, starting_rates
from vidstate.video.activities.segmenters.fbr import Relevance, Vertex

seeds = st.integers(0, 1000).map(np.random.default_rng)


def detour(u, v, w):
    return np.linalg.norm(v - u) + np.linalg.norm(v - w) - np.linalg.norm(u - w)


@given(seeds, st.floats(0.1, 3))
def test_dce_keeps_what_deleting_one_vertex_at_a_time_keeps(random, threshold):
    points, kept = random.normal(size=(25, 3)).cumsum(axis=0), list(range(25))
    while len(kept) > 2:
        relevances = [detour(*points[kept[i : i + 3]]) for i in range(len(kept) - 2)]
        if min(relevances) > threshold:
            break
        del kept[np.argmin(relevances) + 1]
    assert np.flatnonzero(survival(points) > threshold).tolist() == kept


@given(seeds, st.integers(1, 6))
def test_fbr_takes_the_papers_five_steps(random, length):
    points, expected = random.normal(size=(80, 2)).cumsum(axis=0), []
    start, vertex = 0, length
    while vertex + length < len(points):
        if detour(*points[[start, vertex, vertex + length]]) > 1.5:
            expected.append(start := vertex)
            vertex += length
        else:
            vertex += 1
    fbr = Relevance(length, 1.5)
    assert [time for index, point in enumerate(points) for time in fbr.update(Vertex(index, point))] == expected


@given(seeds)
def test_the_partition_is_the_best_of_all(random):
    windows = random.poisson(random.uniform(0, 6, (3, 2)).repeat(3, axis=0)).astype(float)

    def cost(cuts):
        return sum(2 - poisson.logpmf(part, part.mean(axis=0)).sum() for part in np.split(windows, cuts))

    every = (cuts for count in range(4) for cuts in itertools.combinations(range(2, 8), count))
    lowest = min(cost(cuts) for cuts in every if (np.diff(cuts) >= 2).all())
    lengths = best_parts(windows, cut_cost=2, least=2)[:, 1, 0].astype(int)
    assert cost(lengths.cumsum()[:-1]) == pytest.approx(lowest)


def test_more_parts_than_one_batch_group_as_few_do():
    stretches = [np.tile(np.eye(3)[index % 3], (12, 1)) for index in range(BATCH + 50)]
    rates = starting_rates(stretches, cut_cost=8, merge_cost=8, least=6, most_groups=10)
    assert sorted(rates.tolist()) == sorted(np.eye(3).tolist())


def test_literal_dce_finds_the_corners_but_has_no_time():
    """An idle stretch is one point of the cumulative trajectory, so at most one of its ends can be found."""
    starts = cut(shift(), method="dce", paper=True).segments.start
    assert (abs(starts - 900) <= 1).any()
    assert starts.between(1199, 1400).sum() == 1


def test_the_literal_mohmm_slices_by_height_and_counts_the_papers_parameters():
    counts = shift(step=10.0)
    segmenter = vs.video.learn_segmenter([counts], paper=True)
    heights = counts.values.cumsum(axis=0)
    order, bic = min(segmenter.orders, key=lambda pair: pair[1])
    parameters = order**2 + (2 * 3 + 1) * order - 1
    assert bic == pytest.approx(-2 * vs.log_likelihood(segmenter.model, heights) + parameters * np.log(len(heights)))
    assert len(segmenter.cut(counts).segments) == order
