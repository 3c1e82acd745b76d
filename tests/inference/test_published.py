"""Fits that other packages have published, from built-in parts and default options."""

import numpy as np
import pandas as pd
import pytest

import vidstate as vs

pytestmark = pytest.mark.slow
SEEDS = range(5)


@pytest.fixture
def table(shared_data):
    return lambda name: pd.read_csv(shared_data / "published" / f"{name}.csv")


def fits(model, data, order, expected, **options):
    found = [vs.fit(model, data, order, seed=seed, **options) for seed in SEEDS]
    assert [fit.log_likelihood for fit in found] == pytest.approx([expected] * 5, abs=0.05)
    return found


def test_the_elk_of_movehmm(table):
    elk = table("elk")
    elk["dist_water"] = (elk.dist_water - elk.dist_water.mean()) / elk.dist_water.std()
    model = vs.InputHMM(vs.Product({"step": vs.ZeroInflated(vs.Gamma()), "angle": vs.VonMises()}))
    published = {
        "mean[0, step]": [0.355, 0.297, 0.425],
        "mean[1, step]": [3.364, 2.626, 4.308],
        "effects[0, 1, dist_water]": [-0.360, -0.858, 0.139],
        "effects[1, 0, dist_water]": [1.078, 0.169, 1.987],
    }
    for fit in fits(model, elk, 2, -1887.446, by="ID", inputs=["dist_water"]):
        found = vs.summary(fit, elk, by="ID").table
        np.testing.assert_allclose(
            found.loc[list(published), ["estimate", "low", "high"]], list(published.values()), atol=0.05
        )
        assert fit.model.emission["angle"].loc[:, 0] == pytest.approx([-2.996, 0.125], abs=0.05)


def test_the_federal_funds_rate_of_statsmodels(table):
    rates = table("fedfunds")
    for fit in fits(vs.HMM(vs.Gaussian(shared="scale"), stationary=True), rates, 2, -508.63592, columns="fedfunds"):
        found = vs.summary(fit, rates).table
        errors = found.standard_error.iloc[[0, 1, 3, 5, 2]] * [1, 1, 1, 1, 2 * found.estimate["scale[fedfunds]"]]
        np.testing.assert_allclose(errors, [0.176708, 0.299988, 0.010399, 0.026847, 0.425176], rtol=0.02)
    lagged, inputs = rates.assign(lag=rates.fedfunds.shift())[4:], ["lag", "ogap", "inf"]
    model = vs.HMM(vs.Regression(shared="scale"), stationary=True)
    fits(model, lagged, 2, -229.25614, inputs=inputs)
    # With three states the published value is a local maximum: EM stays there, and a full search does better.
    local = [vs.fit(model, lagged, 3, seed=seed, restarts=8, inputs=inputs).log_likelihood for seed in range(10)]
    assert min(abs(np.array(local) + 182.27188)) < 0.01
    fits(model, lagged, 3, -180.806, inputs=inputs)


def test_the_response_times_of_depmixs4(table):
    speed = table("speed").assign(run=np.repeat([0, 1, 2], [168, 134, 137]))
    assert fits(vs.HMM(vs.Gaussian()), speed[["rt"]], 2, -88.73)[0].bic == pytest.approx(220.1, abs=0.1)
    model = vs.InputHMM(vs.Product({"rt": vs.Gaussian(), "corr": vs.Categorical()}))
    fits(model, speed.assign(before=speed.Pacc.shift(fill_value=0)), 2, -248.972219, by="run", inputs="before")


@pytest.mark.parametrize("seed", SEEDS[:2])
@pytest.mark.parametrize(
    ("name", "likelihoods", "counts"),
    [
        ("carcinoma", [-317.2568, -293.705, -289.2858], [15, 23, 31]),
        ("gss82", [-2783.268, -2754.545, -2746.621], [13, 20, 27]),
    ],
)
def test_the_latent_classes_of_polca(table, name, likelihoods, counts, seed):
    sweep = vs.sweep(vs.Mixture(vs.Categorical()), table(name), [2, 3, 4], seed=seed)
    assert sweep.table.log_likelihood.tolist() == pytest.approx(likelihoods, abs=0.05)
    assert sweep.table.n_parameters.tolist() == counts and sweep.best.order == 3


def test_the_latent_class_regression_of_polca(table):
    fits(vs.InputMixture(vs.Categorical()), table("cheating").dropna(), 2, -429.6384, inputs="GPA")


def test_the_irises_of_mclust(table):
    variants = {"full": vs.Mixture(vs.FullGaussian()), "tied": vs.Mixture(vs.FullGaussian(shared="covariance"))}
    for seed in SEEDS:
        found = vs.sweep(variants, table("iris").drop(columns="species"), [1, 2, 3], seed=seed).table.bic
        assert found.tolist() == pytest.approx([829.98, 574.02, 580.84, 829.98, 688.10, 632.96], abs=0.05)
