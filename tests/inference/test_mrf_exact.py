"""Variable elimination, gradients on graphs with loops, and learnt weights."""

import itertools

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from jax import Array
from numpyro.distributions import constraints
from scipy.special import logsumexp

import vidstate as vs
from experiments.modelling.mrf_problems import read_marginals
from tests.inference.mrf_oracle import exact_marginals, loopy_edges, random_mrf, tree_edges
from vidstate.inference.mrf import elimination_order

DIFFER = np.where(np.eye(2), np.inf, 0)


@pytest.fixture
def unaffordable(monkeypatch):
    monkeypatch.setattr(elimination_order, "LARGEST_TABLE", 4)


@pytest.mark.parametrize("per_edge", [False, True])
@pytest.mark.parametrize("make_edges", [tree_edges, loopy_edges, lambda random, count: loopy_edges(random, count)[:4]])
def test_the_defaults_agree_with_enumeration(make_edges, per_edge):
    for seed in range(8):
        mrf = random_mrf(seed, make_edges, per_edge, n_nodes=7 - seed % 3, n_labels=2 + seed % 3)
        energies = mrf.energy(np.moveaxis(np.indices((mrf.n_labels,) * mrf.n_nodes), 0, -1))
        expected, log_z = exact_marginals(energies)
        np.testing.assert_allclose(vs.marginals(mrf), expected, atol=1e-12)
        assert vs.log_partition(mrf) == pytest.approx(log_z, abs=1e-10)
        solution = vs.solve(mrf)
        assert (solution.energy, solution.lower_bound) == pytest.approx((energies.min(),) * 2)
        assert solution.status == "converged"


def test_a_long_ladder_is_exact_by_its_transfer_matrix():
    rungs, table = 20_000, 0.8 * vs.potts(2)
    states = np.array(list(itertools.product(range(2), repeat=2)))
    own = 0.3 * states.sum(axis=1) + table[states[:, 0], states[:, 1]]
    moves = np.exp(-table[states[:, None], states].sum(axis=2) - own)
    growth = np.log(np.linalg.eigvals(moves).real.max())
    lengths = [vs.MRF(np.tile([0, 0.3], (2 * n, 1)), vs.Pairwise(vs.grid_edges(n, 2), 1, table)) for n in (100, rungs)]
    assert np.diff(list(map(vs.log_partition, lengths))) == pytest.approx((rungs - 100) * growth, rel=1e-10)


@pytest.mark.parametrize("name", ["Grids_12", "Segmentation_11"])
def test_competition_problems_get_their_published_marginals(shared_data, name):
    mrf = vs.read_uai(shared_data / "mrf" / f"{name}.uai.gz")
    exact = read_marginals(shared_data / "mrf" / f"{name}.uai.MAR", mrf.unary.shape)
    np.testing.assert_allclose(vs.marginals(mrf), exact, atol=1e-5)


def test_no_allowed_labelling():
    triangle = vs.MRF(np.zeros((3, 2)), vs.Pairwise([[0, 1], [1, 2], [0, 2]], 1, DIFFER))
    with pytest.raises(ValueError, match="every labelling is forbidden"):
        vs.marginals(triangle)
    assert (vs.log_partition(triangle), vs.solve(triangle).status) == (-np.inf, "infeasible")


def test_what_is_unaffordable_is_approximated(unaffordable):
    mrf = random_mrf(0, loopy_edges)
    np.testing.assert_array_equal(vs.marginals(mrf), vs.marginals(mrf, vs.TreeReweightedBP()))
    with pytest.warns(UserWarning, match="no allowed labelling"):
        vs.marginals(vs.MRF(np.zeros((3, 2)), vs.Pairwise([[0, 1], [1, 2], [0, 2]], 1, DIFFER)))


@pytest.mark.parametrize("solver", [None, vs.LoopyBP(), vs.TreeReweightedBP()], ids=["exact", "loopy", "reweighted"])
def test_gradients_on_a_grid_match_finite_differences(solver):
    def results(at):
        mrf = vs.MRF(np.tile([0, 1], (25, 1)) * at[0], vs.Pairwise(vs.grid_edges(5, 5), at[1], vs.potts(2)))
        return vs.log_partition(mrf, solver), vs.marginals(mrf, solver)[7, 0]

    at = np.array([0.3, 0.3])
    expected = np.transpose([np.subtract(results(at + h), results(at - h)) / 2e-3 for h in 1e-3 * np.eye(2)])
    np.testing.assert_allclose(jax.jit(jax.jacrev(results))(at), expected, rtol=2e-3)


def test_exact_gradients_of_a_batch_with_forbidden_pairs():
    one = random_mrf(1, loopy_edges, per_edge=True)
    (own, shared), batch = one.pairwise, np.stack([one.unary, 2 * one.unary])

    def result(at):
        terms = [
            vs.Pairwise(own.edges, at[0] * own.weights, own.table),
            vs.Pairwise(shared.edges, 1, at[1] * shared.table),
        ]
        return vs.marginals(vs.MRF(batch, terms))[:, 2, 0].sum() + vs.log_partition(vs.MRF(batch, terms)).sum()

    at = np.array([0.7, 0.4])
    with jax.enable_x64():
        found = jax.jit(jax.grad(result))(at)
    np.testing.assert_allclose(found, [(result(at + h) - result(at - h)) / 2e-6 for h in 1e-6 * np.eye(2)], rtol=1e-6)


class Ising(vs.RandomField):
    bias: Array = vs.param(constraints.real)
    couplings: Array = vs.param(constraints.positive, shape=(2,))

    def mrf(self, example):
        down, across = np.split(vs.grid_edges(3, 3), 2)
        unary = self.bias * np.outer(np.ones(9) if example is None else example, [0, 1])
        terms = [
            vs.Pairwise(down, self.couplings[0], vs.potts(2)),
            vs.Pairwise(across, self.couplings[1], np.tri(2, k=-1)),
        ]
        return vs.MRF(unary, terms)


TRUTH, EVERY = Ising(0.4, [0.9, 0.5]), np.array(list(itertools.product(range(2), repeat=9)))


def log_probabilities(field, example=None):
    energies = field.mrf(example).energy(EVERY)
    return -energies - logsumexp(-energies)


def drawn(count, example=None, seed=0):
    return np.random.default_rng(seed).choice(len(EVERY), count, p=np.exp(log_probabilities(TRUTH, example)))


def assert_true(field, within):
    np.testing.assert_allclose([field.bias, *field.couplings], [0.4, 0.9, 0.5], atol=within)


def test_weights_fitted_to_samples_recover_the_truth_and_can_be_saved(tmp_path):
    samples = drawn(5000)
    fit = vs.fit(Ising(), EVERY[samples])
    assert_true(fit.model, within=0.05)
    assert fit.log_likelihood == pytest.approx(log_probabilities(fit.model)[samples].sum())
    assert (fit.status, fit.n_parameters, fit.notes) == ("converged", 3, ()) and "couplings: [0." in str(fit)
    vs.save(fit, tmp_path / "fit.vidstate")
    loaded = vs.load(tmp_path / "fit.vidstate", emissions=[Ising]).model
    np.testing.assert_array_equal(vs.marginals(loaded.mrf(None)), vs.marginals(fit.model.mrf(None)))


def test_unlabelled_nodes_are_summed_out():
    examples = list(np.random.default_rng(0).normal(0, 2, (6, 9)))
    labels = [EVERY[drawn(40, example, seed)] for seed, example in enumerate(examples)]
    for each in labels:
        each[::2, 4] = -1
    fit = vs.fit(Ising(), examples, labels=labels)

    def likelihood(field):
        fits = (
            (log_probabilities(field, x), (own[:, None] < 0) | (own[:, None] == EVERY))
            for x, own in zip(examples, labels, strict=True)
        )
        return sum(logsumexp(each, b=agrees.all(axis=2), axis=1).sum() for each, agrees in fits)

    assert fit.log_likelihood == pytest.approx(likelihood(fit.model))
    for name, step in (("bias", 0.01), ("couplings", [0.01, 0]), ("couplings", [0, 0.01])):
        nearby = (fit.model.with_values({name: getattr(fit.model, name) + sign * np.array(step)}) for sign in (1, -1))
        assert max(map(likelihood, nearby)) < fit.log_likelihood


def test_the_pseudo_likelihood_recovers_the_truth_too_with_some_labels_hidden(unaffordable):
    labels = EVERY[drawn(20_000)]
    fit = vs.fit(Ising(), np.ma.array(labels, mask=np.random.default_rng(0).random(labels.shape) < 0.3))
    assert_true(fit.model, within=0.06)
    assert "pseudo-likelihood" in str(fit)


def test_fixed_weights_and_priors():
    field = Ising(couplings=[0.9, 0.5], fixed="couplings", priors={"bias": dist.Uniform(-2.0, -1.0)})
    fit = vs.fit(field, EVERY[drawn(50)])
    assert list(fit.model.couplings) == [0.9, 0.5] and fit.n_parameters == 1
    assert fit.model.bias == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vs.fit(Ising(), EVERY[:, :8]), "need 9 numbers"),
        (lambda: vs.fit(Ising(), 2 * EVERY), "from 0 to 1"),
        (lambda: vs.fit(Ising(), -np.ones(9)), "no node has a label"),
        (lambda: vs.fit(Ising(), [np.ones(9)] * 2, labels=[EVERY]), "list of 2 examples"),
        (lambda: vs.fit(Ising(couplings=[1, -1]), EVERY), "outside its constraint"),
        (lambda: vs.fit(Ising(), EVERY, order=2), "takes only"),
        (lambda: Ising(fixed="weight"), "no weight `weight`"),
    ],
)
def test_bad_fits_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
