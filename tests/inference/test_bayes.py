"""Bayesian fits against conjugate posteriors, which are exact when every state is known."""

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy import stats

import vidstate as vs
from tests.examples import X

STATES = np.repeat([0, 1, 0, 1], [30, 10, 20, 40])
COUNTS = np.random.default_rng(0).poisson(np.array([2, 9])[STATES])
MODEL = vs.HMM(vs.Poisson(), priors={"emission.rate": dist.Gamma(3, 2)}, stickiness=4)


@pytest.mark.filterwarnings("ignore:\\s*ArviZ is undergoing")
def test_nuts_follows_the_exact_posterior_and_opens_in_arviz():
    import arviz

    draws = vs.fit_bayesian(MODEL, COUNTS, 2, labels=STATES, warmup=200)
    rate = stats.gamma(3 + np.bincount(STATES, COUNTS), scale=1 / (2 + np.bincount(STATES)))
    leaving = stats.beta(1 + np.array([2, 1]), 1 + 4 + np.array([48, 48]))
    found = {
        rate: draws.parameters["emission.rate"][..., 0],
        leaving: draws.parameters["transitions"][..., [0, 1], [1, 0]],
    }
    for exact, values in found.items():
        assert values.shape == (2, 500, 2)
        assert (abs(values.mean((0, 1)) - exact.mean()) < 0.25 * exact.std()).all()
        np.testing.assert_allclose(values.std((0, 1)), exact.std(), rtol=0.3)
    assert arviz.summary(draws.to_arviz()).loc["emission.rate[1, 0]", "r_hat"] < 1.05
    np.testing.assert_array_equal(draws.model(7, chain=1).transitions, draws.parameters["transitions"][1, 7])


def test_svi_under_default_priors_follows_the_units_and_keeps_the_topology():
    data = X[:300] * 1e-6 + 1
    draws = vs.fit_bayesian(vs.HMM(vs.Gaussian(), topology=vs.left_to_right), data, 3, method="svi")
    means = draws.parameters["emission.mean"]
    np.testing.assert_allclose(means.mean((0, 1)), data.reshape(3, 100, 2).mean(1), rtol=0, atol=5e-8)
    np.testing.assert_allclose(means.std((0, 1)), 1e-7, rtol=0.35)
    assert not np.tril(draws.parameters["transitions"], -1).any() and "initial" not in draws.parameters


def test_the_numpyro_model_sums_out_the_states():
    model = vs.numpyro_model(MODEL, COUNTS, 2)
    found = jax.jit(lambda start: log_density(model, (), {}, start)[1]["data"]["fn"].log_factor)(model.start)
    at_start = vs.HMM(vs.Poisson(model.start["emission.rate"]), model.start["initial"], model.start["transitions"])
    assert found == pytest.approx(vs.log_likelihood(at_start, COUNTS), rel=1e-5)


def test_faster_kernels_give_the_same_density_far_from_the_estimate():
    """There, scaled products underflow, and a move that the fit never makes has a probability."""
    states = np.tile(np.repeat([0, 1], 20), 3)
    y = 30.0 * states + np.random.default_rng(0).normal(size=120)
    y[10] = 30
    emission = vs.Gaussian(np.array([[0.0], [30]]), np.ones((2, 1)))
    one_way = vs.HMM(emission, transitions=np.array([[0.9, 0.1], [0, 1]]))
    for model in vs.HMM(emission, least_duration=5), one_way:
        posterior = vs.numpyro_model(model, y)
        far = posterior.start | {"emission.scale.standard": np.full((2, 1), -1.0), "transitions": np.full((2, 2), 0.5)}
        with jax.enable_x64():
            plain, fast = (
                jax.jit(jax.value_and_grad(lambda values, own=own: log_density(own, (), {}, values)[0]))(far)
                for own in (posterior, posterior.for_one_chain())
            )
        assert np.isfinite(plain[0])
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-6), fast, plain)


def test_thousands_of_rows_can_be_constants_of_the_compiled_sampler():
    counts = np.tile(COUNTS, 20)
    draws = vs.fit_bayesian(MODEL, counts, 2, draws=30, warmup=60, chains=1)
    assert np.sort(draws.parameters["emission.rate"].mean((0, 1))[:, 0]) == pytest.approx([2, 9], rel=0.1)
