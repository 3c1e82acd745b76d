"""Every structure against enumeration, and recovered from its own samples."""

import itertools

import jax
import numpy as np
import pytest
from scipy import stats

import vidstate as vs
from tests import oracles
from tests.examples import MEANS, STATES, X, accuracy, renaming
from vidstate.models.parameters import Sizes

rng = np.random.default_rng(1)
ROWS = 6
MEAN, SCALE = rng.normal(size=(3, 2)), rng.uniform(0.7, 1.5, (3, 2))
EMISSION = vs.Gaussian(MEAN, SCALE)
P, A = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3)
FIRST, ONWARDS = np.array([1.0, 0, 0]), np.array([[0.6, 0.4, 0], [0, 0.3, 0.7], [0, 0, 1]])
RING = np.array([[0.5, 0.5, 0], [0, 0.2, 0.8], [0.6, 0, 0.4]])
JUMPS, LINE = np.array([[0, 0.3, 0.7], [0.5, 0, 0.5], [0.9, 0.1, 0]]), np.array([[0, 1.0, 0], [0, 0, 1], [0, 0, 1]])
RATES = np.array([[0.5], [1.5], [2.5]])
EFFECTS, INPUTS = rng.normal(size=(3, 3, 2)), rng.normal(size=(ROWS + 1, 2))
LONG_RUN = np.linalg.matrix_power(A, 1000)[0]
DATA = rng.normal(size=(ROWS, 2)) * 1.5
DATA[1, 0] = DATA[3] = np.nan
DENSITIES = np.nansum(stats.norm.logpdf(DATA[:, None], MEAN, SCALE), axis=2)
DURATIONS = [stats.poisson(rate) for rate in RATES[:, 0]]

CASES = {
    "mixture": (vs.Mixture(EMISSION, weights=P), oracles.mixture(P)),
    "ergodic": (vs.HMM(EMISSION, P, A), oracles.markov(P, A)),
    "left to right": (vs.HMM(EMISSION, transitions=ONWARDS, topology=vs.left_to_right), oracles.markov(FIRST, ONWARDS)),
    "mask": (vs.HMM(EMISSION, P, RING, topology=RING > 0), oracles.markov(P, RING)),
    "stationary": (vs.HMM(EMISSION, transitions=A, stationary=True), oracles.markov(LONG_RUN, A)),
    "least duration": (vs.HMM(EMISSION, P, A, least_duration=3), oracles.least_duration(P, A, 3)),
    "whole visits": (
        vs.HMM(EMISSION, P, A, least_duration=2, whole_visits=True),
        oracles.least_duration(P, A, 2, whole=True),
    ),
    "semi-Markov": (
        vs.SemiMarkov(EMISSION, P, JUMPS, durations=vs.Poisson(RATES), horizon=8),
        oracles.semi_markov(P, JUMPS, DURATIONS),
    ),
    "semi-Markov line": (
        vs.SemiMarkov(EMISSION, FIRST, LINE, durations=vs.Poisson(RATES), horizon=8, topology=vs.left_to_right),
        oracles.semi_markov(FIRST, LINE, DURATIONS),
    ),
    "inputs": (vs.InputHMM(EMISSION, P, A, effects=EFFECTS), oracles.driven(P, A, EFFECTS, INPUTS)),
    "weights by inputs": (vs.InputMixture(EMISSION, P, EFFECTS[0]), oracles.driven_mixture(P, EFFECTS[0], INPUTS)),
}
EVERY_QUERY = ["mixture", "ergodic", "semi-Markov", "inputs", "weights by inputs"]  # one for each form of chain


def given(name, rows=slice(ROWS)):
    return INPUTS[rows] if "inputs" in name else None


@pytest.mark.parametrize("name", CASES)
def test_likelihood_posterior_and_path_of_ragged_sequences(name):
    model, prior = CASES[name]
    lengths = [ROWS, 1, 5]
    truths = [oracles.Enumeration(prior, DENSITIES[:length]) for length in lengths]
    data = [DATA[:length] for length in lengths]
    inputs = [INPUTS[:length] for length in lengths] if "inputs" in name else None
    assert vs.log_likelihood(model, data, inputs=inputs) == pytest.approx(sum(t.log_likelihood for t in truths), 1e-10)
    answers = zip(truths, vs.posterior(model, data, inputs=inputs), vs.decode(model, data, inputs=inputs), strict=True)
    for truth, posterior, path in answers:
        np.testing.assert_allclose(posterior, truth.posterior, atol=1e-10)
        np.testing.assert_array_equal(path, truth.best)


@pytest.mark.parametrize("name", EVERY_QUERY)
def test_filtering_at_once_and_row_by_row(name):
    model, prior = CASES[name]
    truths = [oracles.Enumeration(prior, DENSITIES[: row + 1]) for row in range(ROWS)]
    expected = [truth.posterior[-1] for truth in truths]
    np.testing.assert_allclose(vs.filtered(model, DATA, inputs=given(name)), expected, atol=1e-10)
    online = vs.OnlineFilter(model)
    np.testing.assert_allclose([online.update(DATA[t], given(name, t)) for t in range(ROWS)], expected, atol=1e-10)
    assert online.log_likelihood == pytest.approx(truths[-1].log_likelihood)


@pytest.mark.parametrize("name", EVERY_QUERY)
def test_sampled_paths_follow_the_joint_posterior(name):
    model, prior = CASES[name]
    truth = oracles.Enumeration(prior, DENSITIES)
    paths = vs.sample_paths(model, DATA, 4000, inputs=given(name))
    shares = np.bincount(paths @ 3 ** np.arange(ROWS)[::-1], minlength=3**ROWS) / len(paths)
    error = np.sqrt(truth.probabilities / len(paths))
    assert (abs(shares - truth.probabilities) <= 4 * error + (truth.probabilities > 0) * 2 / len(paths)).all()


@pytest.mark.parametrize("name", EVERY_QUERY)
def test_forecast_is_the_posterior_of_an_unseen_row(name):
    model, prior = CASES[name]
    states = oracles.Enumeration(prior, np.vstack([DENSITIES, np.zeros(3)])).posterior[-1]
    ahead = vs.forecast(model, DATA, 1, draws=4000, inputs=given(name), future_inputs=given(name, slice(ROWS, None)))
    np.testing.assert_allclose(ahead.states, [states], atol=1e-10)
    np.testing.assert_allclose(ahead.mean, [states @ MEAN], atol=1e-10)
    np.testing.assert_allclose(states @ stats.norm.cdf(ahead.quantile(0.9), MEAN, SCALE), 0.9, atol=0.02)


def test_known_states_condition_every_answer():
    model, prior = CASES["ergodic"]
    labels = [-1, 2, -1, -1, 0, np.nan]
    truth = oracles.Enumeration(lambda path: prior(path) * (path[1] == 2 and path[4] == 0), DENSITIES)
    assert vs.log_likelihood(model, DATA, labels=labels) == pytest.approx(truth.log_likelihood)
    np.testing.assert_allclose(vs.posterior(model, DATA, labels=labels), truth.posterior, atol=1e-10)


@pytest.mark.parametrize("name", ["mixture", "ergodic", "least duration"])
def test_icl_charges_the_entropy_of_paths(name):
    model, prior = CASES[name]
    seen = ~np.isnan(DATA).all(1) if name == "mixture" else slice(None)
    fit = vs.fit(model, DATA, max_iterations=0)
    assert fit.icl == pytest.approx(fit.bic + 2 * oracles.Enumeration(prior, DENSITIES[seen]).entropy)


def test_durations_beyond_the_horizon_keep_their_mean():
    model = vs.SemiMarkov(EMISSION, P, JUMPS, durations=vs.Poisson(RATES * 8), horizon=8)
    runs = np.array(oracles.visits(vs.sample(model, 30_000)[0]))
    means = [runs[runs[:, 0] == state, 1].mean() for state in range(3)]
    np.testing.assert_allclose(means, 1 + RATES[:, 0] * 8, rtol=0.07)


@pytest.mark.parametrize(
    ("model", "structure"),
    [
        (vs.Mixture(vs.Gaussian()), 2),
        (vs.HMM(vs.Gaussian()), 8),
        (vs.HMM(vs.Gaussian(), stickiness=5), 8),
        (vs.HMM(vs.Gaussian(), least_duration=4), 8),
        (vs.HMM(vs.Gaussian(), stationary=True), 6),
        (vs.HMM(vs.Gaussian(), topology=vs.left_to_right), 2),
        (vs.HMM(vs.Gaussian(), topology=lambda i, j: abs(i - j) <= 1), 2 + 4),
        (vs.HMM(vs.Gaussian(), topology=vs.Mask(RING, start=[1, 1, 0])), 1 + 3),
        (vs.SemiMarkov(vs.Gaussian()), 2 + 3 + 3 * 2),
        (vs.SemiMarkov(vs.Gaussian(), durations=vs.Poisson(), topology=vs.left_to_right), 2),
        (vs.SemiMarkov(vs.Gaussian(), durations=vs.Categorical(), horizon=5), 2 + 3 + 3 * 4),
        (vs.InputHMM(vs.Gaussian()), 8 + 6 * 2),
    ],
)
def test_parameter_counts_follow_the_structure(model, structure):
    assert sum(slot.free for slot in model.slots(Sizes(3, 2, 2)).values()) == structure + 12


def fitted_to_own_samples(blank, truth, rows, inputs=None):
    states, x = vs.sample(truth, rows, inputs=inputs)
    fit = vs.fit(blank, x, 3, inputs=inputs)
    assert fit.log_likelihood > vs.log_likelihood(truth, x, inputs=inputs)
    assert np.diff(fit.trace).min(initial=0) > -1e-6
    return fit.model, renaming(vs.decode(fit.model, x, inputs=inputs), states)


APART = vs.Gaussian(MEANS / 2, np.ones((3, 2)))


def test_durations_are_recovered():
    truth = vs.SemiMarkov(APART, P, JUMPS, durations=vs.Poisson(RATES * 6), horizon=24)
    model, names = fitted_to_own_samples(vs.SemiMarkov(vs.Gaussian(), durations=vs.Poisson(), horizon=24), truth, 2000)
    np.testing.assert_allclose(model.durations.rate[names], RATES * 6, rtol=0.15)
    np.testing.assert_allclose(model.transitions[np.ix_(names, names)], JUMPS, atol=0.15)


def test_bounded_durations_have_finite_slopes_in_single_precision():
    bounded = vs.Categorical(np.full((3, 1, 4), 0.25))
    slopes = jax.jit(jax.grad(vs.log_likelihood))(vs.SemiMarkov(APART, P, JUMPS, durations=bounded, horizon=4), X[:20])
    assert np.isfinite(slopes.durations.probabilities).all()


def test_a_least_duration_is_kept_and_its_transitions_recovered():
    truth = vs.HMM(APART, P, A, least_duration=5)
    model, names = fitted_to_own_samples(vs.HMM(vs.Gaussian(), least_duration=5), truth, 2000)
    np.testing.assert_allclose(model.transitions[np.ix_(names, names)], A, atol=0.12)
    noise = np.random.default_rng(0).normal(1.5, 3, (2000, 2))
    assert min(length for _, length in oracles.visits(vs.decode(model, noise))[:-1]) == 5


def test_effects_of_inputs_are_recovered_in_any_units():
    effects = np.zeros((3, 3, 1))
    effects[0, 1], effects[1, 2], effects[2, 0] = 1.5, -1, 2
    inputs = np.random.default_rng(0).normal(size=(2000, 1)) * 1e4 + 1e9
    truth = vs.InputHMM(APART, P, 0.1 + 0.7 * np.eye(3), effects=effects / 1e4, centre=[1e9])
    model, names = fitted_to_own_samples(vs.InputHMM(vs.Gaussian()), truth, 2000, inputs)
    np.testing.assert_allclose(model.effects[np.ix_(names, names)] * 1e4, effects, atol=0.5)


def test_states_are_numbered_to_suit_the_topology():
    line = np.repeat([0, 1, 2], [40, 460, 100])
    x = MEANS[line] + X - MEANS[STATES]
    fit = vs.fit(vs.HMM(vs.Gaussian(), topology=vs.left_to_right), x, 3)
    np.testing.assert_array_equal(vs.decode(fit.model, x), line)
    np.testing.assert_array_equal(fit.model.transitions > 0, ONWARDS > 0)
    for order in itertools.permutations(range(3)):
        ring = np.repeat(np.tile(order, 4), 50)
        x = MEANS[ring] + X - MEANS[STATES]
        model = vs.fit(vs.HMM(vs.Gaussian(), topology=RING > 0), x, restarts=1).model
        assert accuracy(vs.decode(model, x), ring) > 0.99


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: vs.HMM(EMISSION, P, A, topology=RING > 0), "topology rules out"),
        (lambda: vs.HMM(EMISSION, transitions=ONWARDS, topology=vs.left_to_right, stationary=True), "stationary"),
        (lambda: vs.HMM(EMISSION, P, A, topology=lambda i, j: j > i), "no transition from state 2"),
        (lambda: vs.HMM(EMISSION, P, A, topology=np.ones((2, 3))), "square"),
        (lambda: vs.HMM(EMISSION, P, A, least_duration=0), "least_duration"),
        (lambda: vs.HMM(vs.Gaussian), "needs an emission"),
        (lambda: vs.HMM(EMISSION), "no value for initial, transitions"),
        (lambda: CASES["inputs"][0], "reads inputs"),
    ],
)
def test_impossible_declarations_are_refused(declare, message):
    with pytest.raises(ValueError, match=message):
        vs.log_likelihood(declare(), DATA)
