"""Forms of data, JAX transformations, batches of fits, and properties of EM."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidstate as vs
from tests.examples import HOLES, KNOWN, MEANS, Laplace, SolvedNormal, X

TRACEABLE = {
    "dense": KNOWN,
    "zeros": vs.HMM(
        Laplace(MEANS, 1 + MEANS / 9), [1, 0, 0], [[0.9, 0.1, 0], [0, 0.8, 0.2], [0, 0, 1]], least_duration=2
    ),
    "full": vs.Mixture(vs.FullGaussian(MEANS, np.tile([[1, 0.3], [0.3, 1]], (3, 1, 1))), [0.2, 0.3, 0.5]),
}


def test_every_form_of_data_gives_the_same_answer():
    expected = vs.posterior(KNOWN, HOLES)
    nullable = pd.DataFrame(HOLES).astype("Float64")
    for form in (pd.DataFrame(HOLES), nullable, np.ma.masked_invalid(HOLES), np.asfortranarray(HOLES)):
        np.testing.assert_array_equal(vs.posterior(KNOWN, form), expected)
    batch = HOLES.reshape(3, 200, 2)
    assert vs.posterior(KNOWN, batch).shape == (3, 200, 3) and vs.sample_paths(KNOWN, batch, 5).shape == (3, 5, 200)
    np.testing.assert_array_equal(vs.decode(KNOWN, batch), vs.decode(KNOWN, list(batch)))
    assert vs.log_likelihood(KNOWN, batch) == pytest.approx(vs.log_likelihood(KNOWN, list(batch)))
    assert expected.dtype == np.float64 and vs.decode(KNOWN, batch).dtype.kind == "i"


def test_a_flat_list_is_one_sequence_and_one_column_needs_no_axis():
    model = vs.Mixture(vs.Poisson([1.0, 9.0]), [0.5, 0.5])
    assert vs.decode(model, [0, 12, 1]).tolist() == [0, 1, 0]
    assert [path.tolist() for path in vs.decode(model, [[0, 12], [1]])] == [[0, 1], [0]]


@pytest.mark.parametrize("name", TRACEABLE)
def test_queries_under_jit_and_vmap(name):
    model, batch = TRACEABLE[name], HOLES[:300].reshape(2, 150, 2)

    def answers(model, x):
        return vs.log_likelihood(model, x), vs.posterior(model, x), vs.decode(model, x)

    likelihoods, posteriors, paths = jax.jit(jax.vmap(answers, (None, 0)))(model, batch)
    assert likelihoods.sum() == pytest.approx(vs.log_likelihood(model, batch), rel=1e-5)
    np.testing.assert_allclose(posteriors, vs.posterior(model, batch), atol=1e-4)
    np.testing.assert_array_equal(paths, vs.decode(model, batch))


@pytest.mark.parametrize("name", TRACEABLE)
def test_gradients_match_finite_differences(name):
    model, data = TRACEABLE[name], HOLES[:300]
    gradient = jax.jit(jax.grad(lambda model: vs.log_likelihood(model, data)))(model)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))
    direction = np.random.default_rng(0).normal(size=(3, 2))

    def location(model):
        return jax.tree.leaves(model.emission)[0]

    ahead, behind = (eqx.tree_at(location, model, MEANS + step * direction) for step in (1e-6, -1e-6))
    slope = (vs.log_likelihood(ahead, data) - vs.log_likelihood(behind, data)) / 2e-6
    assert (location(gradient) * direction).sum() == pytest.approx(slope, rel=1e-3)


def test_one_model_serves_concrete_and_traced_calls_in_turn():
    expected = vs.log_likelihood(KNOWN, X)
    assert jax.jit(lambda zero: zero + vs.log_likelihood(KNOWN, X))(0.0) == pytest.approx(expected, rel=1e-5)
    assert jax.vmap(lambda x: vs.log_likelihood(KNOWN, x))(X[None])[0] == pytest.approx(expected, rel=1e-5)
    assert vs.log_likelihood(KNOWN, X) == expected


def test_traced_bad_values_give_no_finite_likelihood():
    traced = jax.jit(vs.log_likelihood)
    assert np.isfinite(traced(KNOWN, X))
    assert not np.isfinite(traced(eqx.tree_at(lambda m: m.transitions, KNOWN, np.full((3, 3), 0.5)), X))
    assert not np.isfinite(traced(eqx.tree_at(lambda m: m.emission.scale, KNOWN, -np.ones((3, 2))), X))
    assert not np.isfinite(traced(KNOWN, np.where(X > 8, np.inf, X)))
    with pytest.raises(ValueError, match="1 column"):
        traced(KNOWN, X[:, :1])
    with pytest.raises(ValueError, match="cannot be traced"):
        jax.jit(lambda x: vs.fit(KNOWN, x))(X)


def test_no_global_setting_changes_and_threads_get_double_precision():
    before = dict(jax.config.values)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(vs.fit, vs.mohmm(), X + 1e9, 3).result().log_likelihood == pytest.approx(-1703.86, abs=0.01)
    assert dict(jax.config.values) == before and not jax.config.jax_enable_x64


def test_importing_the_package_and_its_command_leaves_jax_alone():
    code = "import sys, vidstate, vidstate.cli; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_seeds_are_integers_or_keys():
    draws = [vs.sample(KNOWN, 50, seed=seed)[1] for seed in (7, jax.random.key(7), jax.random.PRNGKey(7), 8)]
    assert [np.array_equal(draws[0], draw) for draw in draws] == [True, True, True, False]
    assert vs.fit(vs.mohmm(), X, 4, seed=jax.random.key(7)).bic == vs.fit(vs.mohmm(), X, 4, seed=7).bic


def test_many_data_sets_are_fitted_as_each_would_be_alone():
    datasets = [X, X[:550] * 1e6, [X[:300] + 5, X[300:] + 5]]
    fits = vs.fit_many(vs.mohmm(), datasets, 3)
    alone = [vs.fit(vs.mohmm(), data, 3) for data in datasets]
    assert [fit.bic for fit in fits] == pytest.approx([fit.bic for fit in alone])
    with pytest.raises(ValueError, match=r"data set 1: .*no rows"):
        vs.fit_many(vs.mohmm(), [X, X[:0]], 3)


def test_padding_the_states_changes_no_fit():
    sweep = vs.sweep(vs.mohmm(), X, orders=[4, 3, 5])
    for fit in sweep.fits[:2]:
        assert fit.bic == pytest.approx(vs.fit(vs.mohmm(), X, fit.order).bic)
        assert fit.log_likelihood == fit.trace[-1] == pytest.approx(vs.log_likelihood(fit.model, X))
    assert sweep.best is sweep.fits[1] and sweep.best_at_edge


def test_variants_are_scored_on_the_same_held_out_rows():
    variants = {"chain": vs.mohmm(), "mixture": vs.Mixture(vs.Gaussian())}
    chain, mixture = vs.sweep(variants, X, orders=[1], held_out=0.25).fits
    mean, scale = X[:450].mean(0), X[:450].std(0)
    expected = (-(((X[450:] - mean) / scale) ** 2) / 2 - np.log(scale * np.sqrt(2 * np.pi))).sum()
    assert [chain.held_out, mixture.held_out] == pytest.approx([expected, expected])


def awkward_data(seed):
    """Overlapping clusters with heavy tails, ties and missing cells."""
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(4, 2))[rng.integers(4, size=60).repeat(10)] * 2 + rng.standard_t(3, size=(600, 2))
    data[:, 1] = data[:, 1].round()
    return np.where(np.isnan(HOLES), np.nan, data)


PROPERTY_MODELS = [vs.mohmm(), vs.HMM(Laplace()), vs.HMM(SolvedNormal()), vs.Mixture(vs.FullGaussian())]


@pytest.mark.parametrize("model", PROPERTY_MODELS)
@given(seed=st.integers(0, 2**32))
def test_em_never_falls(model, seed):
    trace = vs.fit(model, awkward_data(seed), 3, seed=seed, max_iterations=8, tolerance=0).trace
    assert np.diff(trace).min() > -1e-7


@pytest.mark.parametrize("model", [vs.mohmm(), vs.HMM(SolvedNormal()), vs.Mixture(vs.FullGaussian())])
@given(
    seed=st.integers(0, 2**32), powers=st.tuples(st.floats(-12, 12), st.floats(-12, 12)), offset=st.floats(-1e6, 1e6)
)
def test_units_change_nothing(model, seed, powers, offset):
    data, factors = HOLES + np.random.default_rng(seed).normal(size=X.shape), 10 ** np.array(powers)
    plain, scaled = (vs.fit(model, x, 3, seed=seed).log_likelihood for x in (data, (data + offset) * factors))
    assert scaled + (~np.isnan(data)).sum(0) @ np.log(factors) == pytest.approx(plain, abs=0.05)
