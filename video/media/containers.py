"""Opening a file or a stream for decoding, or saying in plain words why that cannot be done."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import av
import av.logging
from av.container import InputContainer

from vidstate.video.media.decoding import check_size

TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})  # FFmpeg would draw these as a terminal's screen
# PyAV 18, the last for Python 3.11, refuses a title that is not UTF-8 unless told this. Later ones refuse to be told.
ANY_TITLE: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def open_input(address: str | Readable, options: dict[str, str], **settings: Any) -> InputContainer:
    """The options guard against every format and redirection that may turn up, so some always go unused."""
    warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)
    return av.open(address, "r", container_options=options, **settings, **ANY_TITLE)


def open_container(path: Path) -> InputContainer:
    if not path.exists():
        raise ValueError("there is no such file or folder")
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise ValueError("the file is empty")
    # The name is never a protocol or a pattern, and a playlist in disguise cannot reach the network.
    options = {"protocol_whitelist": "file", "pattern_type": "none"}
    try:
        container = open_input(f"file:{path.absolute()}", options)
    except av.FFmpegError as error:
        if head[4:] == b"ftyp":
            raise ValueError("the index (moov) is missing or damaged, as when a recorder loses power") from error
        raise ValueError("it is not a video in any known format") from error
    if container.format.name in TEXT_FORMATS:
        container.close()
        raise ValueError("it is not a video, but text")
    return container


@contextmanager
def explaining_size(path: Path) -> Iterator[None]:
    """FFmpeg refuses a huge frame before we see it, and gives the size only in its log. On failure, look there."""
    try:
        yield
    except ValueError:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.ERROR)
        with av.logging.Capture(local=False) as log, suppress(ValueError):
            av.logging.log(av.logging.ERROR, "vidstate", "")  # PyAV drops a line that repeats the one before
            open_container(path).close()
        av.logging.set_level(level)
        for width, height in re.findall(r"size:? (\d+)x(\d+)", " ".join(message for *_, message in log)):
            check_size(int(width), int(height))
        raise
