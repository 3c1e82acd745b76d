"""An accelerator's schedules, and those for long data, against the plain ones that enumeration has checked."""

import equinox as eqx
import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from numpyro.distributions import constraints
from scipy import stats
from scipy.special import logsumexp

import vidstate as vs
from tests.examples import HOLES, KNOWN, STATES, X
from tests.inference.test_structures import CASES
from vidstate.inference.chain import forward, parallel_scan, schedule, viterbi
from vidstate.inference.em import e_step, sharing
from vidstate.inference.queries import asking
from vidstate.inference.runtime import devices

pytestmark = pytest.mark.slow

rng = np.random.default_rng(2)
SEQUENCES = np.split(rng.normal(size=(120, 2)) * 1.5, [50, 51, 77])  # chunks are 11 rows long
SEQUENCES[0][[10, 11, 30]] = [[np.nan, np.nan], [np.nan, 1], [300, -300]]
INPUTS = [rng.normal(size=sequence.shape) for sequence in SEQUENCES]


def twin(model):
    """The same model under a new class, which shares no compiled code with it."""
    emission = type("Twin", (type(model.emission),), {})(**model.emission.values())
    return eqx.tree_at(lambda model: model.emission, model, emission)


def spy(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(name) or original(*arguments))
    return calls


def as_if_on_a_gpu(monkeypatch):
    monkeypatch.setattr(devices, "platform", lambda: "gpu")
    monkeypatch.setattr(schedule, "SHORTEST_CHUNKED", 1)


def as_if_long(monkeypatch):
    monkeypatch.setattr(devices, "platform", lambda: "cpu")
    monkeypatch.setattr(devices, "CPU_PIECES", (0, 32))


def in_short_pieces(monkeypatch):
    monkeypatch.setattr(asking, "SHORTEST_QUERY_PIECE", 0)
    monkeypatch.setattr(asking, "query_length", lambda beliefs: 16)
    return spy(monkeypatch, asking, "packed")


def assert_same_fit(found, expected):
    np.testing.assert_allclose(found.trace, expected.trace, rtol=1e-10)
    assert found.entropy == pytest.approx(expected.entropy, abs=1e-5)
    assert found.status == expected.status
    for name, value in expected.model.values().items():
        np.testing.assert_allclose(found.model.values()[name], value, rtol=1e-7, atol=1e-9, err_msg=name)


def test_the_parallel_scan_is_chosen_by_device_and_size():
    cpu, gpu = schedule.Schedule(accelerator=False), schedule.Schedule(accelerator=True)
    assert cpu.chunk_length(10**6, 10) is None
    assert gpu.chunk_length(10**6, 10) == 1000
    assert gpu.chunk_length(600, 10) is gpu.chunk_length(10**4, 500) is None


@pytest.mark.parametrize("count", [1, 7, 8, 9])
def test_chunks_need_not_divide_the_rows(count):
    values = np.arange(count) + 1
    sums = parallel_scan.parallel_scan(
        lambda total, x: (total + x,) * 2, 5, jax.numpy.array(values), 4, sum, lambda a, b: a + b
    )
    np.testing.assert_array_equal(sums, 5 + np.cumsum(values))


@pytest.mark.parametrize("name", ["ergodic", "left to right", "whole visits", "inputs"])
def test_chunked_queries_match_sequential_ones(name, monkeypatch):
    def answers(model):
        inputs = INPUTS if name == "inputs" else None
        return [np.concatenate(query(model, SEQUENCES, inputs=inputs)) for query in (vs.posterior, vs.decode)]

    posterior, path = answers(CASES[name][0])
    as_if_on_a_gpu(monkeypatch)
    forwards, backwards = spy(monkeypatch, forward, "parallel_scan"), spy(monkeypatch, viterbi, "parallel_scan")
    chunked_posterior, chunked_path = answers(twin(CASES[name][0]))
    assert forwards and backwards
    np.testing.assert_allclose(chunked_posterior, posterior, atol=1e-9)
    np.testing.assert_array_equal(chunked_posterior[posterior == 0], 0)
    np.testing.assert_array_equal(chunked_path, path)


def test_an_accelerator_fits_vectorised_restarts_with_structural_zeros(monkeypatch):
    model = vs.HMM(vs.Gaussian(), topology=vs.left_to_right)
    options = {"restarts": 3, "max_iterations": 3}  # so few that no two restarts tie
    expected = vs.fit(model, SEQUENCES, 3, **options)
    as_if_on_a_gpu(monkeypatch)
    assert_same_fit(vs.fit(twin(model), SEQUENCES, 3, **options), expected)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (vs.HMM(vs.Gaussian()), np.split(HOLES, [64, 300])),  # one sequence ends with a piece, and one within a piece
        (vs.HMM(vs.Gaussian()), np.split(HOLES, range(15, 600, 15))),
        (vs.HMM(vs.Gaussian(), topology=vs.left_to_right, least_duration=3), np.vstack([HOLES, [[1e9, 0]]])),
    ],
    ids=["scaled", "short sequences", "ages, with an outlier that rules out sums of squares"],
)
def test_long_data_in_pieces_fit_as_they_do_whole(model, data, monkeypatch):
    expected = vs.fit(model, data, 3, restarts=1)
    as_if_long(monkeypatch)
    calls = spy(monkeypatch, e_step, "_in_pieces")
    assert_same_fit(vs.fit(twin(model), data, 3, restarts=1), expected)
    assert calls


@pytest.mark.parametrize("name", ["ergodic", "left to right", "whole visits", "inputs"])
def test_long_queries_in_pieces_answer_as_they_do_whole(name, monkeypatch):
    model, inputs = CASES[name][0], INPUTS if name == "inputs" else None

    def answers():
        queries = (vs.posterior, vs.decode, vs.filtered) if name == "ergodic" else (vs.posterior, vs.decode)
        found = [np.concatenate(query(model, SEQUENCES, inputs=inputs)) for query in queries]
        return [*found, vs.log_likelihood(model, SEQUENCES, inputs=inputs)]

    expected, pieces = answers(), in_short_pieces(monkeypatch)
    for found, whole in zip(answers(), expected, strict=True):
        np.testing.assert_allclose(found, whole, rtol=1e-12, atol=1e-12)
    assert len(pieces) > 20


def test_the_past_and_drawn_paths_cross_between_pieces(monkeypatch):
    emission = vs.Autoregression(np.zeros((3, 2)), rng.normal(size=(3, 2, 2, 2)) / 4, np.ones((3, 2)), lags=2)
    model, data = vs.HMM(emission, KNOWN.initial, KNOWN.transitions), SEQUENCES[3]
    residuals, posterior, ahead = vs.residuals(model, data), vs.posterior(model, data), vs.forecast(model, data, 1)
    in_short_pieces(monkeypatch)
    np.testing.assert_allclose(vs.residuals(model, data), residuals, atol=1e-9)
    np.testing.assert_allclose(vs.forecast(model, data, 1).states, ahead.states)
    paths = vs.sample_paths(model, data, 2000)
    np.testing.assert_allclose(np.eye(3)[paths].mean(0), posterior, atol=0.05)
    assert np.mean(paths[:, 16] != paths[:, 15]) < 0.1


def test_a_mixture_in_tiles_fits_as_it_does_whole(monkeypatch):
    model, labels = vs.Mixture(vs.FullGaussian()), np.where(np.arange(600) % 50, -1, STATES)
    data = np.where(np.isnan(HOLES).all(1, keepdims=True), np.nan, X)
    calls = spy(monkeypatch, e_step, "tile_length")
    tiled = vs.fit(twin(model), data, 3, labels=labels, restarts=1)
    assert calls
    monkeypatch.setattr(vs.FullGaussian, "has_cheap_features", False)
    assert_same_fit(tiled, vs.fit(twin(model), data, 3, labels=labels, restarts=1))


def test_a_first_row_far_from_the_only_allowed_start():
    model = vs.HMM(KNOWN.emission, [1, 0, 0], KNOWN.transitions)
    data = np.array([[600.0, 0], [0, 0]])
    densities = stats.norm.logpdf(data[:, None], KNOWN.emission.mean).sum(2)
    expected = densities[0, 0] + logsumexp(densities[1], b=KNOWN.transitions[0])
    assert vs.log_likelihood(model, data) == pytest.approx(expected, rel=1e-12)


def test_a_sweep_s_padding_never_takes_an_outlier():
    data = np.where(np.arange(600)[:, None] == 5, 40, X)
    padded = vs.sweep(vs.HMM(vs.Gaussian()), data, [1, 2, 3], restarts=1).fits[1]
    assert_same_fit(padded, vs.fit(vs.HMM(vs.Gaussian()), data, 2, restarts=1))


def test_a_stationary_start_gives_padding_nothing():
    model, data, options = vs.HMM(vs.Gaussian(), stationary=True), X.reshape(100, 6, 2), {"max_iterations": 2}
    padded = vs.sweep(model, data, [3, 5], restarts=1, **options).fits[0]
    np.testing.assert_allclose(padded.trace, vs.fit(model, data, 3, restarts=1, **options).trace, rtol=1e-6)


def test_an_accelerator_s_pieces_and_their_short_look_back_agree(monkeypatch):
    data, options = X.reshape(40, 15, 2), {"max_iterations": 2, "tolerance": 0}
    expected = vs.fit(KNOWN, data, **options)
    as_if_on_a_gpu(monkeypatch)
    monkeypatch.setattr(schedule, "SHORTEST_CHUNKED", 64)
    monkeypatch.setattr(devices, "ACCELERATOR_PIECES", (0, 64))
    assert_same_fit(vs.fit(twin(KNOWN), data, **options), expected)


@pytest.mark.parametrize("data", [X, HOLES], ids=["whole", "with missing cells"])
def test_restarts_run_side_by_side(data, monkeypatch):
    used, over_threads = [], sharing._over_threads
    monkeypatch.setattr(sharing, "spare_threads", lambda: 2)
    monkeypatch.setattr(
        sharing, "_over_threads", lambda *arguments: used.append(arguments[2]) or over_threads(*arguments)
    )
    with jax.default_device(jax.devices("cpu")[0]):
        vs.fit(vs.HMM(vs.FullGaussian()), data, 3, max_iterations=1)
    assert used == [2]


def test_an_emission_may_hold_a_list_of_constants():
    class Listed(vs.Emission):
        loc: jax.Array = vs.param(constraints.real)
        scales: list = eqx.field(default_factory=lambda: [1.0, 2.0])

        def distribution(self):
            return dist.Normal(self.loc, self.scales[0])

        def estimate(self, x, weights):
            return Listed(weights @ x / weights.sum())

    fit = vs.fit(vs.Mixture(Listed(scales=[3.0, 1.0])), X, 1)
    assert fit.log_likelihood == pytest.approx(stats.norm.logpdf(X, X.mean(0), 3).sum())
