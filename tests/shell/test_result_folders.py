"""No command harms a file that is not its own."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vidstate as vs
from tests.shell.activity_runs import complaints, run_command
from tests.video.activities import yard
from tests.video.objects.discs import discs, saved
from vidstate.cli.demo import _file_names
from vidstate.io.result_folder import RECORD, result_folder
from vidstate.video.objects.masks.files import palette_png

pytestmark = pytest.mark.slow

MINE = b"mine"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(MINE)


def door(path, start=100):
    path.write_text("time,door\n" + "".join(f"{time},{int(start <= time < 300)}\n" for time in range(600)))
    return path


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    folder, (images, masks) = tmp_path_factory.mktemp("inputs"), discs(4)
    clip, table = saved(images, folder / "clip.mp4"), door(folder / "home.csv")
    (folder / "first.png").write_bytes(palette_png(masks[0]))
    return {
        "video": ["activity", yard.film(folder / "yard.mp4", 12, yard.walker(3, 7))],
        "table": ["activity", table],
        "sweep": ["sweep", table, "-m", "poisson", "--orders", 1],
        "layers": ["layers", clip],
        "regions": ["regions", clip],
        "propagate": ["propagate", clip, "--mask", folder / "first.png"],
        "demo": ["demo"],
    }


@pytest.fixture(scope="module")
def results(commands, tmp_path_factory):
    """A folder that each command has written. The demo's own test checks that it claims all that it writes."""
    folders = {name: tmp_path_factory.mktemp(name) for name in commands if name != "demo"}
    for name, folder in folders.items():
        assert run_command(*commands[name], "-o", folder)[0] == 0
    return folders


@settings(max_examples=6)
@given(data=st.data())
def test_no_command_changes_a_user_s_file_under_any_name_that_one_writes(commands, results, tmp_path_factory, data):
    of_demo = {Path(name.replace("#", "002")) for name in _file_names()}
    names = sorted(of_demo.union(*map(contents, results.values())))
    spared = data.draw(st.sets(st.sampled_from(names)))
    folder, mine = tmp_path_factory.mktemp("mine"), [name for name in names if name not in spared]
    fill(folder, mine)
    for name, command in commands.items():
        if name != "demo" or of_demo & set(mine):  # a whole demo is too slow
            run_command(*command, "-o", folder)
            assert [name for name in mine if (folder / name).read_bytes() != MINE] == []


def test_each_result_that_is_edited_is_named_before_any_work(commands, results, tmp_path, monkeypatch):
    for work in "activity", "layers", "regions", "propagate":
        monkeypatch.setattr(vs.video, work, None)
    monkeypatch.setattr(vs, "sweep", None)
    for command, written in results.items():
        folder = shutil.copytree(written, tmp_path / command)
        before = contents(folder)
        for name in (name for name in before if name.parts[0] != ".cache"):
            fill(folder, [name])
            code, (line,) = run_command(*commands[command], "-o", folder)
            assert (code, contents(folder)) == (1, before | {name: MINE})
            assert str(folder / name) in line and "--overwrite" in line
            (folder / name).write_bytes(before[name])


def test_overwrite_is_needed_once_and_deletes_nothing_foreign(commands, results, tmp_path):
    for command, written in results.items():
        folder, expected = tmp_path / command, contents(written)
        fill(folder, expected)
        assert run_command(*commands[command], "-o", folder, "--overwrite")[0] == 0
        assert run_command(*commands[command], "-o", folder)[0] == 0
        assert [name for name, content in contents(folder).items() if content == MINE] == [
            name for name in expected if name.parts[0] == ".cache"
        ]
    fill(tmp_path, ["propagate/masks/00009.png", "table/home/events.csv"])
    for command, name in ("propagate", "masks/00009.png"), ("table", "home/events.csv"):
        code, lines = run_command(*commands[command], "-o", tmp_path / command, "--overwrite")
        assert (code, (tmp_path / command / name).read_bytes()) == (0, MINE)
        assert name in complaints(lines)[0]


def test_overwrite_spares_inputs(commands, results, tmp_path):
    folder = shutil.copytree(results["propagate"], tmp_path / "out")
    before, (_, clip, _, mask) = contents(folder), commands["propagate"]
    (tmp_path / "link.png").symlink_to(folder / "masks/00002.png")
    for video, given_mask in (clip, tmp_path / "link.png"), (folder / "overlay.mp4", mask), (folder / "masks", mask):
        code, (line,) = run_command("propagate", video, "--mask", given_mask, "-o", folder, "--overwrite")
        assert (code, contents(folder)) == (1, before)
        assert "would replace the input" in line


def test_a_scene_given_from_its_own_folder_stays_as_it_is(commands, results, tmp_path):
    folder = shutil.copytree(results["video"], tmp_path / "out")
    options = "--scene", folder / "scene.vidstate", "--watch", "0,100,40,20", "-o", folder
    assert run_command(*commands["video"], *options)[0] == 0
    assert (folder / "scene.vidstate").read_bytes() == (results["video"] / "scene.vidstate").read_bytes()
    assert not (folder / "yard/clips/segment-002.mp4").exists()


def test_a_folder_s_recordings_share_one_scene(commands, results, tmp_path):
    folder, night = shutil.copytree(results["table"], tmp_path / "out"), door(tmp_path / "night.csv", 20)
    before = contents(folder)
    assert run_command("activity", night, "--time-scale", 30, "-o", tmp_path / "other")[0] == 0
    for options in [], ["--overwrite"], ["--scene", tmp_path / "other/scene.vidstate"]:
        code, (line,) = run_command("activity", night, "-o", folder, *options)
        assert (code, contents(folder)) == (1, before)
        assert "`home`" in line and "--scene" in line
    for scene in folder, results["table"]:
        assert run_command("activity", night, "-o", folder, "--scene", scene / "scene.vidstate")[0] == 0
    assert run_command(*commands["table"], night, "-o", folder)[0] == 0


@pytest.mark.parametrize("name", ["renamed", os.fsdecode(b"caf\xe9")])
def test_an_earlier_recording_is_known_under_any_name(commands, tmp_path, name):
    assert run_command("activity", door(tmp_path / f"{name}.csv"), "-o", tmp_path / "out")[0] == 0
    (tmp_path / "out" / name).rename(tmp_path / "out" / f"{name} 2")
    assert "--scene" in run_command(*commands["table"], "-o", tmp_path / "out")[1][0]


def test_a_recording_that_fails_keeps_its_earlier_results(commands, results, tmp_path):
    folder, longer = shutil.copytree(results["video"], tmp_path / "out"), yard.film(tmp_path / "longer.mp4", 16)
    options = "--scene", folder / "scene.vidstate", "--start", 14, "-o", folder
    assert run_command(*commands["video"], longer, *options)[0] == 1
    assert (folder / "longer/segments.csv").is_file()
    assert contents(folder / "yard") == contents(results["video"] / "yard")


def test_ctrl_c_does_not_stop_files_half_way_to_their_places(tmp_path, monkeypatch):
    move = shutil.move
    monkeypatch.setattr(shutil, "move", lambda *paths: signal.raise_signal(signal.SIGINT) or move(*paths))
    with result_folder(tmp_path, ["#.txt"], [], overwrite=False) as folder:
        fill(folder.draft, ["1.txt", "2.txt"])
    assert len(list(tmp_path.glob("*.txt"))) == 2


def test_a_second_run_is_refused_and_the_first_goes_on(commands, cli, tmp_path):
    with result_folder(tmp_path, ["first.txt"], [], overwrite=False) as first:
        (first.draft / "first.txt").write_text("whole")
        second = cli(*commands["table"], "-o", tmp_path, "--overwrite")
    assert (second.returncode, (tmp_path / "first.txt").read_text()) == (1, "whole")
    assert "another run is writing" in second.stderr


def test_an_edit_made_during_a_run_is_kept(tmp_path):
    with pytest.raises(ValueError, match="notes"), result_folder(tmp_path, ["notes"], [], overwrite=False) as folder:
        (folder.draft / "notes").write_text("ours")
        fill(tmp_path, ["notes"])
    assert list(contents(tmp_path).values()) == [MINE]


def test_links_lead_no_result_elsewhere(tmp_path):
    fill(tmp_path, ["elsewhere"])
    (tmp_path / "out").mkdir()
    for name in RECORD, "notes":
        (tmp_path / "out" / name).symlink_to(tmp_path / "elsewhere")
    with result_folder(tmp_path / "out", ["notes"], [], overwrite=True) as folder:
        (folder.draft / "notes").write_text("ours")
    assert ((tmp_path / "elsewhere").read_bytes(), (tmp_path / "out/notes").read_text()) == (MINE, "ours")


KILLED = """
import os, pathlib, shutil, sys
from vidstate.cli.demo import _file_names
from vidstate.io.result_folder import result_folder
moves, move = iter(range(int(sys.argv[2]))), shutil.move
shutil.move = lambda *paths: os._exit(9) if next(moves, None) is None else move(*paths)
with result_folder(pathlib.Path(sys.argv[1]), ["#.txt"], [], False) as folder:
    for number in range(3):
        (folder.draft / f"{number}.txt").write_text(sys.argv[2])
"""


def test_a_rerun_works_after_a_kill_at_any_point(tmp_path):
    codes = [subprocess.run([sys.executable, "-c", KILLED, tmp_path, moves]).returncode for moves in "20314"]
    assert codes == [9, 9, 0, 9, 0]
    assert sorted(os.listdir(tmp_path)) == [RECORD, "0.txt", "1.txt", "2.txt"]  # noqa: PTH208


@pytest.mark.parametrize(("command", "limit"), [("video", 4000), ("propagate", 4000), ("sweep", 10)])
def test_a_full_disk_is_one_line_that_names_the_place(commands, results, cli, program, tmp_path, command, limit):
    quiet = {"TMPDIR": str(tmp_path), "JAX_ENABLE_COMPILATION_CACHE": "false", "PYTHONDONTWRITEBYTECODE": "1"}
    done = cli(
        *commands[command],
        "-o",
        tmp_path / "out",
        under=[program("prlimit"), f"--fsize={limit}"],
        env=os.environ | quiet,
    )
    assert done.returncode == 1
    for line in done.stderr.splitlines():
        assert line.startswith(("Left out", f"error: {tmp_path}")) and "draft" not in line and ".part" not in line
    assert run_command(*commands[command], "-o", tmp_path / "out")[0] == 0


def test_the_python_demo_spares_a_video_of_its_name(tmp_path, monkeypatch):
    monkeypatch.setattr("vidstate.video.synthetic.demonstration.render", lambda path: path.write_text("rendered"))
    fill(tmp_path, ["apron.mp4"])
    with pytest.raises(ValueError, match=r"apron\.mp4 is not the demo's"):
        vs.video.demo(tmp_path)
    assert list(contents(tmp_path).values()) == [MINE]
