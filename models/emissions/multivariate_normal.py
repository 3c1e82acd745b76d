"""The multivariate normal on rows with missing cells."""

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array
from jax.scipy.linalg import solve_triangular

from vidstate.models.emissions.log_gamma import log_gamma
from vidstate.models.emissions.rows import Gaps, Rows

LOG_TWO_PI = 1.8378770664093453
ELLIPTICAL = (dist.MultivariateNormal, dist.LowRankMultivariateNormal, dist.MultivariateStudentT)


def whitening(covariance: Array) -> tuple[Array, Array]:
    """Lower triangular W with WᵀW the inverse of the covariance, and each column's log-variance given those before."""
    factor = jnp.linalg.cholesky(covariance)
    return solve_triangular(factor, jnp.eye(len(factor)), lower=True), 2 * jnp.log(jnp.diag(factor))


def pattern_whitening(covariance: Array, patterns: Array) -> tuple[Array, Array]:
    """`whitening` of the observed block, for each pattern. Rows and columns of missing cells are zero."""
    both = patterns[:, :, None] & patterns[:, None, :]
    whiten, log_variances = jax.vmap(whitening)(jnp.where(both, covariance, jnp.eye(len(covariance))))
    return whiten * both, log_variances


def each_row(matrices: Array, gaps: Gaps, vectors: Array) -> Array:
    """Each row's vector multiplied by the matrix of its pattern."""
    return ((matrices if gaps.of_row is None else matrices[gaps.of_row]) * vectors[:, None, :]).sum(-1)


def normal_cell_densities(mean: Array, covariance: Array, rows: Rows) -> Array:
    """(rows, columns): each observed cell's log-density given those to its left, which sum to the exact marginal."""
    deviations = jnp.where(rows.observed, rows.x - mean, 0)
    gaps = rows.gaps

    def whole() -> Array:
        whiten, log_variances = whitening(covariance)
        return jnp.matmul(deviations, whiten.T, precision="highest") ** 2 + log_variances

    def by_pattern(gaps: Gaps) -> Array:
        whiten, log_variances = pattern_whitening(covariance, gaps.patterns)
        squares = each_row(whiten, gaps, deviations) ** 2
        return squares + (log_variances if gaps.of_row is None else log_variances[gaps.of_row])

    if gaps is None:
        misfit = whole()
    elif gaps.of_row is None:  # traced data, which usually turn out to be complete
        partial = (gaps.patterns.any(-1) & ~gaps.patterns.all(-1)).any()
        misfit = jax.lax.cond(partial, lambda: by_pattern(gaps), whole)
    else:
        misfit = by_pattern(gaps)
    return jnp.where(rows.observed, -(misfit + LOG_TWO_PI) / 2, 0)


def marginal_log_density(distribution: dist.Distribution, x: Array) -> Array:
    """The log-density of one row's observed cells, under a distribution that is `ELLIPTICAL`."""
    observed, factor = ~jnp.isnan(x), distribution.scale_tril
    (whiten,), log_variances = pattern_whitening(factor @ factor.T, observed[None])
    distance, count = ((whiten @ jnp.where(observed, x - distribution.loc, 0)) ** 2).sum(), observed.sum()
    if not isinstance(distribution, dist.MultivariateStudentT):
        return -(distance + log_variances.sum() + count * LOG_TWO_PI) / 2
    return student_log_density(distance, count, distribution.df) - log_variances.sum() / 2


def student_log_density(distance: Array, dimensions: Array | int, df: Array) -> Array:
    """Of a standard t, at a squared distance from its centre."""
    constant = log_gamma((df + dimensions) / 2) - log_gamma(df / 2) - dimensions / 2 * jnp.log(df * jnp.pi)
    return constant - (df + dimensions) / 2 * jnp.log1p(distance / df)


def normal_moments(rows: Rows, mean: Array, covariance: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance, with missing cells distributed as the current parameters say.

    `weights` sum to 1, and are zero on rows with no observed cell.
    """
    deviations = jnp.where(rows.observed, rows.x - mean, 0)
    unexplained: Array | float = 0.0
    if (gaps := rows.gaps) is not None:
        whiten, _ = pattern_whitening(covariance, gaps.patterns)
        regression = covariance @ whiten.mT @ whiten
        deviations = jnp.where(rows.observed, deviations, each_row(regression, gaps, deviations))
        shares = weights if gaps.of_row is None else jax.ops.segment_sum(weights, gaps.of_row, len(gaps.patterns))
        both_missing = ~gaps.patterns[:, :, None] & ~gaps.patterns[:, None, :]
        unexplained = jnp.tensordot(shares, both_missing * (covariance - regression @ covariance), 1)
    shift = weights @ deviations
    centred = deviations - shift
    return mean + shift, (centred.T * weights) @ centred + unexplained
