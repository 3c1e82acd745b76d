"""Each library's EM from a problem's start, as a call that returns the log-likelihood reached.

Libraries are imported on use, so that a new process pays only for its own.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from experiments.benchmarks.problems import Problem

Fitter = Callable[[], float]


def vidstate_em(start: Any, data: Any, iterations: int, **options: Any) -> Fitter:
    import vidstate as vs

    def fit() -> float:
        with warnings.catch_warnings(action="ignore", category=vs.FitWarning):
            return vs.fit(start, data, max_iterations=iterations, tolerance=0, **options).log_likelihood

    return fit


def vidstate_chain(problem: Problem, iterations: int, lengths: Sequence[int] | None = None) -> Fitter:
    import vidstate as vs

    start = vs.HMM(vs.Gaussian(problem.means, np.ones_like(problem.means)), problem.uniform, problem.transitions)
    data = problem.x if lengths is None else np.split(problem.x, np.cumsum(lengths)[:-1])
    return vidstate_em(start, data, iterations)


def hmmlearn_chain(problem: Problem, iterations: int, lengths: Sequence[int] | None = None) -> Fitter:
    from hmmlearn.hmm import GaussianHMM

    def fit() -> float:
        model = GaussianHMM(
            len(problem.means), n_iter=iterations, tol=-np.inf, init_params="", implementation="scaling"
        )
        model.startprob_, model.transmat_ = problem.uniform, problem.transitions
        model.means_, model.covars_ = problem.means.copy(), np.ones_like(problem.means)
        return model.fit(problem.x, lengths).monitor_.history[-1]

    return fit


def dynamax_chain(problem: Problem, iterations: int, sequences: int = 1) -> Fitter:
    import jax
    import jax.numpy as jnp
    from dynamax.hidden_markov_model import DiagonalGaussianHMM

    model = DiagonalGaussianHMM(*problem.means.shape)
    start, properties = model.initialize(
        initial_probs=jnp.array(problem.uniform),
        transition_matrix=jnp.array(problem.transitions),
        emission_means=jnp.array(problem.means),
        emission_scale_diags=jnp.ones(problem.means.shape),
    )
    x = jnp.array(problem.x.reshape(sequences, -1, problem.x.shape[1]))

    @jax.jit
    def fit(x: jax.Array) -> jax.Array:
        fitted, trace = model.fit_em(start, properties, x, num_iters=iterations, verbose=False)
        return trace[-1] - model.log_prior(fitted)

    return lambda: float(fit(x))


def vidstate_mixture(problem: Problem, iterations: int) -> Fitter:
    import vidstate as vs

    start = vs.Mixture(vs.FullGaussian(problem.means, _identities(problem)), problem.uniform)
    return vidstate_em(start, problem.x, iterations)


def scikit_learn_mixture(problem: Problem, iterations: int) -> Fitter:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    def fit() -> float:
        model = GaussianMixture(len(problem.means), tol=0, max_iter=iterations, init_params="random_from_data")
        model.set_params(weights_init=problem.uniform, means_init=problem.means, precisions_init=_identities(problem))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(problem.x).lower_bound_ * len(problem.x)

    return fit


def _identities(problem: Problem) -> np.ndarray:
    states, columns = problem.means.shape
    return np.tile(np.eye(columns), (states, 1, 1))
