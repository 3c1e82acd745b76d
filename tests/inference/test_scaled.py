"""The fast kernels against plain logarithms, on chains made to defeat them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import vidstate as vs
from tests.examples import KNOWN, X

ROWS = 40


def in_logarithms(initial, moves, densities):
    """The log-likelihood, the posterior, the expected moves, and the best path's log-probability."""
    forward, backward, best = [initial + densities[0]], [np.zeros(len(initial))], initial + densities[0]
    for row, later in zip(densities[1:], densities[:0:-1], strict=True):
        forward.append(logsumexp(forward[-1][:, None] + moves, axis=0) + row)
        backward.insert(0, logsumexp(moves + later + backward[0], axis=1))
        best = (best[:, None] + moves).max(0) + row
    forward, backward, total = np.array(forward), np.array(backward), logsumexp(forward[-1])
    counts = np.exp(forward[:-1, :, None] + moves + (densities + backward)[1:, None] - total).sum(0)
    return total, np.exp(forward + backward - total), counts, best.max()


def hostile(seed, kind):
    """Zeros, transitions near the end of the floats, and rows thousands of nats from all states but one."""
    rng = np.random.default_rng(seed)
    allowed = {"dense": np.ones((3, 3)), "ring": np.eye(3) + np.roll(np.eye(3), 1, 1)}.get(
        kind, np.eye(3) + np.eye(3, k=1)
    )
    transitions = allowed * 10.0 ** -rng.choice([0, 0, 1, 30, 99 if kind == "dense" else 300], (3, 3))
    initial = np.array([1, *rng.choice([0, 1e-300, 1], 2)])
    mean = rng.choice([1, 10, 100]) * np.arange(3.0)
    data = mean[rng.integers(3, size=ROWS // 4).repeat(4)] + rng.normal(size=ROWS)
    data[rng.integers(ROWS)] = rng.choice([0, 1e3, -1e3])
    return mean, initial / initial.sum(), transitions / transitions.sum(1, keepdims=True), data


@pytest.mark.parametrize("kind", ["dense", "ring", "one way"])
@settings(max_examples=40)
@given(seed=st.integers(0, 2**32))
def test_queries_and_a_step_of_em(kind, seed):
    mean, initial, transitions, data = hostile(seed, kind)
    model = vs.HMM(vs.Gaussian(mean, np.ones(3)), initial, transitions, fixed="emission")
    with np.errstate(divide="ignore"):
        logs = np.log(initial), np.log(transitions), stats.norm.logpdf(data[:, None], mean)
    total, posterior, counts, best = in_logarithms(*logs)
    assert vs.log_likelihood(model, data) == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(vs.posterior(model, data), posterior, atol=1e-8)
    path = vs.decode(model, data)
    found = logs[0][path[0]] + logs[1][path[:-1], path[1:]].sum() + logs[2][np.arange(ROWS), path].sum()
    assert found == pytest.approx(best, rel=1e-12)
    stepped, used = vs.fit(model, data, max_iterations=1, tolerance=0).model.transitions, counts.sum(1) > 1e-3
    np.testing.assert_allclose(stepped[used], counts[used] / counts[used].sum(1, keepdims=True), atol=1e-6)


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32))
def test_a_least_duration_against_a_state_for_each_age(seed):
    mean, initial, transitions, data = hostile(seed, "dense")
    model = vs.HMM(vs.Gaussian(mean, np.ones(3)), initial, transitions, least_duration=5)
    moves = np.kron(np.eye(3), np.eye(5, k=1))
    moves[4::5, ::5], moves[4::5, 4::5] = transitions * (1 - np.eye(3)), transitions * np.eye(3)
    with np.errstate(divide="ignore"):
        logs = np.log(np.kron(initial, np.eye(5)[0])), np.log(moves), stats.norm.logpdf(data[:, None], mean.repeat(5))
    total, posterior, _, _ = in_logarithms(*logs)
    assert vs.log_likelihood(model, data) == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(vs.posterior(model, data), posterior.reshape(ROWS, 3, 5).sum(2), atol=1e-8)


def test_a_model_that_is_changed_in_place_is_not_answered_from_memory():
    model = vs.HMM(vs.Gaussian(KNOWN.emission.mean, KNOWN.emission.scale), KNOWN.initial, KNOWN.transitions)
    before = vs.log_likelihood(model, X)
    model.emission.mean[...] += 3
    assert vs.log_likelihood(model, X + 3) == pytest.approx(before)
    model.emission.scale[0, 0] = -1
    with pytest.raises(ValueError, match="scale"):
        vs.log_likelihood(model, X)
