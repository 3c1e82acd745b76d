"""`vidstate activity` as a process among others: workers, a cluster, signals and a bare environment."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import distributed
import pandas as pd
import psutil
import pytest

from tests.shell.activity_runs import complaints, run
from tests.video.activities import yard
from vidstate.video.activities.workers import cluster

pytestmark = pytest.mark.slow

PATIENCE = 120  # seconds, on a busy machine


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Two recordings of one name, with too few events to need a mixture, and an empty file between them."""
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "empty.mp4").touch()
    first = yard.film(folder / "a" / "caméra.mp4", 12, yard.walker(3, 7))
    return first, folder / "empty.mp4", yard.film(folder / "b" / "caméra.mp4", 12, yard.walker(5, 10))


def assert_results(code, lines, output):
    (complaint,) = complaints(lines)
    assert code == 1
    assert "empty.mp4: the file is empty" in complaint
    for name, visit in ("caméra", (3, 7)), ("caméra-2", (5, 10)):
        yard.assert_spans(yard.active_spans(output / name / "segments.csv"), [visit])
        assert (output / name / "clips" / "segment-002.mp4").is_file()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def start(*arguments):
    command = [sys.executable, "-m", "vidstate", "activity", *map(str, arguments)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:  # so that a command that hangs fails its test, and is not waited for
            with suppress(psutil.NoSuchProcess):
                process.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_many_files_on_local_cores_in_an_ascii_locale_with_no_usable_cache(cli, inputs, tmp_path):
    unusable = str(inputs[1] / "cache")
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "JAX_COMPILATION_CACHE_DIR": unusable}
    done = cli("activity", *inputs, "-o", tmp_path, "--jobs", 2, env=os.environ | plain)
    assert_results(done.returncode, done.stderr.splitlines(), tmp_path)
    assert "caméra" in done.stderr
    assert done.stdout == ""
    assert "\x1b" not in done.stderr
    for file in "report.html", "caméra/segments.json", "caméra/segments.edl":
        assert "caméra" in (tmp_path / file).read_text("utf-8")
    assert '"cam%C3%A9ra/clips/segment-002.mp4"' in (tmp_path / "report.html").read_text("utf-8")


def test_the_same_job_on_a_dask_cluster(inputs, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        assert_results(*run(*inputs, "-o", tmp_path, "--scheduler", cluster.scheduler_address), tmp_path)
        assert cluster.scheduler.n_tasks == 4  # events, then clips, for each good recording


def test_a_scheduler_that_does_not_answer(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        assert run(inputs[0], "-o", tmp_path, "--scheduler", address) == (
            1,
            [f"error: no dask scheduler answers at {address}"],
        )


def test_a_cluster_that_goes_away_is_one_line(inputs, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    address, options = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", port, *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler, ExitStack() as running:
        try:
            with distributed.Client(address, timeout=PATIENCE, set_as_default=False) as client:
                process = running.enter_context(start(inputs[0], "-o", tmp_path, "--scheduler", address))
                wait_until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
        finally:
            scheduler.kill()
        errors = process.communicate(timeout=PATIENCE)[1]
    assert errors.count("\n") == 1, errors
    assert process.returncode == 1
    assert f"the dask cluster at {address} went away" in errors


@pytest.mark.parametrize("stage", ["decoding", "fitting"])
def test_ctrl_c_exits_quietly_and_leaves_no_worker(inputs, tmp_path, stage):
    busy = yard.film(tmp_path / "busy.mp4", 20, yard.walker(2, 19))
    with start(*[busy] * (500 if stage == "decoding" else 1), "-o", tmp_path / "out", "--jobs", 2) as process:
        wait_until(lambda: any((tmp_path / "out" / ".cache").glob("*")))
        children = process.children()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        errors = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, errors.strip()) == (130, "")
    assert bool(children) == (stage == "decoding")
    wait_until(lambda: all(map(has_ended, children)))


IN_A_FINALISER = """
import signal, time
from vidstate import cli
class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
@cli.app.command()
def work():
    Litter()
    for _ in range(1000):
        time.sleep(0.01)
cli.main()
"""


def test_ctrl_c_is_not_lost_in_a_finaliser():
    done = subprocess.run([sys.executable, "-c", IN_A_FINALISER, "work"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_a_kill_while_writing_leaves_whole_files_and_a_rerun_succeeds(inputs, tmp_path):
    with start(*inputs, "-o", tmp_path, "--jobs", 2) as process:
        wait_until(lambda: any(tmp_path.rglob("segments.csv")))
        children = process.children()
        process.kill()
    wait_until(lambda: all(map(has_ended, children)))
    survivors = {path: pd.read_csv(path) for path in tmp_path.rglob("*.csv")}
    assert_results(*run(*inputs, "-o", tmp_path, "--jobs", 1), tmp_path)
    assert not list(tmp_path.glob(".vidstate-draft*"))
    for path, table in survivors.items():
        pd.testing.assert_frame_equal(table, pd.read_csv(tmp_path.joinpath(*path.parts[-2:])))
