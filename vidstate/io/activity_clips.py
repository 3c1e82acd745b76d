"""A recording's `clips` folder. Workers import this file, so it keeps clear of JAX and pandas."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from vidstate.io.files import replacing, write_text
from vidstate.video.activities.review.clips import Review
from vidstate.video.activities.workers.extraction_cache import digest, fingerprint
from vidstate.video.activities.workers.tasks import Advance

FOLDER = "clips"
RECEIPT = ".made-from"
OUR_FILES = re.compile(r"(segment|burst)-\d{3,}\.(mp4|jpg)|\.[0-9a-f]{32}\.part")


@dataclass(frozen=True)
class ClipTask:
    review: Review
    folder: Path

    def receipt(self) -> str:
        """What the folder's files are made from, and which of them are there."""
        review = self.review
        boxes = hashlib.sha256(review.boxes.tobytes()).hexdigest()
        return digest(fingerprint(review.job), review.shots, review.full, boxes, [path.name for path in self.files()])

    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*") if OUR_FILES.fullmatch(path.name))

    def is_done(self) -> bool:
        kept = self.folder / RECEIPT
        return kept.is_file() and kept.read_bytes() == self.receipt().encode()


def make_clips(task: ClipTask, advance: Advance) -> None:
    """Those of an earlier run go first: under the same names, they would show other segments."""
    task.folder.mkdir(exist_ok=True)
    for path in [task.folder / RECEIPT, *task.files()]:
        path.unlink(missing_ok=True)
    task.review.write(lambda name: replacing(task.folder / name), advance)
    write_text(task.folder / RECEIPT, task.receipt())
