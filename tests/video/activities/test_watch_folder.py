"""What the limit on the folder of `watch -o` deletes."""

import shutil

import pytest

from tests.shell.activity_runs import run_command
from vidstate.io import watch_folder as module
from vidstate.io.watch_folder import HIDDEN, KEPT_FILE, watch_folder


def keep(folder, stem, size=100):
    draft = folder.draft("door", stem, ".mp4")
    assert draft.grow(size)
    draft.scratch.write_bytes(stem.encode().ljust(size))
    draft.publish()
    return draft.path


def stems(path):
    return sorted(each.stem for each in (path / "door").iterdir())


def test_only_its_own_oldest_unchanged_files_go_also_after_a_restart(tmp_path):
    (tmp_path / "door").mkdir()
    (tmp_path / "door" / "a.mp4").write_bytes(b"a user's" * 100)
    with watch_folder(tmp_path, 400) as folder:
        _, changed, _, _ = (keep(folder, stem) for stem in "abcd")
        folder.draft("door", "killed", ".mp4").scratch.write_bytes(b"half")
    changed.write_bytes(b"B".ljust(100))
    assert stems(tmp_path) == ["a", "a-2", "b", "c", "d"]
    with watch_folder(tmp_path, 400) as folder:
        for stem in "efg":
            keep(folder, stem)
        assert not folder.draft("door", "huge", ".mp4").grow(401)
    assert stems(tmp_path) == ["a", "b", "d", "e", "f", "g"]
    assert not list(tmp_path.rglob("*.part"))


def test_a_file_that_was_taken_away_leaves_its_room(tmp_path):
    with watch_folder(tmp_path, 200) as folder:
        keep(folder, "a")
        keep(folder, "b").unlink()
        keep(folder, "c")
    assert stems(tmp_path) == ["a", "c"]


def test_the_record_stays_small_and_true(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SPARE_LINES", 2)
    with watch_folder(tmp_path, 300) as folder:
        for number in range(10, 40):
            keep(folder, str(number))
    assert len((tmp_path / HIDDEN / KEPT_FILE).read_bytes().splitlines()) < 12
    with watch_folder(tmp_path, 200) as folder:
        assert stems(tmp_path) == ["37", "38", "39"]  # nothing goes until room is needed
        keep(folder, "40")
    assert stems(tmp_path) == ["39", "40"]


def test_the_limit_holds_after_the_folder_is_emptied_during_a_watch(tmp_path):
    with watch_folder(tmp_path / "out", 200) as folder:
        keep(folder, "a")
        shutil.rmtree(tmp_path / "out")
        keep(folder, "b")
    with watch_folder(tmp_path / "out", 200) as folder:
        keep(folder, "c"), keep(folder, "d")
    assert stems(tmp_path / "out") == ["c", "d"]


def test_the_default_limit_never_cuts_down_a_larger_folder(tmp_path, monkeypatch):
    with watch_folder(tmp_path, 10**6) as folder:
        keep(folder, "a", 2000)
    monkeypatch.setattr("vidstate.cli.watch.USUAL_LIMIT", "1kB")
    code, (line,) = run_command("watch", "typo.mp4", "-o", tmp_path)
    assert (code, stems(tmp_path)) == (1, ["a"]) and "--max-disk" in line


def test_two_watches_cannot_share_a_folder(tmp_path):
    with watch_folder(tmp_path, 1), pytest.raises(ValueError, match="another run"), watch_folder(tmp_path, 1):
        pass
