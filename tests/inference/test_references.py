"""Agreement with peers, and with published figures."""

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from sklearn.mixture import GaussianMixture

import vidstate as vs
from tests.examples import KNOWN, MEANS, LogNormal, X


def random_chain(order, seed=0):
    means = 1.5 * np.random.default_rng(seed).normal(size=(order, 8))
    return vs.HMM(
        vs.Gaussian(means, np.ones((order, 8))), np.full(order, 1 / order), 0.03 / order + 0.97 * np.eye(order)
    )


def as_hmmlearn(model, **options):
    peer = GaussianHMM(len(model.initial), init_params="", covars_prior=0, **options)
    peer.startprob_, peer.transmat_ = model.initial, model.transitions
    peer.means_, peer.covars_ = model.emission.mean.copy(), model.emission.scale**2
    return peer


def test_a_long_chain_agrees_with_hmmlearn():
    x = vs.sample(random_chain(6), 17_000)[1]
    model = random_chain(6, seed=1)  # a wrong model, whose posteriors are in real doubt
    peer = as_hmmlearn(model)
    assert vs.log_likelihood(model, x) == pytest.approx(peer.score(x), rel=1e-10)
    np.testing.assert_allclose(vs.posterior(model, x), peer.predict_proba(x), atol=1e-7)
    np.testing.assert_array_equal(vs.decode(model, x), peer.predict(x))


def test_em_takes_the_same_steps_as_hmmlearn():
    start = vs.HMM(vs.Gaussian(MEANS / 3, np.full((3, 2), 3.0)), KNOWN.initial, KNOWN.transitions)
    fit = vs.fit(start, [X[:150], X[150:]], max_iterations=3, tolerance=0)
    peer = as_hmmlearn(start, n_iter=3, tol=-np.inf).fit(X, [150, 450])
    np.testing.assert_allclose(fit.model.emission.mean, peer.means_, atol=1e-8)
    np.testing.assert_allclose(fit.model.transitions, peer.transmat_, atol=1e-8)
    np.testing.assert_allclose(fit.model.initial, peer.startprob_, atol=1e-8)
    np.testing.assert_allclose(fit.trace, [*list(peer.monitor_.history)[1:], peer.score(X, [150, 450])])


@pytest.mark.parametrize(
    ("emission", "kind"),
    [(vs.FullGaussian(), "full"), (vs.TiedGaussian(), "tied"), (vs.SphericalGaussian(), "spherical")],
)
def test_mixtures_reach_scikit_learns_bic(emission, kind):
    peer = GaussianMixture(3, covariance_type=kind, tol=1e-8, n_init=2, random_state=0).fit(X)
    fit = vs.fit(vs.Mixture(emission), X, 3)
    assert fit.bic == pytest.approx(peer.bic(X), abs=0.01)
    assert fit.aic == pytest.approx(peer.aic(X), abs=0.01)


@pytest.mark.parametrize("order", [3, 9])
def test_a_sweep_recovers_the_order(order):
    x = vs.sample(random_chain(order), 6470, seed=order)[1]
    sweep = vs.sweep(vs.mohmm(), x, orders=range(order - 2, order + 3))
    assert sweep.best.order == order and not sweep.best_at_edge
    assert [fit.n_parameters for fit in sweep.fits] == [s**2 - 1 + 2 * 8 * s for s in range(order - 2, order + 3)]


def test_a_gradient_fit_matches_the_closed_form_and_finds_the_order():
    sweep = vs.sweep(vs.HMM(LogNormal()), np.exp(X), orders=range(1, 6))
    closed_form = vs.fit(vs.mohmm(), X, 3).log_likelihood - X.sum()
    assert sweep.best.order == 3
    assert sweep.best.log_likelihood == pytest.approx(closed_form, abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_the_earthquake_table(shared_data, seed):
    counts = pd.read_csv(shared_data / "series" / "earthquakes.csv").iloc[:, -1]
    fits = [*vs.sweep(vs.HMM(vs.Poisson()), counts, orders=[1, 2, 3], seed=seed).fits]
    fits.append(vs.fit(vs.HMM(vs.Poisson(), stationary=True), counts, 3, seed=seed))
    assert [fit.n_parameters for fit in fits] == [1, 5, 11, 9]
    assert [fit.log_likelihood for fit in fits] == pytest.approx([-391.9189, -341.8787, -328.5275, -329.4603], abs=0.01)
    assert [fit.bic for fit in fits] == pytest.approx([788.511, 707.122, 708.456, 700.976], abs=0.02)
    np.testing.assert_allclose(fits[-1].model.initial @ fits[-1].model.transitions, fits[-1].model.initial)


@pytest.mark.slow
def test_bees_dance_autoregressively(shared_data):
    dances = [pd.read_csv(shared_data / "series" / f"bee-dance-{number}.csv") for number in range(1, 7)]
    plain, lagged = (vs.fit_many(vs.HMM(emission), dances, 3) for emission in (vs.Gaussian(), vs.Autoregression()))
    assert all(a.bic < b.bic for a, b in zip(lagged, plain, strict=True))
