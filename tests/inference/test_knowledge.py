"""What the user knows: starting values, fixed parameters, priors and labelled rows."""

import numpy as np
import numpyro.distributions as dist
import pytest

import vidstate as vs
from tests.examples import KNOWN, MEANS, STATES, X

BY_STATE = [X[state == STATES] for state in range(3)]
COUNTS = np.array([[198, 1, 1], [0, 198, 1], [1, 1, 198]])


def test_given_means_decide_the_numbering():
    for names in ([0, 1, 2], [2, 0, 1]):
        model = vs.fit(vs.HMM(vs.Gaussian(mean=MEANS[names] + 1)), X, restarts=1).model
        np.testing.assert_allclose(model.emission.mean, MEANS[names], atol=0.2)


def test_fixed_transitions_stay_and_are_not_counted():
    model = vs.HMM(vs.Gaussian(), transitions=KNOWN.transitions, fixed=["initial", "transitions"])
    fit = vs.fit(model, X)
    np.testing.assert_array_equal(fit.model.transitions, KNOWN.transitions)
    np.testing.assert_allclose(fit.model.initial, 1 / 3)
    assert fit.n_parameters == 12 and fit.log_likelihood > vs.log_likelihood(KNOWN, X)


def test_scales_are_fitted_about_fixed_means():
    means = MEANS + 0.5
    fit = vs.fit(vs.HMM(vs.Gaussian(mean=means), fixed="emission.mean"), X, labels=STATES)
    expected = [np.sqrt(((rows - mean) ** 2).mean(0)) for rows, mean in zip(BY_STATE, means, strict=True)]
    np.testing.assert_array_equal(fit.model.emission.mean, means)
    np.testing.assert_allclose(fit.model.emission.scale, expected, rtol=1e-4)
    assert fit.n_parameters == 14


def test_map_estimates_match_their_conjugate_formulas():
    priors = {"emission.mean": dist.Normal(1, 0.1), "transitions": dist.Dirichlet(np.full(3, 5.0))}
    model = vs.HMM(vs.Gaussian(scale=np.ones((3, 2))), fixed="emission.scale", priors=priors, stickiness=50)
    fitted = vs.fit(model, X, labels=STATES).model
    np.testing.assert_allclose(fitted.emission.mean, [(rows.sum(0) + 100) / 300 for rows in BY_STATE], atol=1e-4)
    counts = COUNTS + 4 + 50 * np.eye(3)
    np.testing.assert_allclose(fitted.transitions, counts / counts.sum(1, keepdims=True))


def test_a_few_labels_name_the_states():
    for names in np.array([[0, 1, 2], [1, 2, 0]]):
        labels = np.where(np.arange(600) % 97 == 50, names[STATES], -1)
        model = vs.fit(vs.mohmm(), X, 3, labels=labels, restarts=1).model
        np.testing.assert_allclose(model.emission.mean[names], MEANS, atol=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": "emission.men"}, "cannot fix `emission.men`.*emission.mean"),
        ({"fixed": "emission"}, "needs a value"),
        ({"priors": {"mean": dist.Normal()}}, "prior on `mean`"),
        ({"priors": {"emission.mean": dist.Normal(np.zeros(5))}}, "shape"),
        ({"priors": {"transitions": dist.Normal()}}, "Dirichlet"),
        ({"priors": {"transitions": dist.Dirichlet(np.full(3, 0.5))}}, "no maximum"),
        ({"priors": {"emission.mean": 3}}, "NumPyro"),
    ],
)
def test_mistaken_knowledge_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        vs.fit(vs.HMM(vs.Gaussian(), **options), X, 3)


@pytest.mark.parametrize(
    ("labels", "message"), [(STATES[1:], "599 rows where 600"), (STATES + 1, "label 3"), (STATES / 2, "state numbers")]
)
def test_mistaken_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        vs.fit(vs.mohmm(), X, 3, labels=labels)
