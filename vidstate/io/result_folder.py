"""The one owner of result folders. It replaces or deletes only what it wrote and nobody has changed, and no input.

A run writes into a hidden draft folder, whose files take their places when it ends well. The folder's record lists
each name and digest that was ever put there, and gains a file before the folder does, so a kill leaves it true.
"""

import hashlib
import json
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import lock_descriptor

from vidstate.inference.runtime.interrupts import ignoring_interrupts
from vidstate.inference.runtime.whole_files import naming, replacing
from vidstate.tables.names import listing

RECORD, HEADER = ".vidstate-record", b"The files that vidstate wrote here, and their SHA-256 digests:\n"
SCRATCH = ".scratch"  # in a draft: what is never published
DRAFT = re.compile(r"\.vidstate-draft-[0-9a-f]{32}[/\\]?")


class ResultFolder:
    """Names are paths within the folder. In a file's own name, # stands for any number."""

    def __init__(self, path: Path, record: BinaryIO, overwrite: bool) -> None:
        self.path, self.draft = path, path / f".vidstate-draft-{uuid.uuid4().hex}"
        self._record, self._overwrite = record, overwrite
        self._inputs = set[object]()
        self._entries = set(record.read().splitlines())
        self._superseded: list[str] = []
        self._retired: list[str] = []

    def spare(self, inputs: Iterable[Path]) -> None:
        self._inputs.update(filter(None, map(_identity, inputs)))

    def claim(self, names: Iterable[str], *, obsolete: Iterable[str] = ()) -> None:
        """Refuse, before any work, unless these may be written. Earlier results of either kind go with this run."""
        names, obsolete = list(names), list(obsolete)
        self._superseded += [*names, *obsolete]
        self.retire(name for name in obsolete if "/" not in name)  # those of a recording go only if it is redone
        for name in names:
            self.check_way(name)
        self._check(self._present(names))

    def retire(self, names: Iterable[str]) -> None:
        """Earlier results of these names go with this run, though it writes nothing in their place."""
        self._retired += names

    def is_input(self, name: str) -> bool:
        return _identity(self.path / name) in self._inputs

    def own(self, names: Iterable[str]) -> list[Path]:
        """The files of these names that vidstate wrote, and that are as it left them."""
        return [path for path in self._present(names) if self._is_own(path)]

    def publish(self) -> list[Path]:
        """Put the draft's files in their places. Returns the others' files that are left under results' names."""
        shutil.rmtree(self.draft / SCRATCH, ignore_errors=True)
        drafts = {self.path / path.relative_to(self.draft): path for path in self.draft.rglob("*") if path.is_file()}
        self._check(filter(os.path.lexists, drafts))  # they may have been edited meanwhile
        news = {self._entry(target, draft) for target, draft in drafts.items()} - self._entries
        with naming(self.path / RECORD):
            self._record.write(b"".join(b"\n" + entry for entry in sorted(news)))
            self._record.flush()
            os.fsync(self._record.fileno())
        redone = {path.name for path in self.draft.iterdir()}  # a recording that failed keeps its earlier results
        earlier = self._present(self._retired + [name for name in self._superseded if name.partition("/")[0] in redone])
        left = [path for path in earlier if path not in drafts and _identity(path) not in self._inputs]
        with ignoring_interrupts():
            for path in filter(self._is_own, left):
                path.unlink()
            for folder in {(self.path / name).parent for name in self._retired} - {self.path}:
                with suppress(OSError):  # unless it is empty, it stays
                    folder.rmdir()
            for target, draft in drafts.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                with replacing(target) as scratch:
                    shutil.move(draft, scratch)  # a subfolder may be a link to another disk
        return list(filter(os.path.lexists, left))

    def _present(self, names: Iterable[str]) -> list[Path]:
        found = []
        for path in (self.path / name for name in names):
            form = re.compile(r"\d+".join(map(re.escape, path.name.split("#"))), re.IGNORECASE)
            beside = sorted(path.parent.glob("*")) if "#" in path.name else [path]
            found += [each for each in beside if form.fullmatch(each.name)]
        return [path for path in dict.fromkeys(found) if os.path.lexists(path)]

    def _entry(self, path: Path, content: Path) -> bytes:
        return json.dumps([path.relative_to(self.path).as_posix(), file_digest(content)]).encode()

    def _is_own(self, path: Path) -> bool:
        with suppress(OSError):
            return path.is_file() and not path.is_symlink() and self._entry(path, path) in self._entries
        return False

    def check_way(self, name: str) -> None:
        """Refuse unless its folder exists or can be made."""
        path = self.path / name
        if "#" in path.name and _identity(path.parent) in self._inputs:
            raise ValueError(f"the results would replace the input {path.parent}; choose another folder")
        nearest = next(folder for folder in path.parents if os.path.lexists(folder))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise ValueError(f"{nearest} is not a folder that can be written to; move it, or choose another folder")

    def _check(self, paths: Iterable[Path]) -> None:
        paths = list(paths)
        if inputs := [str(path) for path in paths if _identity(path) in self._inputs]:
            raise ValueError(f"the results would replace the input {listing(inputs)}; choose another folder")
        if folders := [str(path) for path in paths if path.is_dir()]:
            raise ValueError(f"a folder is in the place of a result: {listing(folders)}; move it, or choose another")
        if not self._overwrite and (foreign := [path for path in paths if not self._is_own(path)]):
            raise _refusal(foreign)


@contextmanager
def result_folder(path: Path, names: Iterable[str], inputs: Iterable[Path], overwrite: bool) -> Iterator[ResultFolder]:
    """Hold a folder for one run that writes `names`, and publish its draft if the block finishes."""
    with ExitStack() as held:
        folder = ResultFolder(path, held.enter_context(locked_record(path, overwrite)), overwrite)
        folder.spare(inputs)
        folder.claim(names)
        for abandoned in filter(DRAFT.fullmatch, os.listdir(path)):  # noqa: PTH208
            shutil.rmtree(path / abandoned, ignore_errors=True)
        folder.draft.mkdir()
        held.callback(shutil.rmtree, folder.draft, ignore_errors=True)
        yield folder
        if left := folder.publish():
            warnings.warn(
                f"move or delete these files, which are not this run's: {listing(map(str, left))}", stacklevel=3
            )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def published(text: str) -> str:
    """A path or a message, with each draft's files called by the names that they will have."""
    return DRAFT.sub("", text)


@contextmanager
def locked_record(folder: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Open after its header. The system drops the lock with the process, however that ends."""
    path = folder / RECORD
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the results need a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not HEADER.startswith(path.read_bytes()[: len(HEADER)])):
            if not overwrite:
                raise _refusal([path])
            path.unlink()
        record = path.open("a+b")
    except OSError as error:
        raise ValueError(f"cannot write to the folder {folder}: {error.strerror}") from error
    is_ours = True
    try:
        with suppress(OSError):  # some network file systems have no locks
            is_ours = lock_descriptor(record.fileno(), blocking=False)
        if not (is_ours := is_ours and _identity(record.fileno()) == _identity(path)):
            raise ValueError(f"another run is writing to {folder}; wait for it to end, or choose another folder")
        with naming(path):
            record.write(HEADER[record.seek(0, os.SEEK_END) :])
            record.seek(len(HEADER))
        yield record
    finally:
        with suppress(OSError), record:  # a write that failed has been reported
            if is_ours and path.stat().st_size <= len(HEADER):
                path.unlink()


def _refusal(paths: list[Path]) -> ValueError:
    return ValueError(
        f"the results would replace files that vidstate did not write, or that have changed since: "
        f"{listing(map(str, paths))}. Choose another folder, or add --overwrite"
    )


def _identity(file: Path | int) -> tuple[int, int] | None:
    """The same for every name and link of a file."""
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None
