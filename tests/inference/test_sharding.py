"""Several CPU devices stand in for several accelerators. Their number is fixed when JAX starts, hence a new process."""

import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import vidstate as vs
from tests.conftest import ROOT
from tests.examples import KNOWN, X
from vidstate.inference.em import sharing

pytestmark = pytest.mark.slow


def results():
    """Neither the 8 restarts nor the 4 × 2 runs divide among three devices, and one data set spans two."""
    fits = [
        vs.fit(vs.HMM(vs.Gaussian()), X, 3),
        *vs.fit_many(vs.HMM(vs.Gaussian()), [X, X[::-1] * 2, X[:550] * 3, X[50:] * 4], 3, restarts=2),
    ]
    return [[fit.log_likelihood, fit.agreeing, len(fit.trace), *np.sort(fit.model.emission.mean, None)] for fit in fits]


def report():
    used, sharded = set(), sharing._sharded

    def watched(mesh, runs, limits, work):
        advanced = sharded(mesh, runs, limits, work)
        own_data = work.batches.rows.x.addressable_shards[0].data
        used.add((len(advanced.objective.devices()), len(own_data)))
        return advanced

    sharing._sharded = watched
    batch = jax.device_put(X.reshape(6, 100, 2), NamedSharding(Mesh(np.array(jax.devices()), "b"), PartitionSpec("b")))
    scores = jax.jit(jax.vmap(vs.log_likelihood, (None, 0)))(KNOWN, batch)
    print(json.dumps([results(), sorted(used), scores.tolist(), len(scores.devices())]))


def test_restarts_and_batches_shard_across_devices():
    command = [sys.executable, "-c", "from tests.inference.test_sharding import report; report()"]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    fits, used, scores, devices = json.loads(subprocess.check_output(command, env=environment, cwd=ROOT))
    assert used == [[3, 1], [3, 2]]  # the devices at work, and the data sets that each holds
    np.testing.assert_allclose(fits, results(), rtol=1e-9)
    assert devices == 3
    np.testing.assert_allclose(scores, [vs.log_likelihood(KNOWN, part) for part in X.reshape(6, 100, 2)], rtol=1e-5)
