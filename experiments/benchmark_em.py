"""EM beside hmmlearn, dynamax and scikit-learn: the same data, start and number of iterations, compilation excluded.

./run --benchmark python -m experiments.benchmark_em
"""

import warnings
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import DiagonalGaussianHMM
from hmmlearn.hmm import GaussianHMM
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import vidstate as vs
from experiments.timing import best_times

STATES, ITERATIONS = 10, 30
AGREEMENT = 1e-3  # relative; dynamax works in single precision and has weak priors
Contenders = dict[str, Callable[[], float]]


def chain_contenders(rng: np.random.Generator, rows: int = 17_280, columns: int = 8) -> Contenders:
    initial, transitions = np.full(STATES, 1 / STATES), 0.1 / STATES + 0.9 * np.eye(STATES)
    means, scales = 1.5 * rng.normal(size=(STATES, columns)), np.ones((STATES, columns))
    _, x = vs.sample(vs.HMM(vs.Gaussian(means, scales), initial, transitions), rows)
    means += 0.5 * rng.normal(size=means.shape)
    start = vs.HMM(vs.Gaussian(means, scales), initial, transitions)

    def hmmlearn() -> float:
        model = GaussianHMM(STATES, n_iter=ITERATIONS, tol=-np.inf, init_params="", implementation="scaling")
        model.startprob_, model.transmat_, model.means_, model.covars_ = initial, transitions, means.copy(), scales
        return model.fit(x).monitor_.history[-1]

    peer = DiagonalGaussianHMM(STATES, columns)
    parameters, properties = peer.initialize(
        initial_probs=jnp.array(initial),
        transition_matrix=jnp.array(transitions),
        emission_means=jnp.array(means),
        emission_scale_diags=jnp.array(scales),
    )

    @jax.jit
    def dynamax(x: jax.Array) -> jax.Array:
        fitted, _ = peer.fit_em(parameters, properties, x, num_iters=ITERATIONS, verbose=False)
        return peer.marginal_log_prob(fitted, x)

    return {
        "vidstate": lambda: vs.fit(start, x, max_iterations=ITERATIONS, tolerance=0).log_likelihood,
        "hmmlearn (scaling)": hmmlearn,
        "dynamax (jitted)": lambda: float(dynamax(x)),
    }


def mixture_contenders(rng: np.random.Generator, rows: int = 100_000, columns: int = 7) -> Contenders:
    weights, means = np.full(STATES, 1 / STATES), 2 * rng.normal(size=(STATES, columns))
    x = means[rng.integers(STATES, size=rows)] + rng.normal(size=(rows, columns))
    means += 0.5 * rng.normal(size=means.shape)
    identities = np.tile(np.eye(columns), (STATES, 1, 1))
    start = vs.Mixture(vs.FullGaussian(means, identities), weights)

    def scikit_learn() -> float:
        given = {"weights_init": weights, "means_init": means, "precisions_init": identities}
        model = GaussianMixture(STATES, tol=0, max_iter=ITERATIONS, init_params="random_from_data", **given)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(x).lower_bound_ * rows

    return {
        "vidstate": lambda: vs.fit(start, x, max_iterations=ITERATIONS, tolerance=0).log_likelihood,
        "scikit-learn": scikit_learn,
    }


def main() -> None:
    rng = np.random.default_rng(0)
    print("| work | peer | peer, s | vidstate, s | ratio |\n|---|---|---|---|---|")
    for work, contenders in (
        ("MOHMM, 17,280 rows × 8 columns", chain_contenders(rng)),
        ("full-covariance mixture, 100,000 × 7", mixture_contenders(rng)),
    ):
        results = best_times(contenders, repeats=3)
        own_seconds, own_answer = results.pop("vidstate")
        for peer, (seconds, answer) in results.items():
            if abs(answer / own_answer - 1) > AGREEMENT:
                raise SystemExit(f"{peer} ends at a log-likelihood of {answer:.1f}, and vidstate at {own_answer:.1f}")
            print(f"| {work} | {peer} | {seconds:.2f} | {own_seconds:.2f} | {seconds / own_seconds:.1f}× |")


if __name__ == "__main__":
    main()
