"""The searches behind the segmenter, each against a slow and plain statement of it."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

import vidstate as vs
from tests.video.activities.tallies import cut, shift, tally
from vidstate.video.activities.segmenters.default.partition import BATCH, best_parts
from vidstate.video.activities.segmenters.paper.dce import survival
from vidstate.video.activities.segmenters.paper.fbr import Relevance, Vertex
from vidstate.video.activities.segmenters.paper.methods import fitted_mohmm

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
    visits = [(40 * index, 40 * index + 20, index % 3) for index in range(BATCH + 50)]
    states = cut(tally(40 * len(visits), *visits)).segments.query("active == 1").state.tolist()
    assert states == states[:3] * (len(visits) // 3)
    assert set(states) == {1, 2, 3}


def test_literal_dce_finds_the_corners_but_has_no_time():
    """An idle stretch is one point of the cumulative trajectory, so at most one of its ends can be found."""
    starts = cut(shift(), method="dce", paper=True).segments.start
    assert (abs(starts - 900) <= 1).any()
    assert starts.between(1199, 1400).sum() == 1


def test_literal_fbr_learns_its_threshold_with_its_own_arms():
    counts = tally(1800, (0, 600, 0), (600, 1000, 1), (1000, 1800, 2))
    segmenter = vs.video.learn_segmenter([counts], method="fbr", paper=True)
    # Right-angled corners 600 and 400 rows after the one before. The shortest segment makes the forward arm 200.
    corners = [back + 200 - np.hypot(back, 200) for back in (599, 400)]
    assert segmenter.thresholds[1:] == pytest.approx((np.mean(corners), 200))
    assert (abs(segmenter.cut(counts).segments.start - 600) < 10).any()


def test_the_literal_mohmm_is_fitted_to_each_recording_and_slices_it_by_height():
    segmenter, other = vs.video.learn_segmenter([tally(600, (100, 200, 0), step=10.0)], paper=True), shift(step=10.0)
    heights = other.values.cumsum(axis=0)
    fits = vs.sweep(vs.mohmm(), heights, range(1, 13), restarts=3, tolerance=1e-3).fits
    by_the_paper = [-2 * fit.log_likelihood + (fit.order**2 + 7 * fit.order - 1) * np.log(180) for fit in fits]
    assert len(segmenter.cut(other).segments) == fitted_mohmm(heights, 0).order == 1 + np.argmin(by_the_paper)
