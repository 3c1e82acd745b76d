"""The project as it is installed, and its rules on imports."""

import importlib
import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from vidstate.cli.demo import _file_names
from vidstate.io.result_folder import RECORD

ROOT = Path(__file__).parents[1]
SOURCES = ("models", "tables", "inference", "video", "vidstate")


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, without anything that was built in it."""
    copy = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
        run("git", *arguments, cwd=copy)
    return copy


def install(uv, requirement, folder):
    """Install into a new environment that borrows only the dependencies from this one."""
    venv.create(folder, symlinks=True)
    run(uv, "pip", "install", "--no-deps", "--no-cache", "--python", folder / "bin" / "python", requirement)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "vidstate"


def contents(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.slow
def test_wheel_and_git_installs_are_whole_and_run_the_demo(program, repository, tmp_path):
    uv = shutil.which("uv", path=Path(sys.executable).parent) or program("uv")
    from_git = install(uv, f"git+{repository.as_uri()}", tmp_path / "git")
    run(uv, "build", "--wheel", "--out-dir", tmp_path, repository)
    from_wheel = install(uv, next(tmp_path.glob("*.whl")), tmp_path / "wheel")
    expected = contents(repository / "vidstate") | {
        name / path for name in map(Path, SOURCES[:-1]) for path in contents(repository / name)
    }
    assert contents(from_wheel) == contents(from_git) == expected

    programs = tmp_path / "wheel" / "bin"
    code = "import importlib.util as u, json; print(json.dumps([getattr(u.find_spec(n), 'origin', None) for n in {}]))"
    as_a_user = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "XLA_FLAGS")}
    outside = {"cwd": tmp_path, "env": as_a_user}
    origins = json.loads(run(programs / "python", "-c", code.format(SOURCES), **outside))
    assert origins == [None, None, None, None, str(from_wheel / "__init__.py")]
    printed = run(programs / "vidstate", "demo", "-o", "demo", **outside)
    assert "7 of 7 breakpoints found within 5 s, 0 false" in printed
    assert "3 layers found of 3, in the right order" in printed
    assert "the carried masks have a mean J of 0.9" in printed
    claimed = [name.replace("#", "*") for name in [*_file_names(), RECORD]]
    assert [path for path in contents(tmp_path / "demo") if not any(map(path.match, claimed))] == []
    assert "vidstate-draft" not in (tmp_path / "demo/regions/report.html").read_text("utf-8")
    assert (tmp_path / "demo" / "report.html").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("folder", "statement", "allowed"),
    [
        ("models", "from vidstate.inference import em", False),
        ("models", "import optax", False),
        ("tables", "from vidstate.models.parameters import param", False),
        ("inference", "from vidstate import video", False),
        ("inference", "from vidstate.models.structures.hmm import HMM", True),
        ("video", "import vidstate as vs", False),
        ("video", "import av, vidstate.inference.em.loop", True),
        ("vidstate", "def late():\n    import cv2", False),
    ],
)
def test_the_import_check(tmp_path, folder, statement, allowed):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "module.py").write_text(statement)
    breaches = runpy.run_path(str(ROOT / ".ci" / "check_imports.py"))["breaches"]
    assert (breaches(tmp_path) == []) == allowed


@pytest.mark.parametrize(
    "path", sorted((ROOT / "experiments").rglob("*.py")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_every_experiment_imports(path):
    try:
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    except ModuleNotFoundError as error:
        assert error.name in {"dynamax", "pgmax", "ruptures", "skimage"}  # only the benchmarks install these peers
