"""Frames kept in a temporary file, so that a clip's length costs no memory."""

import math
import os
import shutil
import tempfile
import weakref

import numpy as np
from numpy.typing import DTypeLike

from vidstate.inference.runtime.whole_files import naming


class Spool:
    """Arrays of one shape, by number. The file has no name, so it goes when the spool and its `array` do."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._file.seek(0, os.SEEK_END) // self._bytes

    def __getitem__(self, index: int) -> np.ndarray:
        self._file.seek(index * self._bytes)
        return np.frombuffer(bytearray(self._file.read(self._bytes)), self._dtype).reshape(self._shape)

    def __setitem__(self, index: int, frame: np.ndarray) -> None:
        self._file.seek(index * self._bytes)
        with naming(tempfile.gettempdir()):
            self._file.write(np.ascontiguousarray(frame, self._dtype).tobytes())
            self._file.flush()

    def append(self, frame: np.ndarray) -> None:
        self[len(self)] = frame

    def array(self) -> np.ndarray:
        """All the frames, mapped into memory. Changes to it stay in memory."""
        return np.asarray(np.memmap(self._file, self._dtype, "c", shape=(len(self), *self._shape)))


def check_room(frames: int, bytes_each: int, remedy: str) -> None:
    """Refuse a job whose spools would fill the temporary folder."""
    folder = tempfile.gettempdir()
    needed, free = frames * bytes_each, shutil.disk_usage(folder).free
    if needed > free:
        raise ValueError(
            f"about {frames:,} frames need {needed / 1e9:,.1f} GB of temporary files, and {folder} has "
            f"{free / 1e9:,.1f} GB free; {remedy}, or set TMPDIR to a folder with more room"
        )
