import jax
import numpy as np
import pytest
from scipy import special

from vidstate.models.emissions.log_gamma import log_gamma


@pytest.mark.parametrize(("double", "tolerance"), [(True, 1e-14), (False, 5e-6)])
def test_it_and_two_derivatives_are_scipy_s(double, tolerance):
    x = np.r_[np.geomspace(1e-15, 1e15, 301), np.arange(1, 30) / 2]
    with jax.enable_x64(double):
        found = [jax.jit(jax.vmap(f))(x.copy()) for f in (log_gamma, jax.grad(log_gamma), jax.hessian(log_gamma))]
    expected = [special.gammaln(x), special.digamma(x), special.polygamma(1, x)]
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
