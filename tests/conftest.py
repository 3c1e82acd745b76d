"""Fixtures for what lies outside the checkout: the evaluation data, the installed command and a browser."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
QUICK_COMPILATION = (
    "cpu_use_fusion_emitters=false",
    "cpu_parallel_codegen_split_count=1",
    "backend_optimization_level=1",
    "llvm_disable_expensive_passes=true",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Most of the suite's time is compilation. Workers and commands inherit these settings, and share one cache."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with Ctrl-C ignored
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile its imports again
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ.update(JAX_COMPILATION_CACHE_DIR=cache.name, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its spare threads spin, on the other worker's core
    if version("jaxlib").startswith("0.10."):
        os.environ.setdefault("XLA_FLAGS", " ".join(f"--xla_{flag}" for flag in QUICK_COMPILATION))


def require(found, what):
    """Skip a test for want of something, except in CI, where everything must run."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is absent")
    return found


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the evaluation data")
    return folder


@pytest.fixture(scope="session")
def program():
    """program("chromium") is the path of a program that a test needs."""
    return lambda name: require(shutil.which(name), name)


@pytest.fixture(scope="session")
def cli():
    """cli("sweep", path, "-o", folder) runs the command in a new process, perhaps `under` another."""

    def run(*arguments, under=(), **options):
        command = [*under, sys.executable, "-m", "vidstate", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)

    return run


@pytest.fixture
def open_page(program):
    """open_page(path) shows a report in an offline browser. A script error or a network request fails the test."""
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        def show(path):
            page = browser.new_context(offline=True).new_page()
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
            page.goto(Path(path).resolve().as_uri())
            return page

        yield show
        browser.close()
    assert not faults
