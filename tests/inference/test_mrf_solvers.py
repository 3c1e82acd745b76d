import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.inference.mrf_oracle import all_energies, exact_marginals, loopy_edges, random_mrf, tree_edges
from vidstate.inference.mrf.bp import LoopyBP, TreeReweightedBP
from vidstate.inference.mrf.graph import forest_shares
from vidstate.inference.mrf.marginals import log_partition, marginals
from vidstate.inference.mrf.solving import solve
from vidstate.inference.mrf.trws import TRWS
from vidstate.models.mrf import MRF, Pairwise
from vidstate.models.mrf_terms import grid_edges, potts, truncated
from vidstate.models.papers.track_energy import track_mrf

SOLVERS = [TRWS(polish=False), LoopyBP(), TreeReweightedBP()]
each_solver = pytest.mark.parametrize("solver", SOLVERS, ids=lambda solver: type(solver).__name__)
each_form = pytest.mark.parametrize("per_edge", [False, True], ids=["shared", "per-edge"])


@each_form
def test_every_solver_agrees_with_enumeration_on_trees(per_edge):
    for seed in range(12):
        mrf = random_mrf(seed, tree_edges, per_edge)
        energies = all_energies(mrf)
        expected, log_z = exact_marginals(energies)
        for solver in SOLVERS:
            solution = solve(mrf, solver)
            assert energies[tuple(solution.labels)] == pytest.approx(energies.min())
            assert solution.status == "converged"
            assert solution.lower_bound == (pytest.approx(energies.min()) if isinstance(solver, TRWS) else -np.inf)
        for solver in SOLVERS[1:]:
            np.testing.assert_allclose(marginals(mrf, solver), expected, atol=1e-7)
            assert log_partition(mrf, solver) == pytest.approx(log_z, abs=1e-6)


@pytest.mark.parametrize("n_labels", [1, 2, 4, 9, 14])
def test_banded_tables_and_any_number_of_labels_agree_with_enumeration(n_labels):
    """Entries far from the diagonal are skipped where that is safe, which a negative weight is not."""
    random = np.random.default_rng(n_labels)
    lopsided = np.where(np.tri(n_labels, k=5) > np.tri(n_labels), random.random((n_labels, n_labels)), 1)
    for tables, weights in (
        ([potts(n_labels)], [2, 0.5]),
        ([truncated(n_labels, 26, power=2)], [0.1, 0.2]),
        ([potts(n_labels), lopsided], [3, 1]),
        ([truncated(n_labels, 3)], [1, -1]),
        ([random.normal(size=(2, n_labels, n_labels))], [1, 300]),
    ):
        mrf = MRF(2 * random.normal(size=(3, n_labels)), [Pairwise([[0, 1], [2, 1]], weights, t) for t in tables])
        energies = mrf.energy(np.indices((n_labels,) * 3).transpose(1, 2, 3, 0))
        assert solve(mrf, SOLVERS[0]).lower_bound == pytest.approx(energies.min())
        assert [solve(mrf, solver).energy for solver in SOLVERS] == pytest.approx([energies.min()] * 3)
        np.testing.assert_allclose(marginals(mrf, LoopyBP(damping=0)), exact_marginals(energies)[0], atol=1e-12)


@each_form
def test_traced_and_compiled_propagation_agree_before_they_settle(per_edge):
    one, solver = random_mrf(0, loopy_edges, per_edge, n_nodes=20), TreeReweightedBP(5, tolerance=0)

    def results(unary):
        return marginals(MRF(unary, one.pairwise), solver), log_partition(MRF(unary, one.pairwise), solver)

    batch = np.stack([one.unary, 2 * one.unary])
    with jax.enable_x64():
        traced = jax.jit(results)(batch)
    for found, expected in zip(traced, results(batch), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-11)


def test_threads_change_no_marginal(monkeypatch):
    mrf, solver = random_mrf(0, loopy_edges, n_nodes=40), LoopyBP(10, tolerance=0)
    alone = marginals(mrf, solver)
    monkeypatch.setattr("vidstate.inference.mrf.bp_kernels.LEAST_FOR_A_THREAD", 1)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    np.testing.assert_array_equal(marginals(mrf, solver), alone)


@each_form
def test_on_loopy_graphs_the_bound_rises_below_the_optimum_and_the_energy_is_true(per_edge):
    open_gaps = 0
    for seed in range(25):
        mrf = random_mrf(seed, loopy_edges, per_edge)
        energies = all_energies(mrf)
        plain, polished = solve(mrf, TRWS(40, tolerance=0, polish=False)), solve(mrf, TRWS())
        bounds = plain.trace[:, 1]
        assert len(bounds) == 40
        assert np.diff(bounds).min() > -1e-9
        assert bounds.max() <= energies.min() + 1e-9
        for solution in (plain, polished, solve(mrf, LoopyBP(20))):
            assert solution.energy == pytest.approx(energies[tuple(solution.labels)])
        assert polished.energy == pytest.approx(energies.min())
        open_gaps += polished.status != "converged"
    assert open_gaps > 0


@each_form
def test_the_bound_on_ln_z_holds_at_every_iteration(per_edge):
    for seed in range(8):
        mrf = random_mrf(seed, loopy_edges, per_edge)
        _, log_z = exact_marginals(all_energies(mrf))
        bounds = [log_partition(mrf, TreeReweightedBP(count, tolerance=0)) for count in (1, 3, 10, 200)]
        assert min(bounds) >= log_z - 1e-9
        assert bounds[-1] <= min(bounds) + 1e-6


def test_the_shares_of_a_complete_graph_are_those_of_forests():
    """No set of k nodes may hold more than k - 1 edges' worth."""
    first, second = np.triu_indices(60, 1)
    shares = forest_shares(60, first, second)
    assert shares.min() > 0
    assert all(shares[second < size].sum() <= size - 1 + 1e-9 for size in range(2, 61))


@each_solver
def test_ties_are_broken_consistently(solver):
    for seed in range(5):
        edges = tree_edges(np.random.default_rng(seed), 2 + 5 * seed)
        solution = solve(MRF(np.zeros((len(edges) + 1, 2)), [Pairwise(edges, 1, np.eye(2))]), solver)
        assert solution.energy == 0
        assert np.all(solution.labels[edges[:, 0]] != solution.labels[edges[:, 1]])


@each_solver
def test_no_pairwise_terms(solver):
    for terms in ([], [Pairwise([], [], np.eye(2))]):
        solution = solve(MRF([[2, 1], [0, 3]], terms), solver)
        assert (solution.labels.tolist(), solution.energy) == ([1, 0], 1)
        assert log_partition(MRF([[2, 1], [0, 3]], terms)) == pytest.approx(np.log(np.exp([-1, -2, -4, -5]).sum()))


def test_large_costs_do_not_underflow():
    mrf = MRF([[1000, 1001], [1000, 1000]], [Pairwise([[0, 1]], [1], potts(2))])
    found = marginals(mrf, LoopyBP())
    assert found.dtype == np.float64
    np.testing.assert_allclose(found[:, 0], [0.7311, 0.6068], atol=1e-4)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e7)])
def test_units_do_not_matter_to_trws(scale, offset):
    unary, edges = np.random.default_rng(0).random((400, 5)), grid_edges(20, 20)
    expected = solve(MRF(unary, [Pairwise(edges, 0.2, truncated(5, 2))]))
    found = solve(MRF(scale * unary + offset, [Pairwise(edges, 0.2 * scale, truncated(5, 2))]))
    np.testing.assert_array_equal(found.labels, expected.labels)


def test_hard_constraints_are_met_or_reported():
    differ = np.where(np.eye(3), np.inf, 0)
    wheel = [[0, rim] for rim in range(1, 7)] + [[rim, rim % 6 + 1] for rim in range(1, 7)]
    assert solve(MRF(np.zeros((7, 3)), [Pairwise(wheel, 1, differ)])).energy == 0
    solution = solve(MRF(np.zeros((7, 3)), [Pairwise([*wheel, [1, 3]], 1, differ)]))
    assert (solution.energy, solution.status) == (np.inf, "infeasible")
    assert solve(MRF(np.zeros((7, 3)), [Pairwise([*wheel, [1, 3]], [1] * 12 + [0], differ)])).energy == 0


@each_form
def test_a_batch_gives_each_problem_its_own_result(per_edge):
    one = random_mrf(0, loopy_edges, per_edge)
    random, (varied, fixed) = np.random.default_rng(1), one.pairwise
    unary, weights = random.normal(size=(3, 6, 3)), random.random((3, len(varied.edges)))

    def build(unary, weights):
        return MRF(unary, [Pairwise(varied.edges, weights, varied.table), fixed])

    solver = TreeReweightedBP(20, tolerance=0)
    solutions, found = solve(build(unary, weights)), marginals(build(unary, weights), solver)
    for index in range(3):
        member = build(unary[index], weights[index])
        np.testing.assert_array_equal(solutions.labels[index], solve(member).labels)
        np.testing.assert_allclose(found[index], marginals(member, solver), atol=1e-12)


def test_gradients_match_finite_differences_of_enumeration():
    random = np.random.default_rng(0)
    edges, unary, table = tree_edges(random, 5), random.normal(size=(5, 3)), random.normal(size=(3, 3))
    unary[1, 2] = np.inf

    def build(scales):
        return MRF(unary + scales[0] * np.eye(5, 3), [Pairwise(edges, scales[1], table + scales[2] * np.eye(3))])

    def exact(scales):
        return exact_marginals(all_energies(build(scales)))[0][0, 0]

    at = np.array([0.3, 0.8, 0.5])
    found = jax.jit(jax.grad(lambda scales: marginals(build(scales), LoopyBP(40))[0, 0]))(at)
    np.testing.assert_allclose(found, [(exact(at + h) - exact(at - h)) / 2e-5 for h in 1e-5 * np.eye(3)], atol=1e-4)


def test_solve_works_under_jit_and_vmap():
    unary, terms = np.random.default_rng(0).normal(size=(3, 9, 3)), [Pairwise(grid_edges(3, 3), 0.5, potts(3))]
    traced = jax.jit(jax.vmap(lambda costs: solve(MRF(costs, terms))))(jnp.asarray(unary))
    expected = solve(MRF(unary, terms))
    np.testing.assert_array_equal(traced.labels, expected.labels)
    np.testing.assert_allclose(traced.energy, expected.energy, rtol=1e-5)
    np.testing.assert_array_equal(jax.jit(solve)(MRF(unary, terms)).labels, expected.labels)
    np.testing.assert_array_equal(solve(jax.device_put(MRF(unary, terms))).labels, expected.labels)


def test_unsettled_marginals_warn():
    with pytest.warns(UserWarning, match="still change"):
        marginals(random_mrf(0, loopy_edges), LoopyBP(2))


def test_occlusion_orders_and_separates_tracks():
    """Track 1 hides 0 and is hidden by 2, which moves as 0 does."""
    edges, similarity = [[0, 1], [1, 2], [0, 2]], [0, 0, 0.6]
    assert solve(track_mrf(edges, similarity, [1, 1, 0], 3)).labels.tolist() == [0, 1, 2]
    back, middle, front = solve(track_mrf(edges, similarity, [0, 0, 0], 3)).labels
    assert back == front != middle


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mrf: marginals(mrf, TRWS()), "LoopyBP"),
        (lambda mrf: solve(mrf, TRWS), "expected a solver"),
        (lambda mrf: solve(mrf.unary), "expected an MRF"),
        (lambda mrf: TRWS(max_iterations=0), "max_iterations"),
        (lambda mrf: LoopyBP(damping=1), "damping"),
        (lambda mrf: jax.jit(marginals)(mrf), "edges cannot be traced"),
    ],
)
def test_misuse_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_mrf(0, tree_edges))
