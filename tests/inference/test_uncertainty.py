"""Standard errors against formulas, and intervals against the truth that made the data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import vidstate as vs
from tests.examples import KNOWN, STATES, Laplace, X

CHAIN = {"initial": np.array([0.5, 0.5]), "transitions": np.array([[0.9, 0.1], [0.2, 0.8]])}


@pytest.mark.parametrize(
    "emission", [vs.Gamma([2.0, 7.0], [1.0, 2.0]), Laplace([0.0, 5.0], [1.0, 0.7])], ids=["built-in", "own"]
)
@pytest.mark.slow
def test_intervals_cover_the_truth(emission):
    truth = vs.HMM(emission, **CHAIN)
    expected = np.concatenate([*emission.values().values(), CHAIN["transitions"][:, 0], [10, 5, 2 / 3]])
    covered = []
    for seed in range(50):
        data = vs.sample(truth, 1000, seed=seed)[1]
        summary = vs.summary(vs.fit(vs.HMM(type(emission)()), data, 2, restarts=2), data)
        rows = pd.concat([summary.table.iloc[[0, 1, 2, 3, 6, 8]], summary.derived.iloc[:3]])
        covered.append((rows.low < expected) & (expected < rows.high))
    assert 0.9 < np.mean(covered) < 0.99 and np.mean(covered, axis=0).min() > 0.85


def test_known_states_give_the_textbook_errors():
    summary = vs.summary(vs.fit(vs.mohmm(), X, 3, labels=STATES), X, labels=STATES, level=0.9)
    table, scale = summary.table, X[STATES == 1, 0].std()
    assert table.standard_error["mean[1, 0]"] == pytest.approx(scale / 200**0.5, rel=1e-4)
    assert table.standard_error["scale[1, 0]"] == pytest.approx(scale / 400**0.5, rel=1e-4)
    assert table.high["scale[1, 0]"] == pytest.approx(scale * np.exp(stats.norm.ppf(0.95) / 20), rel=1e-4)
    assert table.standard_error["transitions[0, 0]"] == pytest.approx((0.99 * 0.01 / 200) ** 0.5, rel=1e-3)
    assert summary.derived.estimate["duration[0]"] == pytest.approx(100)
    shares = np.linalg.matrix_power(summary.fit.model.transitions, 10**6)[0]
    np.testing.assert_allclose(summary.derived.estimate.iloc[3:], shares)

    at_zero = table.loc[["initial[0]", "initial[1]", "transitions[1, 0]"]]
    assert (at_zero.note == "on a boundary").all() and at_zero.iloc[:, 1:4].isna().all(axis=None)
    assert table.low.dropna().lt(table.estimate[table.note == ""]).all()


def test_a_regression_far_from_its_origin_keeps_its_errors_and_a_repeated_input_has_none():
    years = 2000 + np.random.default_rng(1).normal(size=(100, 2))
    data = years[:, 0] / 2 + X[:100, 0]
    table = vs.summary(vs.fit(vs.Mixture(vs.Regression()), data, 1, inputs=years), data, inputs=years).table
    design = np.c_[np.ones(100), years]
    errors = table.estimate.iloc[3] * np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
    np.testing.assert_allclose(table.standard_error.iloc[:3], errors, rtol=1e-3)
    twice = years[:, [0, 0]] - 2000
    table = vs.summary(vs.fit(vs.Mixture(vs.Regression()), data, 1, inputs=twice), data, inputs=twice).table
    assert table.note.tolist() == ["", "not identified", "not identified", "", "fixed"]


@pytest.mark.parametrize("start", [[[0.3, 0.3], [0.7, 0.7]], None], ids=["within the ridge", "at its end"])
def test_classes_that_two_yes_or_no_columns_cannot_identify(start):
    answers = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [50, 15, 20, 40], axis=0)
    summary = vs.summary(vs.fit(vs.Mixture(vs.Bernoulli(start)), answers, 2), answers)
    assert summary.table.note["weights[0]"] == "not identified" and "simplify the model" in str(summary)
    assert summary.table.standard_error.isna().all()


def test_rates_of_zero_in_each_state_are_boundaries_and_no_ridge():
    states = STATES[:128] > 0
    counts = np.random.default_rng(0).poisson(np.where(states[:, None], [9, 0], [0, 7]))
    table = vs.summary(vs.fit(vs.Mixture(vs.Poisson()), counts, 2), counts).table
    assert table.note.tolist() == ["on a boundary", "", "", "on a boundary", "", ""]
    assert table.standard_error["weights[0]"] == pytest.approx(states.std() / 128**0.5, rel=1e-3)


def test_durations_with_ages_and_what_is_fixed():
    model = vs.HMM(
        KNOWN.emission, KNOWN.initial, KNOWN.transitions, least_duration=3, fixed=["emission", "transitions"]
    )
    summary = vs.summary(vs.fit(model, X[:100], max_iterations=5), X[:100])
    np.testing.assert_allclose(summary.derived.estimate, [2 + 1 / 0.02] * 3 + [1 / 3] * 3)
    assert summary.table.note["mean[0, 0]"] == summary.derived.note["duration[0]"] == "fixed"


def test_other_data_than_the_fits_are_refused():
    with pytest.raises(ValueError, match="pass the same data"):
        vs.summary(vs.fit(vs.mohmm(), X, 3), [X[:300], X[300:]])
