"""The folder of `watch -o`. To stay within its limit it deletes only what it wrote and nobody has changed.

Its record lists each file and its digest, in order of age. That lies in a hidden folder, with the drafts and the
lock, so that other commands' results can share the place and are never taken for clips.
"""

import errno
import json
import math
import os
import shutil
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from vidstate.io.files import write_bytes
from vidstate.io.model_files import load, save
from vidstate.io.result_folder import file_digest, locked_record
from vidstate.video.activities.scene import Scene, check_scene

HIDDEN, KEPT_FILE, SCENE_FILE = ".vidstate-watch", "kept.jsonl", "scene.vidstate"
RECOUNT_SECONDS = 60.0  # how often, at most, it looks for files that have been taken away
SPARE_LINES = 100  # of deleted files, that the record may hold beyond as many as it has of others


class Kept(NamedTuple):
    digest: str
    size: int


class WatchFolder:
    def __init__(self, path: Path, limit: int) -> None:
        self.path, self.limit, self._record = path, limit, path / HIDDEN / KEPT_FILE
        self._lock = threading.RLock()
        self._drafts = set[Draft]()
        self._kept: dict[str, Kept] = {}  # the oldest first
        lines = self._record.read_bytes().splitlines() if self._record.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError, OSError):
                name, digest = json.loads(line)
                if len(Path(name).parts) == 2 and not name.startswith(".") and not Path(name).anchor:
                    self._kept.pop(name, None)
                    self._kept[name] = Kept(digest, (path / name).stat().st_size)
        self._used, self._lines, self._recounted = sum(kept.size for kept in self._kept.values()), len(lines), -math.inf

    @property
    def is_over_limit(self) -> bool:
        return self._used > self.limit

    def scene(self, source: str) -> Scene | None:
        if not os.path.lexists(path := self.path / source / SCENE_FILE):
            return None
        check_scene(scene := load(path))
        return scene

    def keep_scene(self, source: str, scene: Scene) -> Path:
        path = _vacant(self.path / source / SCENE_FILE)
        save(scene, path)
        return path

    def draft(self, source: str, stem: str, suffix: str) -> "Draft":
        with self._lock:
            taken = {draft.path for draft in self._drafts}
            paths = (self.path / source / f"{stem}{mark}{suffix}" for mark in chain([""], map("-{}".format, count(2))))
            draft = Draft(self, next(path for path in paths if path not in taken and not os.path.lexists(path)))
            self._drafts.add(draft)
        return draft

    def reserve(self, size: int) -> bool:
        """Delete the oldest files until so many more bytes fit. If they never could, nothing is deleted."""
        if self._used + size > self.limit:
            self._recount()
        with self._lock:
            if sum(draft.size for draft in self._drafts) + size > self.limit:
                return False
            while self._kept and self._used + size > self.limit:
                name = next(iter(self._kept))
                with suppress(OSError):
                    if not (path := self.path / name).is_symlink() and file_digest(path) == self._kept[name].digest:
                        path.unlink()
                self._forget(name)
            self._used += size
        return True

    def release(self, draft: "Draft") -> None:
        with self._lock:
            if draft in self._drafts:
                self._drafts.remove(draft)
                self._used -= draft.size

    def adopt(self, draft: "Draft") -> None:
        """The record gains the file before the folder does, so a kill leaves it true."""
        name = draft.path.relative_to(self.path).as_posix()
        kept = Kept(file_digest(draft.scratch), draft.scratch.stat().st_size)
        with self._lock:
            self._forget(name)
            self._note(name, kept)
            shutil.move(draft.scratch, _vacant(draft.path))  # a source's folder may be a link to another disk
            self.release(draft)
            self._kept[name], self._used = kept, self._used + kept.size
            self.reserve(0)

    def _note(self, name: str, kept: Kept) -> None:
        is_redone = self._lines > 2 * len(self._kept) + SPARE_LINES or not self._record.exists()
        entries = (self._kept if is_redone else {}) | {name: kept}
        lines = b"".join(b"\n" + json.dumps([name, each.digest]).encode() for name, each in entries.items())
        if is_redone:
            write_bytes(self._record, lines)
        else:
            with self._record.open("ab") as record:
                record.write(lines)
        self._lines = len(entries) + (0 if is_redone else self._lines)

    def _forget(self, name: str) -> None:
        with self._lock:
            if kept := self._kept.pop(name, None):
                self._used -= kept.size

    def _recount(self) -> None:
        if time.monotonic() - self._recounted >= RECOUNT_SECONDS:
            self._recounted = time.monotonic()
            for name in [name for name in self._kept.copy() if not os.path.lexists(self.path / name)]:
                self._forget(name)


class Draft:
    def __init__(self, folder: WatchFolder, path: Path) -> None:
        self._folder, self.path, self.size = folder, path, 0
        self.scratch = folder.path / HIDDEN / f"{uuid.uuid4().hex}.part"
        self.scratch.parent.mkdir(parents=True, exist_ok=True)

    def grow(self, size: int) -> bool:
        has_room = self._folder.reserve(size)
        self.size += size * has_room
        return has_room

    def publish(self) -> None:
        with self.scratch.open("r+b") as written:
            os.fsync(written.fileno())
        self._folder.adopt(self)

    def discard(self) -> None:
        with suppress(OSError):
            self.scratch.unlink()
        self._folder.release(self)


@contextmanager
def watch_folder(path: Path, limit: int) -> Iterator[WatchFolder | None]:
    """Hold a folder for one watch. On a disk too full to begin a record, there is a warning and no folder."""
    with ExitStack() as held:
        try:
            held.enter_context(locked_record(path / HIDDEN, overwrite=False))
            folder = WatchFolder(path, limit)
        except (ValueError, OSError) as error:
            if getattr(error.__cause__ or error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
                raise
            warnings.warn(f"{path}: the disk is full, so this watch will leave no files", stacklevel=3)
            folder = None
        for abandoned in (path / HIDDEN).glob("*.part"):
            abandoned.unlink()
        yield folder


def _vacant(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, f"{path} is in the way")
    return path
