"""The activity chain as a declaration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from vidstate.models.papers.activity_chain import LEVELS
from vidstate.video.activities.segmenters.default.background import Background
from vidstate.video.activities.segmenters.default.gauge import Gauge
from vidstate.video.activities.segmenters.default.starting_chain import starting_chain
from vidstate.video.activities.segmenters.default.timing import Timing

GAUGE = Gauge(Timing(), 1.0, 1.0, 1.0, Background(np.zeros(2), np.ones(2)))
SHARP = np.eye(LEVELS)[[0, -1]] + 1e-12
lengths = st.floats(0.01, 1e5)


@given(st.tuples(lengths, lengths), st.tuples(lengths, lengths))
def test_its_chances_add_up_to_one(typical, least):
    chain = starting_chain(np.eye(2), SHARP, typical, least, GAUGE).chain(None)
    np.testing.assert_allclose(np.exp([*chain.moves, chain.initial]).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("is_pause", [False, True], ids=["burst", "pause"])
@pytest.mark.parametrize("typical", [(80, 80), (100, 5000), (5000, 100)])
def test_a_spell_of_the_least_length_is_as_likely_to_be_brief_as_not(typical, is_pause):
    chain = starting_chain(np.eye(2), SHARP, typical, (4, 6), GAUGE)
    is_busy = np.repeat([is_pause, not is_pause, is_pause], [50, 6 if is_pause else 4, 50])
    rows = np.c_[SHARP[is_busy * 1].round(), np.full((len(is_busy), 2), np.nan)]
    assert chain.by_activity(vs.posterior(chain, rows))[52, 0] == pytest.approx(0.5, abs=0.07)


def test_em_finds_the_kinds_and_the_length_of_visits():
    random, rates = np.random.default_rng(0), np.array([[3.0, 0.5], [0.5, 2.0]])
    kinds = np.repeat(np.ravel([(-1, kind) for kind in random.integers(2, size=60)]), 30)
    rows = np.c_[SHARP[(kinds >= 0) * 1].round(), np.where(kinds[:, None] < 0, np.nan, random.poisson(rates[kinds]))]
    fit = vs.fit(starting_chain(np.eye(2) + 1, SHARP, (100, 30), (2, 2), GAUGE), rows)
    np.testing.assert_allclose(fit.model.emission.rate[3:5, LEVELS:], rates, atol=0.15)
    assert 1 / fit.model.departure[1] == pytest.approx(30, rel=0.1)
    assert np.diff(fit.trace).min() > -0.1
