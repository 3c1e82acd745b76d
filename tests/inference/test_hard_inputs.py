"""Ordinary inputs on which other libraries fail, for built-in and users' emissions alike."""

import numpy as np
import pandas as pd
import pytest

import vidstate as vs
from tests.examples import HOLES, KNOWN, MEANS, STATES, Correlated, Laplace, SolvedNormal, X, accuracy, renaming

MOHMM, GMM = vs.HMM(vs.Gaussian()), vs.Mixture(vs.FullGaussian())
KINDS = {"built-in": vs.Gaussian(), "gradient": Laplace(), "estimate": SolvedNormal()}
UNITS = {"tiny": (1e-5, 0), "huge": (1e20, 0), "mixed": (np.array([1e-6, 1e6]), 0), "offset": (1, 1e9)}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (X, -1703.86),
        (X * 1e-5, 12111.65),
        (X * 1e20, -56965.90),
        (X * [1e-6, 1e6], -1703.86),
        (X + 1e9, -1703.86),
        ((X + 1e4).astype(np.float32), -1703.86),
        (np.round(15 * X + 70).astype(np.uint8), -4952.23),
    ],
)
def test_fits_in_any_units_and_types(data, expected):
    fit = vs.fit(MOHMM, data, order=3, seed=0)
    path = vs.decode(fit.model, data)
    assert fit.log_likelihood == pytest.approx(expected, abs=0.05)
    assert accuracy(path, STATES) >= 0.98
    means = np.array([data[state == STATES].mean(0, dtype=float) for state in range(3)])
    assert (abs(fit.model.emission.mean[renaming(path, STATES)] - means) < 0.01 * data.std(0, dtype=float)).all()


@pytest.mark.parametrize("emission", [Laplace(), SolvedNormal(), Correlated(), vs.FullGaussian()])
def test_other_emissions_ignore_units_too(emission):
    plain = vs.fit(vs.HMM(emission), X, 3).log_likelihood
    for factor, offset in UNITS.values():
        data = X * factor + offset
        fit = vs.fit(vs.HMM(emission), data, 3)
        assert fit.log_likelihood + 600 * np.log(factor * np.ones(2)).sum() == pytest.approx(plain, abs=0.05)
        assert accuracy(vs.decode(fit.model, data), STATES) >= 0.98


def test_a_sweep_in_tiny_units_picks_three():
    assert vs.sweep(MOHMM, X * 1e-5, orders=range(1, 6)).best.order == 3


@pytest.mark.parametrize("kind", KINDS)
def test_missing_cells(kind):
    fit = vs.fit(vs.HMM(KINDS[kind]), HOLES, 3)
    posterior = vs.posterior(fit.model, HOLES)
    assert fit.n_rows == 580 and np.isfinite(fit.log_likelihood)
    assert posterior.shape == (600, 3) and accuracy(posterior.argmax(1), STATES) >= 0.98


@pytest.mark.parametrize("kind", KINDS)
def test_a_constant_column_changes_nothing(kind):
    varying = X[:, 0] - X[:, 1]
    fits = [vs.fit(vs.HMM(KINDS[kind]), np.c_[varying, np.full(600, 7.0)], 3, seed=seed) for seed in range(3)]
    assert np.ptp([fit.log_likelihood for fit in fits]) < 0.1
    assert accuracy(vs.decode(fits[0].model, np.c_[varying, np.full(600, 7.0)]), STATES) >= 0.98


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("outlier", [60, 1e9])
def test_a_state_of_one_last_row(kind, outlier):
    data = np.vstack([X[:-1], [outlier, outlier]])
    fit = vs.fit(vs.HMM(KINDS[kind]), data, 4)
    assert np.isfinite(fit.log_likelihood) and fit.status == "degenerate"
    np.testing.assert_allclose(fit.model.transitions.sum(1), 1)
    assert accuracy(vs.decode(fit.model, data), STATES) >= 0.98


@pytest.mark.parametrize("kind", KINDS)
def test_more_states_than_distinct_values(kind):
    fit = vs.fit(vs.HMM(KINDS[kind]), np.tile([[1.0, 1], [2, 2], [3, 3]], (200, 1)), 4)
    assert np.isfinite(fit.log_likelihood)
    np.testing.assert_allclose(fit.model.transitions.sum(1), 1)


def test_three_values_in_one_column_at_order_six():
    fit = vs.fit(MOHMM, [1, 2, 3] * 30, 6)
    assert np.isfinite(fit.log_likelihood)
    np.testing.assert_allclose(fit.model.transitions.sum(1), 1)


def test_too_many_states_still_climb_and_repeat():
    fits = [vs.fit(MOHMM, X, 6, max_iterations=50, tolerance=0) for _ in range(2)]
    assert len(fits[0].trace) == 50 and fits[0].status == "max_iterations"
    assert np.diff(fits[0].trace).min() > -1e-6
    assert fits[0].log_likelihood == fits[1].log_likelihood


def test_states_far_apart_or_very_narrow_keep_their_own_scales():
    scales = np.array([1, 1e-3, 2])[:, None]
    for distance in (1, 1e7):
        data = MEANS[STATES] * distance + (X - MEANS[STATES]) * scales[STATES]
        model = vs.fit(MOHMM, data, 3).model
        found = model.emission.scale[renaming(vs.decode(model, data), STATES)]
        np.testing.assert_allclose(found / scales, 1, atol=0.15)


def test_counts_as_bytes_do_not_overflow():
    fit = vs.fit(vs.HMM(vs.Poisson()), np.tile(np.array([245, 250, 255], np.uint8), 40), 1)
    assert fit.log_likelihood == pytest.approx(-445.593, abs=0.01)


def test_scores():
    shifted = vs.HMM(vs.Gaussian(MEANS + 1e9, np.ones((3, 2))), KNOWN.initial, KNOWN.transitions)
    ragged = [X[:1], X[1:3], X[3:]]
    assert vs.log_likelihood(KNOWN, X) == pytest.approx(-1713.140, abs=0.001)
    assert vs.log_likelihood(shifted, X + 1e9) == pytest.approx(-1713.140, abs=0.001)
    assert vs.log_likelihood(KNOWN, HOLES) == pytest.approx(-1575.150, abs=0.001)
    assert vs.log_likelihood(KNOWN, ragged) == pytest.approx(-1715.297, abs=0.001)
    assert [len(posterior) for posterior in vs.posterior(KNOWN, ragged)] == [1, 2, 597]
    assert vs.log_likelihood(KNOWN, np.tile(X, (2000, 1))) == pytest.approx(-3433289.07, abs=0.01)


def test_an_outlier_does_not_pull_a_chain_through_its_zeros():
    transitions = [[0.98, 0.02, 0], [0, 0.98, 0.02], [0, 0, 1]]
    model = vs.HMM(vs.Gaussian(mean=[[0], [10], [20]], scale=np.ones((3, 1))), [1, 0, 0], transitions)
    data = np.repeat([0.0, 10, 20], 50)
    data[10] = 100
    assert vs.log_likelihood(model, data) == pytest.approx(-5147.645, abs=0.001)
    assert vs.decode(model, data)[10] == 0 and vs.posterior(model, data)[10, 0] == pytest.approx(1)
    assert vs.fit(model, data, max_iterations=0).log_likelihood == pytest.approx(-5147.645, abs=0.001)


def test_full_mixtures():
    plain, tiny, holed = (vs.fit(GMM, data, 3) for data in (X, X * 1e-5, HOLES))
    clusters, complete = vs.decode(plain.model, X), ~np.isnan(HOLES).any(1)
    assert accuracy(clusters, STATES) >= 0.98
    assert accuracy(vs.decode(tiny.model, X * 1e-5), clusters) == 1
    assert tiny.log_likelihood - plain.log_likelihood == pytest.approx(1200 * np.log(1e5), abs=0.01)
    assert accuracy(vs.decode(holed.model, HOLES)[complete], clusters[complete]) >= 0.99


@pytest.mark.parametrize("emission", [vs.FullGaussian(), Correlated()])
def test_a_repeated_column(emission):
    data = X[:, [0, 1, 0]]
    fit = vs.fit(vs.Mixture(emission), data, 3)
    assert np.isfinite(fit.log_likelihood) and accuracy(vs.decode(fit.model, data), STATES) >= 0.98


def test_long_clusters_side_by_side():
    points = np.random.default_rng(0).normal(size=(600, 2)) * [10, 0.3]
    points[300:, 1] += 3
    best = vs.sweep(GMM, points @ (np.array([[1, 1], [-1, 1]]) / np.sqrt(2)), orders=range(1, 5)).best
    assert best.order == 2 and best.bic == pytest.approx(5568, abs=1)


def with_cell(value, data=X):
    changed = np.array(data, float)
    changed[5, 1] = value
    return changed


COUNTS = np.round(abs(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vs.fit(MOHMM, with_cell(np.inf), 3), "infinite value at row 5, column 1"),
        (lambda: vs.log_likelihood(KNOWN, [X, with_cell(-np.inf)]), "infinite value at sequence 1, row 5"),
        (lambda: vs.log_likelihood(KNOWN, X[:, :1]), "1 column, the model has 2"),
        (lambda: vs.posterior(vs.HMM(KNOWN.emission, KNOWN.initial, np.full((3, 3), 0.5)), X), "transitions"),
        (lambda: vs.decode(vs.Mixture(vs.Gaussian(MEANS, -np.ones((3, 2))), KNOWN.initial), X), "scale"),
        (lambda: vs.decode(vs.Mixture(vs.Gaussian(MEANS, np.ones((2, 2))), KNOWN.initial), X), "scale.* has shape"),
        (lambda: vs.fit(vs.Mixture(vs.FullGaussian(covariance=np.ones((3, 2, 2)))), X), "covariance"),
        (lambda: vs.fit(MOHMM, np.zeros((0, 2)), 3), "no rows"),
        (lambda: vs.fit(MOHMM, [], 3), "no rows"),
        (lambda: vs.fit(MOHMM, np.full((9, 2), np.nan), 3), "all missing"),
        (lambda: vs.fit(MOHMM, X * [1, np.nan], 3), "column 1 is all missing"),
        (lambda: vs.fit(MOHMM, X, 0), "order"),
        (lambda: vs.fit(MOHMM, X), "order"),
        (lambda: vs.fit(MOHMM, X, 2.5), "order"),
        (lambda: vs.fit(MOHMM, X.tolist(), 3), "600 lists of 2 numbers may be rows or sequences"),
        (lambda: vs.fit(MOHMM, {"a": X, "b": X}, 3), "several sequences go in a list"),
        (lambda: vs.OnlineFilter("a fit"), "expected a model"),
        (lambda: type("Own", (vs.Gaussian,), {"distribution": lambda self: None})(), "Own replaces the `distribution`"),
        (lambda: vs.fit(MOHMM, X[:3], 5), "order 5"),
        (lambda: vs.fit(KNOWN, X, 2), "order 2 .* 3 states"),
        (lambda: vs.fit(MOHMM, [X, X[:, :1]], 3), "columns differ between sequences"),
        (lambda: vs.fit(MOHMM, [pd.DataFrame(X, columns=c) for c in (["a", "b"], ["a", "c"])], 3), "columns differ"),
        (lambda: vs.fit(MOHMM, pd.DataFrame({"x": X[:, 0], "camera": "gate"}), 3), "`camera` is not numeric"),
        (lambda: vs.fit(MOHMM, X.astype(complex), 3), "not numeric"),
        (lambda: vs.fit(vs.HMM(vs.Poisson()), with_cell(-1, COUNTS), 3), "row 5, column 1 holds a negative count"),
        (lambda: vs.posterior(vs.Mixture(vs.Poisson([2.0]), [1]), [3, -1]), "row 1, column 0 holds a negative count"),
        (lambda: vs.fit(vs.Mixture(vs.Bernoulli()), with_cell(2, X > 3), 3), "row 5, column 1 holds 2"),
        (lambda: vs.fit(vs.Mixture(vs.Categorical()), with_cell(1e9, COUNTS), 3), "limit of 4,096"),
        (lambda: vs.fit(MOHMM, np.zeros((2000, 1)), 1025), "1,025 exceeds the limit of 1,024"),
        (lambda: vs.sweep(MOHMM, X, range(1, 10**12)), "1,025 exceeds the limit of 1,024"),
        (lambda: vs.fit(MOHMM, np.zeros((3, 10_001)), 1), "10,001 columns exceed the limit of 10,000"),
        (lambda: vs.fit(GMM, np.zeros((3, 513)), 1), "513 columns exceed the limit of 512"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
