"""Machines that lack something: a writable folder, memory, JAX's threads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vidstate as vs

pytestmark = pytest.mark.slow

SOLVE = """
import vidstate as vs
print(vs.marginals(vs.MRF([[0, 1], [0, 0]], [vs.Pairwise([[0, 1]], 1, vs.potts(2))]), vs.LoopyBP())[1, 0])
"""
FORKED = """
import multiprocessing, numpy as np, vidstate as vs
arguments = vs.Mixture(vs.Gaussian()), np.arange(9.0), 1
vs.fit(*arguments)
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply(vs.fit, arguments)
"""


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300, **options)


def test_a_read_only_install_solves_and_a_writable_one_notices_an_inlined_edit(tmp_path):
    package = shutil.copytree(Path(vs.__file__).parent, tmp_path / "vidstate", ignore=shutil.ignore_patterns("__py*"))
    blocked, kernels = package / "inference/mrf/__pycache__", package / "inference/mrf/simd_math.py"
    kept = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    options = {"cwd": tmp_path, "env": kept | {"HOME": str(kernels)}}  # even root can make no folder in a file
    exact = (1 + np.exp(-2)) / (1 + np.exp(-1)) ** 2

    def is_exact():
        done = python(SOLVE, **options)
        assert done.returncode == 0, done.stderr
        return np.isclose(float(done.stdout), exact)

    blocked.touch()
    assert is_exact()
    blocked.unlink()
    assert is_exact() and list(blocked.glob("*.nbi"))
    kernels.write_text(kernels.read_text().replace("HIGHEST_COST = 100.0", "HIGHEST_COST = 0.5"))
    assert not is_exact()


def test_too_little_memory_is_one_line_with_a_remedy(cli, program, tmp_path):
    np.savetxt(tmp_path / "long.csv", np.random.default_rng(0).normal(size=200_000), header="x", comments="")
    options = "-m", "gaussian:semi-markov", "--orders", 400, "--restarts", 1, "--max-iterations", 1
    done = cli("sweep", tmp_path / "long.csv", "-o", tmp_path, *options, under=[program("prlimit"), f"--as={16 << 30}"])
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "not enough memory" in line and "fewer states" in line


def test_a_fit_in_a_forked_child_says_to_spawn():
    assert 'start workers with "spawn"' in python(FORKED).stderr.splitlines()[-1]
