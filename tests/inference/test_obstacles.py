"""Declarations and data on which a fit can stop in the wrong place and call itself converged."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from jax import Array
from numpyro.distributions import constraints
from scipy import optimize, stats

import vidstate as vs
from tests.examples import KNOWN, MEANS, X, accuracy

TWO = np.repeat([0, 1], 50)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class Exposed(vs.ConditionalEmission):
    rate: Array = vs.param(constraints.positive)

    def distribution(self, given):
        return dist.Poisson(self.rate * given.inputs[0])


def test_a_row_with_no_exposure_has_no_slope_and_stops_nothing(rng):
    exposure = np.append(0, rng.uniform(50, 300, 99))
    counts = rng.poisson(0.05 * exposure)
    fit = vs.fit(vs.Mixture(Exposed()), counts, 1, inputs=exposure)
    rate = counts.sum() / exposure.sum()
    assert fit.status == "converged" and fit.model.emission.rate.item() == pytest.approx(rate, rel=1e-4)
    error = vs.summary(fit, counts, inputs=exposure).table.standard_error.iloc[0]
    assert error == pytest.approx(np.sqrt(rate / exposure.sum()), rel=1e-3)


class Onward(vs.Model):
    """The logarithm of a move that is ruled out has no finite slope."""

    stay: Array = vs.param(constraints.unit_interval, shape=())

    def chain(self, inputs):
        moves = self.stay * jnp.eye(3) + (1 - self.stay) * jnp.roll(jnp.eye(3), 1, axis=1)
        return vs.Chain(jnp.full(3, -jnp.log(3)), jnp.log(moves))


def test_the_same_holds_for_a_structure(rng):
    states = np.arange(600) // 10 % 3
    data = 2 * MEANS[states] + rng.normal(size=(600, 2))
    fit = vs.fit(Onward(vs.Gaussian(2 * MEANS, np.ones((3, 2)))), data)
    assert fit.model.stay == pytest.approx(540 / 599, abs=1e-3)


class Litters(vs.ConditionalEmission):
    a: Array = vs.param(constraints.positive)
    b: Array = vs.param(constraints.positive)

    def distribution(self, given):
        return dist.Binomial(given.inputs[0], self.a / (self.a + self.b))


def test_padding_stays_within_a_support_that_the_inputs_set(rng):
    trials = np.append(rng.integers(20, 40, 99), 2)
    successes = rng.binomial(trials, 0.7)
    fit = vs.fit(vs.Mixture(Litters()), successes, 1, inputs=trials)
    a, b = fit.model.emission.a.item(), fit.model.emission.b.item()
    assert a / (a + b) == pytest.approx(successes.sum() / trials.sum(), abs=1e-4)
    table = vs.summary(fit, successes, inputs=trials).table
    assert table.note.tolist() == ["not identified", "not identified", "fixed"] and table.low.isna().all()


class Heading(vs.Emission):
    loc: Array = vs.param(constraints.circular)
    concentration: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.VonMises(self.loc, self.concentration)


@pytest.mark.parametrize("emission", [Heading(), vs.VonMises()], ids=["gradient", "built-in"])
def test_a_mean_direction_passes_the_end_of_the_circle(emission):
    angles = np.random.default_rng(1).vonmises(-2.9, 2, 120)
    concentration, loc, _ = stats.vonmises.fit(angles, fscale=1)
    for written in (angles, angles % (2 * np.pi)):
        found = vs.fit(vs.Mixture(emission), written, 1).model.emission
        assert [found.loc.item(), found.concentration.item()] == pytest.approx([loc, concentration], abs=2e-3)
    with pytest.raises(ValueError, match="outside the support"):
        vs.fit(vs.Mixture(emission), np.degrees(angles), 1)


def test_a_forecast_of_angles_has_a_circular_mean():
    model = vs.Mixture(vs.VonMises([3.0, -2.9], [8.0, 2.0]), [0.3, 0.7])
    lengths = [stats.vonmises(own).expect(np.cos) for own in (8, 2)]
    expected = np.angle(model.weights * lengths @ np.exp([3j, -2.9j]))
    ahead = vs.forecast(model, [0.0], 1)
    assert ahead.mean.item() == pytest.approx(expected, abs=1e-6)
    assert ahead.quantile(0.5).item() == pytest.approx(expected, abs=0.1)


class Proportion(vs.Emission):
    a: Array = vs.param(constraints.positive)
    b: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Beta(self.a, self.b)


def test_a_cell_at_the_end_of_a_beta_is_refused(rng):
    shares = rng.beta(2, 5, 100)
    shares[17] = 1
    with pytest.raises(ValueError, match="row 17, column 0 holds 1, which is outside the support of Proportion"):
        vs.fit(vs.Mixture(Proportion()), shares, 1)
    with pytest.raises(ValueError, match="row 17, column 0 holds 1"):
        vs.posterior(vs.Mixture(vs.Beta([0.5], [2.0])), shares)


class Pareto(vs.Emission):
    scale: Array = vs.param(constraints.positive)
    alpha: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Pareto(self.scale, self.alpha)


def test_a_parameter_at_the_edge_of_the_support_holds_up_no_other_and_is_reported(rng):
    sizes = 0.03 * (1 + rng.pareto(2.2, 120))
    with pytest.warns(vs.FitWarning, match="edge of the support"):
        fit = vs.fit(vs.Mixture(Pareto()), sizes, 1)
    assert fit.status == "blocked"
    assert fit.model.emission.alpha.item() == pytest.approx(1 / np.log(sizes / sizes.min()).mean(), rel=2e-3)


class Rooted(vs.Emission):
    """The branch that is not taken spoils the gradient."""

    loc: Array = vs.param(constraints.real)

    def distribution(self):
        return dist.Normal(jnp.where(self.loc < 1e3, self.loc, jnp.sqrt(self.loc - 1e3)), 1.0)


def test_the_check_catches_a_slope_that_is_not_finite():
    with pytest.raises(ValueError, match=r"breaks the emission contract.*gradient"):
        vs.check_emission(Rooted(), columns=1)


def test_an_outlier_does_not_take_a_state_that_the_other_rows_need(rng):
    states = np.repeat([0, 1, 2, 0, 2, 1], 100) > 0
    data = rng.normal(12 * states[:, None], 1, (600, 2))
    data[10] = 1e4
    fit = vs.fit(vs.mohmm(), data, 2)
    assert accuracy(vs.decode(fit.model, data), states.astype(int)) > 0.98 and "outliers" in str(fit)


def test_a_state_on_a_detection_limit_is_degenerate(rng):
    amounts = np.maximum(rng.gamma(2, 2, 120), 1.5)
    with pytest.warns(vs.FitWarning, match="too few rows or values"):
        fit = vs.fit(vs.Mixture(vs.Gaussian([1.5, 5], [0.01, 2])), amounts)
    assert "State 0 holds only the value 1.5" in fit.notes[0]


def test_a_fit_that_is_degenerate_or_unfinished_warns():
    with pytest.warns(vs.FitWarning, match="too few rows"):
        vs.fit(vs.mohmm(), np.vstack([X[:-1], [1e9, 1e9]]), 4)
    with pytest.warns(vs.FitWarning, match="stopped before it converged"):
        vs.sweep(vs.mohmm(), X, [4], max_iterations=2)


@pytest.mark.filterwarnings("error")
def test_states_that_share_every_parameter_are_not_degenerate():
    emission = vs.Gaussian([0.0, 0], [1.0, 1], shared=["mean", "scale"])
    fit = vs.fit(vs.Mixture(emission, [1 - 1e-6, 1e-6]), X[:100])
    assert fit.status == "converged"
    assert fit.log_likelihood == pytest.approx(stats.norm(X[:100].mean(0), X[:100].std(0)).logpdf(X[:100]).sum())


def test_a_prior_on_a_shared_parameter_counts_once(rng):
    data, prior = rng.normal(9 * TWO, 1), stats.gamma(30, scale=0.1)
    model = vs.Mixture(vs.Gaussian(shared="scale"), priors={"emission.scale": dist.Gamma(30, 10)})
    found = vs.fit(model, data, 2, labels=TWO, restarts=1).model.emission.scale
    misses = data - np.array([data[:50].mean(), data[50:].mean()])[TWO]
    best = optimize.minimize_scalar(lambda s: -stats.norm(0, s).logpdf(misses).sum() - prior.logpdf(s), bounds=(0.5, 2))
    np.testing.assert_allclose(found, best.x, rtol=1e-3)


def test_a_prior_is_cut_off_where_its_parameter_cannot_go():
    model = vs.Mixture(vs.Poisson(), priors={"emission.rate": dist.Normal(0, 5)})
    reported = []
    draws = vs.fit_bayesian(model, np.zeros(12), 1, chains=1, draws=1500, progress=lambda *now: reported.append(now))
    exact = stats.truncnorm(12 * 5, np.inf, -12 * 25, 5)
    assert draws.parameters["emission.rate"].mean() == pytest.approx(exact.mean(), rel=0.2)
    assert max(reported) == (2000, 2000)


class Drifting(vs.ConditionalEmission):
    factor: Array = vs.param(constraints.lower_cholesky)
    df: float = 0.0

    def distribution(self, given):
        loc = jnp.full(2, given.time)
        if self.df:
            return dist.MultivariateStudentT(self.df, loc, self.factor)
        return dist.MultivariateNormal(loc, scale_tril=self.factor)


@pytest.mark.parametrize("df", [0.0, 4.0])
def test_a_missing_cell_of_a_conditional_joint_distribution_is_summed_out(df):
    factor = np.array([[2.0, 0], [1, 1]])
    found = vs.log_densities(vs.Mixture(Drifting([factor], df)), np.array([[5, np.nan], [np.nan, 2], [1, 1]]))[:, 0]
    one, joint = (stats.t(df), stats.multivariate_t([2, 2], factor @ factor.T, df)) if df else (stats.norm, None)
    joint = joint or stats.multivariate_normal([2, 2], factor @ factor.T)
    expected = [one.logpdf(2.5) - np.log(2), one.logpdf(0.5**0.5) - np.log(2) / 2, joint.logpdf([1, 1])]
    np.testing.assert_allclose(found, expected)


def test_inputs_that_nothing_reads_are_refused_by_a_fit_alone():
    for model in (KNOWN, vs.HMM(vs.Trend()), Onward(vs.Gaussian())):
        with pytest.raises(ValueError, match=r"no part of the model reads the inputs.*InputHMM.*Regression"):
            vs.fit(model, X, 3, inputs=X)
    with pytest.raises(ValueError, match="reads input 1"):
        vs.fit(vs.HMM(vs.Regression(inputs=0)), X, 3, inputs=X)
    assert vs.log_likelihood(KNOWN, X, inputs=X) == vs.log_likelihood(KNOWN, X)


def test_a_data_set_with_nothing_observed_costs_the_others_nothing():
    with pytest.warns(vs.FitWarning, match="Data set 1 has no fit: the data are all missing"):
        fits = vs.fit_many(vs.mohmm(), [X, X * np.nan], 3)
    assert fits[1] is None and fits[0].log_likelihood == pytest.approx(-1703.86, abs=0.01)


class Shares(vs.Emission):
    concentration: Array = vs.param(constraints.positive)

    def distribution(self):
        return dist.Dirichlet(self.concentration)


def test_shares_rounded_to_four_places_are_accepted():
    row, model = np.full((1, 3), 0.3333), vs.Mixture(Shares([[1.0, 2, 3]]))
    assert vs.log_likelihood(model, row) == pytest.approx(stats.dirichlet.logpdf(np.full(3, 1 / 3), [1, 2, 3]))
    rounded = KNOWN.with_values({"initial": row[0]})
    assert vs.log_likelihood(rounded, X) == pytest.approx(vs.log_likelihood(KNOWN, X), abs=1e-9)


def test_the_missing_value_of_pandas_is_missing_among_objects():
    frame = pd.DataFrame(X).astype(object)
    frame.iloc[3, 0] = pd.NA
    expected = vs.log_likelihood(KNOWN, np.where(frame.isna(), np.nan, X))
    assert vs.log_likelihood(KNOWN, frame) == vs.log_likelihood(KNOWN, frame.to_numpy()) == expected


def test_unlike_likelihoods_are_not_ranked(rng):
    def sweep(other, counts):
        return vs.sweep({"poisson": vs.Mixture(vs.Poisson()), "other": vs.Mixture(other)}, counts, [1])

    with pytest.raises(ValueError, match=r"cannot compare.*a density is not a probability"):
        sweep(vs.Gaussian(), rng.poisson(0.05, 100))
    with pytest.raises(ValueError, match=r"cannot compare.*total as given"):
        sweep(vs.Multinomial(), rng.poisson([9, 18], (100, 2)))
    with pytest.raises(ValueError, match=r"cannot compare.*gives a zero a probability"):
        vs.sweep({"a": vs.mohmm(), "b": vs.HMM(vs.ZeroInflated(vs.Gamma()))}, abs(X).round(1), [1])
    assert sweep(vs.Gaussian(), rng.normal(100, 30, 100).round().clip(0)).best.name == "other"


@pytest.mark.filterwarnings("ignore::vidstate.FitWarning")
def test_the_likelihood_never_falls_where_inputs_make_a_state_all_but_impossible():
    rng = np.random.default_rng(1)
    u, noise = rng.normal(size=(2, 500, 1))
    wild = np.where(np.arange(500)[:, None] == u.argmax(), 99_999, u)
    for y, inputs in (8 * (u > 1.5) + noise, u), (4 * (rng.logistic(size=(500, 1)) < 2 * u) + noise, wild):
        fit = vs.fit(vs.InputMixture(vs.Gaussian()), y, 2, inputs=inputs, restarts=1)
        assert np.diff(fit.trace).min() > -1e-6
        assert fit.log_likelihood > vs.fit(vs.Mixture(vs.Gaussian()), y, 2).log_likelihood + 50


@pytest.mark.filterwarnings("ignore::vidstate.FitWarning")
def test_a_constant_input_has_no_effect():
    rng = np.random.default_rng(1)
    is_high = rng.random((500, 1)) < 0.3
    y = 10 * is_high + rng.normal(size=(500, 1))
    model = vs.fit(vs.InputMixture(vs.Gaussian()), y, 2, inputs=np.full((500, 1), 1 / 3), restarts=1).model
    assert not model.effects.any()
    assert model.weights.min() == pytest.approx(is_high.mean(), abs=1e-4)
