"""One contract for every emission, and each built-in's density against SciPy."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from jax import Array
from numpyro.distributions import constraints
from scipy import stats
from scipy.special import logsumexp

import vidstate as vs
from tests.examples import HOLES, Laplace, SolvedNormal, X
from vidstate.models.parameters import Sizes


class Die(vs.Emission):
    faces: Array = vs.param(constraints.simplex)

    def distribution(self):
        return dist.Categorical(self.faces)


class Shares(vs.Emission):
    concentration: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Dirichlet(self.concentration)


class PoissonRegression(vs.ConditionalEmission):
    level: Array = vs.param(constraints.real, shared=True)
    slope: Array = vs.param(constraints.real, shape=("columns", "inputs"))

    def distribution(self, given):
        return dist.Poisson(jnp.exp(self.level + self.slope @ given.inputs))


@pytest.mark.parametrize(
    ("emission", "options"),
    [
        (vs.Gaussian(), {}),
        (vs.SphericalGaussian(), {}),
        (vs.FullGaussian(), {}),
        (vs.TiedGaussian(), {}),
        (vs.StudentT(), {}),
        (vs.Poisson(), {}),
        (vs.NegativeBinomial(), {}),
        (vs.Bernoulli(), {}),
        (vs.Categorical(), {}),
        (vs.Multinomial(trials=10), {"columns": 3}),
        (vs.MixtureEmission(vs.Gaussian()), {}),
        (vs.Trend(), {}),
        (vs.Regression(), {"inputs": 2}),
        (vs.Autoregression(lags=2), {}),
        (vs.Product([vs.Poisson(), vs.Gaussian()], columns=[1, [0, 2]]), {}),
        (vs.Product([vs.Gamma(), vs.LogNormal(), vs.VonMises(), vs.Binomial(trials=6)], range(4)), {}),
        (vs.Beta(shared="precision"), {}),
        (vs.ZeroInflated(vs.Poisson()), {}),
        (Die(), {"columns": 1}),
        (Shares(), {"columns": 3}),
        (PoissonRegression(), {"inputs": 1}),
    ],
    ids=lambda value: "" if isinstance(value, dict) else type(value).__name__,
)
def test_the_contract(emission, options):
    """The check recovers random parameters from their own samples, with missing cells, and raises on any fault."""
    assert vs.check_emission(emission, **options) is None


class Unweighted(SolvedNormal):
    def estimate(self, x, weights):
        return Unweighted(x.mean(0), x.std(0))


class Misshapen(Laplace):
    def distribution(self):
        return dist.Laplace(self.loc[:, None], self.scale)


@pytest.mark.parametrize(("emission", "fault"), [(Unweighted(), "misses the weighted optimum"), (Misshapen(), "shape")])
def test_the_check_names_a_fault(emission, fault):
    with pytest.raises(ValueError, match=f"breaks the emission contract.*{fault}"):
        vs.check_emission(emission)


NAN = np.nan
REALS, COUNTS = np.array([[0.5, -1, 2], [NAN, 3, 0.1], [1.5, 0.2, -2]]), np.array([[0, 2, 1], [NAN, 1, 2], [1, 0, 0]])
A, B, P = np.array([0.3, 1.2, 2.0]), np.array([0.7, 1.5, 0.9]), np.array([0.2, 0.3, 0.5])
COVARIANCE, INPUTS = np.array([[2, 0.5, 0.3], [0.5, 1, -0.4], [0.3, -0.4, 1.5]]), np.array([[1.0], [-2], [0.5]])


def joint(x, log_density):
    return np.array([[log_density(row[seen], seen)] for row in x for seen in [~np.isnan(row)]])


def cells(log_densities):
    return np.nansum(log_densities, axis=1, keepdims=True)


DENSITIES = [
    (vs.Gaussian([A], [B]), REALS, stats.norm.logpdf(REALS, A, B), 6),
    (vs.SphericalGaussian([A], [0.7]), REALS, stats.norm.logpdf(REALS, A, 0.7), 4),
    (vs.StudentT([A], [B], [A + 2]), REALS, stats.t.logpdf(REALS, A + 2, A, B), 9),
    (vs.Poisson([A]), COUNTS, stats.poisson.logpmf(COUNTS, A), 3),
    (vs.NegativeBinomial([A], [B]), COUNTS, stats.nbinom.logpmf(COUNTS, B, B / (A + B)), 6),
    (vs.Bernoulli([P]), COUNTS.clip(0, 1), stats.bernoulli.logpmf(COUNTS.clip(0, 1), P), 3),
    (vs.Categorical([[P] * 3]), COUNTS, stats.rv_discrete(values=(range(3), P)).logpmf(COUNTS), 6),
    (vs.Gamma([A], [B]), abs(REALS), stats.gamma.logpdf(abs(REALS), (A / B) ** 2, scale=B**2 / A), 6),
    (vs.LogNormal([A], [B]), abs(REALS), stats.lognorm.logpdf(abs(REALS), B, scale=np.exp(A)), 6),
    (vs.Beta([P], [B]), abs(REALS) / 4, stats.beta.logpdf(abs(REALS) / 4, P * B, (1 - P) * B), 6),
    (vs.VonMises([A], [B]), 2 * REALS, stats.vonmises.logpdf(2 * REALS, B, A), 6),
    (vs.Binomial([P], trials=4), COUNTS, stats.binom.logpmf(COUNTS, 4, P), 3),
    (
        vs.ZeroInflated(vs.Poisson([A]), [P]),
        COUNTS,
        np.log(P * (COUNTS == 0) + (1 - P) * stats.poisson.pmf(COUNTS, A)),
        6,
    ),
    (
        vs.ZeroInflated(vs.LogNormal([A], [B]), [P]),
        COUNTS,
        np.log(P * (COUNTS == 0) + (1 - P) * stats.lognorm.pdf(COUNTS, B, scale=np.exp(A))),
        9,
    ),
    (vs.Trend([A], [P], [B]), REALS, stats.norm.logpdf(REALS, A + np.outer(range(3), P), B), 9),
    (vs.Regression([A], [P[:, None]], [B]), REALS, stats.norm.logpdf(REALS, A + INPUTS * P, B), 9),
    (
        vs.Autoregression([A], [COVARIANCE[:, None]], [B], background=[P, A]),
        REALS,
        stats.norm.logpdf(REALS, [P, A + COVARIANCE @ REALS[0], P], [A, B, A]),
        15,
    ),
    (
        vs.FullGaussian([A], [COVARIANCE]),
        REALS,
        joint(REALS, lambda row, seen: stats.multivariate_normal.logpdf(row, A[seen], COVARIANCE[np.ix_(seen, seen)])),
        9,
    ),
    (
        vs.Multinomial([P]),
        COUNTS,
        joint(COUNTS, lambda row, seen: stats.multinomial.logpmf(row, row.sum(), P[seen] / P[seen].sum())),
        2,
    ),
    (
        vs.MixtureEmission(vs.Poisson([[A, B]]), weights=[[0.3, 0.7]]),
        COUNTS,
        logsumexp([cells(stats.poisson.logpmf(COUNTS, rate)) + np.log(w) for rate, w in ((A, 0.3), (B, 0.7))], axis=0),
        7,
    ),
    (
        vs.Product([vs.Poisson([[2.0]]), vs.Gaussian([A[:2]], [B[:2]])], columns=[1, [2, 0]]),
        COUNTS,
        np.c_[stats.poisson.logpmf(COUNTS[:, 1], 2), stats.norm.logpdf(COUNTS[:, [2, 0]], A[:2], B[:2])],
        5,
    ),
]


@pytest.mark.parametrize(
    ("emission", "x", "expected", "count"), DENSITIES, ids=[type(d[0]).__name__ for d in DENSITIES]
)
def test_densities_and_counts(emission, x, expected, count):
    model = vs.Mixture(emission)
    np.testing.assert_allclose(vs.log_densities(model, x, inputs=INPUTS), cells(expected), rtol=1e-6)
    assert sum(slot.free for slot in model.slots(Sizes(1, 3, 1)).values()) == count


def test_missing_cells_in_a_full_gaussian_reach_the_known_optimum():
    """With one column complete, the likelihood factors into that column and a regression on it."""
    x = HOLES[~np.isnan(HOLES).all(1)]
    complete = x[~np.isnan(x[:, 0])]
    slope, intercept = np.polyfit(complete[:, 1], complete[:, 0], 1)
    fitted = vs.fit(vs.Mixture(vs.FullGaussian()), HOLES, 1, tolerance=1e-12).model.emission
    np.testing.assert_allclose(fitted.mean[0], [intercept + slope * x[:, 1].mean(), x[:, 1].mean()], rtol=1e-5)
    np.testing.assert_allclose(fitted.covariance[0, 1], np.array([slope, 1]) * x[:, 1].var(), rtol=1e-5)


def test_a_steep_trend_keeps_its_small_residuals():
    x = 1e9 + 1e3 * np.arange(600)[:, None] + X - X.round()
    fitted = vs.fit(vs.Mixture(vs.Trend()), x, 1).model.emission
    slope, intercept = np.polyfit(np.arange(600), x, 1)
    np.testing.assert_allclose(fitted.slope[0], slope)
    np.testing.assert_allclose(fitted.scale[0], (x - intercept - np.outer(np.arange(600), slope)).std(0), rtol=1e-4)


def test_residuals_are_white_under_the_right_model_only():
    parts = [
        vs.Autoregression([[0], [3]], [[[[0.8]]], [[[-0.3]]]], [[1], [0.5]]),
        vs.Poisson([1, 4]),
        vs.Categorical([P, P[::-1]]),
        Shares([[1, 2], [5, 3]]),
    ]
    model = vs.HMM(vs.Product(parts, [0, 1, 2, [3, 4]]), [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]])
    x = vs.sample(model, 1000)[1]
    x[5, 1] = np.nan
    residuals = vs.residuals(model, x)
    assert np.argwhere(np.isnan(residuals)).tolist() == [[0, 0], [5, 1]]
    for column in residuals[6:].T:
        assert stats.kstest(column, "norm").pvalue > 0.001
        assert abs(np.corrcoef(column[1:], column[:-1])[0, 1]) < 0.1
    x[:, 1] += 1
    assert stats.kstest(vs.residuals(model, x)[6:, 1], "norm").pvalue < 1e-6


def test_an_autoregression_forecasts_from_each_sequences_own_past():
    model = vs.HMM(vs.Autoregression([[1]], [[[[0.5], [0.25]]]], [[1e-6]], lags=2))
    first, second = vs.forecast(model, [np.array([0.0, 4, 8]), np.array([8.0, 0])], 2, draws=3)
    np.testing.assert_allclose([first.mean[:, 0], second.mean[:, 0]], [[6, 6], [3, 2.5]], atol=1e-4)
