"""Large batches of factorisations end, with NumPy's answers, however many run at once."""

import jax
import numpy as np
import pytest
from jax.scipy.linalg import solve_triangular

from vidstate.inference.runtime.jax_calls import precision

FACTORISATIONS = {
    "cholesky": lambda xp, a: xp.linalg.cholesky(a),
    "eigh": lambda xp, a: xp.linalg.eigvalsh(a),
    "lu": lambda xp, a: xp.linalg.inv(a),
    "qr": lambda xp, a: abs(xp.linalg.qr(a)[0]),
    "svd": lambda xp, a: xp.linalg.svd(a, compute_uv=False),
    "triangular": lambda xp, a: np.linalg.solve(np.tril(a), a) if xp is np else solve_triangular(a, a, lower=True),
}


@pytest.mark.parametrize("factorise", FACTORISATIONS.values(), ids=FACTORISATIONS)
def test_several_batches_in_one_program(factorise):
    roots = np.random.default_rng(0).normal(size=(4, 3, 401, 10, 20))
    batches = list(roots @ roots.swapaxes(-1, -2))
    together = jax.jit(lambda batches: [factorise(jax.numpy, batch) for batch in batches])
    with precision():
        for _ in range(5):
            found = np.array(together(batches))
    np.testing.assert_allclose(found, factorise(np, np.array(batches)), atol=1e-9)


def test_a_program_of_symbolic_shapes_still_exports():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 2, 2"), np.float32)
    exported = jax.export.export(jax.jit(jax.numpy.linalg.cholesky))(shape)
    np.testing.assert_allclose(exported.call(np.float32([4 * np.eye(2)])), [2 * np.eye(2)])
