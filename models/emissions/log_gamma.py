"""The logarithm of the gamma function, for positive numbers.

JAX's own also takes negative ones, and it and its slope compile to several times as many kernels.
"""

import math
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

SHIFT = 10  # from here up, Stirling's series is exact to double precision
STIRLING = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156])


@jax.custom_jvp
@jax.jit
def log_gamma(x: Array) -> Array:
    inverse = 1 / (x + SHIFT)
    steps = math.prod((x + step) * inverse for step in range(SHIFT))
    series = _even_powers(STIRLING, inverse) * inverse + math.log(2 * math.pi) / 2 - SHIFT
    return (0.5 - x) * jnp.log(inverse) - jnp.log(steps) - x + series


@jax.jit
def _digamma(x: Array) -> Array:
    inverse = 1 / (x + SHIFT)
    series = _even_powers(STIRLING * np.arange(1, 2 * len(STIRLING), 2), inverse) * inverse**2
    return -jnp.log(inverse) - inverse / 2 - series - sum(1 / (x + step) for step in range(SHIFT))


log_gamma.defjvps(lambda change, _, x: change * _digamma(x))


def _even_powers(coefficients: np.ndarray, x: Array) -> Array:
    square = x**2
    return reduce(lambda total, term: total * square + term, coefficients[::-1].tolist())
